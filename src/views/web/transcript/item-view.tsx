import { memo, type ReactNode, useEffect, useRef } from "react";
import { visible } from "../../../protocol/visible.ts";
import { Boundary } from "../parts/boundary.tsx";
import { LongText } from "../text/long-text.tsx";
import { Markdown } from "../text/markdown.tsx";
import { Sought } from "../text/sought.ts";
import { Disclosure } from "./disclosure.tsx";
import { type Item, textOf } from "./items.ts";
import { topOfMatch } from "./matches.ts";
import { Prompt, Reply, TurnChanges } from "./messages.tsx";
import { PrintedOutput } from "./printed-output.tsx";
import { ToolCallRow } from "./tool-call-row.tsx";
import { UnfinishedTurn } from "./unfinished-turn.tsx";

interface Props {
  item: Item;
  active: boolean;
  closing: boolean;
  /** Find is going to this text here. It is told how far down the row that is, once the row has opened. */
  find?: { text: string; onPlaced(top: number): void };
}

export const ItemView = memo(function ItemView({ find, ...props }: Props): ReactNode {
  const { item } = props;
  const row = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (find && row.current) find.onPlaced(topOfMatch(row.current, find.text));
  }, [find]);
  return (
    <div ref={row} className={`row row-${item.kind}`}>
      <Sought value={find?.text ?? null}>
        <Boundary subject={item} fallback={<AsWritten item={item} />}>
          <Content {...props} />
        </Boundary>
      </Sought>
    </div>
  );
});

function AsWritten({ item }: { item: Item }): ReactNode {
  return (
    <>
      <p className="notice">This could not be drawn, and shows as it is stored.</p>
      <pre className="output">
        <LongText text={textOf(item)} lines={20} />
      </pre>
    </>
  );
}

function Content({ item, active, closing }: Props): ReactNode {
  switch (item.kind) {
    case "user":
      return <Prompt row={item} />;
    case "assistant":
      return <Reply row={item} closing={closing} />;
    case "tool":
      return <ToolCallRow row={item} active={active} />;
    case "printed":
      return <PrintedOutput printed={item.printed} />;
    case "unfinished":
      return <UnfinishedTurn />;
    case "notice":
      if (item.notice.diffOf) return <TurnChanges text={item.notice.text} prompt={item.notice.diffOf} />;
      return (
        <p className={`notice notice-${item.notice.level}`} role={item.notice.level === "error" ? "alert" : undefined}>
          {visible(item.notice.text)}
        </p>
      );
    case "reasoning": {
      const line = active ? item.text.slice(-400).trim().split("\n").at(-1) : firstLine(item.text);
      return (
        <Disclosure id={item.key} line={<Line name={active ? "Thinking" : "Thought"} text={line} />}>
          <div className="reasoning">
            <Markdown text={item.text} growing={active} />
          </div>
        </Disclosure>
      );
    }
    case "system": {
      const name = item.message.metadata?.segue?.compaction ? "Summary" : "System";
      return (
        <Disclosure id={item.key} line={<Line name={name} text={firstLine(item.text)} />}>
          <pre className="output">
            <LongText text={item.text} lines={60} />
          </pre>
        </Disclosure>
      );
    }
  }
}

function Line({ name, text }: { name: string; text?: string }): ReactNode {
  return (
    <>
      <span className="line-name">{name}</span> <span className="line-text">{text}</span>
    </>
  );
}

function firstLine(text: string): string | undefined {
  return text.slice(0, 400).trim().split("\n", 1)[0];
}
