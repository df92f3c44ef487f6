/** What a parcel holds. */
export const PARTS = { conversation: "conversation", work: "work", pastChanges: "changes.pack" } as const;

/** What a conversation's folder holds of this machine alone. It is taken up again when the conversation comes back. */
export const STAYS_IN_FOLDER = ["workspace", "segue-originals", "segue-worktree.json"];
