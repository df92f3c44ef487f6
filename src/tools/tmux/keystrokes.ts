export type Keystroke =
  { kind: "paste"; text: string } | { kind: "key"; name: string } | { kind: "bytes"; hex: string[] };

/** What these keys send depends on the program's modes, which only tmux knows. So they go by name. */
const NAMES: Record<string, string> = { A: "Up", B: "Down", C: "Right", D: "Left", H: "Home", F: "End" };
const SPECIAL = /(\x1b\[200~.*?(?:\x1b\[201~|$)|\x1b[[O][A-DHF])/s;
/** tmux's parser takes only so many words in one command. */
const MOST_BYTES = 500;

/** Splits what a terminal sent into what tmux takes in different ways. */
export function keystrokesIn(input: string): Keystroke[] {
  return input.split(SPECIAL).flatMap((piece, at): Keystroke[] => {
    if (at % 2 === 0) return inBytes(piece);
    if (piece.length === 3) return [{ kind: "key", name: NAMES[piece.charAt(2)] ?? "" }];
    const text = piece.replace(/\x1b\[20[01]~|\0/g, "");
    return text === "" ? [] : [{ kind: "paste", text }];
  });
}

function inBytes(text: string): Keystroke[] {
  const hex = Buffer.from(text).toString("hex").match(/../g) ?? [];
  return Array.from({ length: Math.ceil(hex.length / MOST_BYTES) }, (_, at) => ({
    kind: "bytes",
    hex: hex.slice(at * MOST_BYTES, (at + 1) * MOST_BYTES),
  }));
}
