/** All that a notification says of why it came. The words are fixed, so that nothing of the work can leave in them. */
export const REASONS = {
  approval: "An approval waits for you.",
  question: "A question waits for you, in the terminal or tab that asked it.",
  plan: "A plan waits for you.",
  done: "The turn has ended.",
  stepLimit: "The turn stopped at its limit of steps.",
  failed: "The turn failed.",
} as const;

export type Reason = keyof typeof REASONS;
