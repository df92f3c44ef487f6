import { useState } from "react";
import type { Approval } from "../../../protocol/state.ts";
import { keep, readKept } from "../connection/kept.ts";

/** An answer to an approval that takes typing. `text` is what its field opens with. */
export interface WrittenAnswer {
  approval: Approval;
  kind: "edit" | "reason";
  text: string;
}

export interface AnswerInWriting {
  written: WrittenAnswer | null;
  set(written: WrittenAnswer | null): void;
  typed(text: string): void;
}

/** The answer that is being written. It outlasts its approval, a visit to another page, and a reload. */
export function useWrittenAnswer(conversation: string): AnswerInWriting {
  const key = `segue.answer.${conversation}`;
  const [written, setWritten] = useState(() => readKept<WrittenAnswer>(key) ?? null);
  return {
    written,
    set(next) {
      keep(key, undefined);
      setWritten(next);
    },
    typed: (text) => keep(key, written ? { ...written, text } : undefined),
  };
}
