import { memo, type ReactNode, useEffect, useMemo, useState } from "react";
import { CopyButton } from "../parts/copy-button.tsx";
import { PlainText } from "./plain-text.tsx";

/** Longer code stays plain. A block that still grows is highlighted again at every frame. */
const LONGEST_HIGHLIGHTED = { growing: 3000, complete: 15_000 };

type Highlighter = typeof import("./highlight.ts");

interface Props {
  code: string;
  /** A language's name, or a file's. */
  language: string;
  growing: boolean;
}

export const CodeBlock = memo(function CodeBlock({ code, language, growing }: Props): ReactNode {
  const name = language.split(/\s/, 1)[0]?.split(".").at(-1)?.toLowerCase() ?? "";
  const wanted = name !== "" && code.length <= LONGEST_HIGHLIGHTED[growing ? "growing" : "complete"];
  const [highlighter, setHighlighter] = useState<Highlighter | null>(null);
  useEffect(() => {
    // After an upgrade the file is gone from the server, and the code stays plain.
    if (wanted) import("./highlight.ts").then(setHighlighter, () => {});
  }, [wanted]);
  const highlighted = useMemo(
    () => (wanted ? highlighter?.highlight(code, name) : null),
    [wanted, highlighter, code, name],
  );

  return (
    <div className="code">
      <div className="code-head">
        <span>{language}</span>
        <CopyButton text={code} label="Copy code" />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <pre tabIndex={0}>
        <code>{highlighted ?? <PlainText text={code} />}</code>
      </pre>
    </div>
  );
});
