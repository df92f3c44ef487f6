import type { ReactNode } from "react";
import { shortDuration } from "../../../protocol/amounts.ts";
import type { ToolCall } from "../../../protocol/message.ts";
import type { ToolRow } from "../../../protocol/transcript.ts";
import { visible } from "../../../protocol/visible.ts";
import { useConversation } from "../chat/context.ts";
import { useNow } from "../parts/use-now.ts";
import { Diff } from "../text/diff.tsx";
import { LongText } from "../text/long-text.tsx";
import { Attachments } from "./attachments.tsx";
import { Disclosure } from "./disclosure.tsx";
import { SubagentLink } from "./subagent-link.tsx";

const LATEST_LINES = 6;
const ENDINGS = {
  ok: "",
  failed: "failed",
  declined: "declined",
  interrupted: "interrupted",
  unknown: "outcome unknown",
};

export function ToolCallRow({ row, active }: { row: ToolRow; active: boolean }): ReactNode {
  const { call, result } = row;
  const running = useConversation((state) => (result ? undefined : state.running.find(({ id }) => id === row.id)));
  const approval = useConversation((state) => (result ? undefined : state.approvals.find(({ id }) => id === row.id)));
  const written = useConversation((state) => active && state.reply !== null);
  const summary = (running ?? approval)?.summary ?? row.summary;
  const change = result?.change ?? approval?.preview.change;
  const subagent = (result ?? running)?.subagent;
  const subject = change?.path ?? summary;
  const input = call && !result?.diff ? inputText(call) : "";
  const live = running ? withoutColours(running.output).trimEnd() : "";
  const latest = (written && input.includes("\n") ? input : live)
    .slice(-1500)
    .split("\n")
    .slice(-LATEST_LINES)
    .join("\n");

  const line = (
    <>
      <span className="line-name">{visible(row.tool)}</span> <code className="line-text">{visible(subject)}</code>{" "}
      {change && (
        <span className="counts">
          <ins>+{change.added}</ins> <del>-{change.removed}</del>
        </span>
      )}
      <span className={`line-state is-${result?.status ?? "open"}`}>
        {running && (running.done ? "done" : <Elapsed since={running.startedAt} />)}
        {approval && "waits for you"}
        {result && (ENDINGS[result.status] || (result.ms && result.ms >= 1000 ? shortDuration(result.ms) : ""))}
      </span>
    </>
  );
  return (
    <>
      <Disclosure
        id={row.key}
        line={line}
        startsOpen={result?.byUser}
        glimpse={latest && <pre className="output">{latest}</pre>}
      >
        {input && (input !== subject || input.length > 40) && (
          <pre className="output input">
            <LongText text={visible(input)} lines={20} />
          </pre>
        )}
        {result?.diff ? (
          <Diff diff={result.diff} />
        ) : (
          <pre className="output">
            <LongText text={result ? withoutColours(result.output()) : live || "No result yet."} lines={60} />
          </pre>
        )}
      </Disclosure>
      {subagent && <SubagentLink subagent={subagent} />}
      {result && <Attachments message={result.index} files={result.files} />}
    </>
  );
}

function Elapsed({ since }: { since: number }): ReactNode {
  return (
    <>
      <span className="spinner" /> {shortDuration(useNow() - since)}
    </>
  );
}

/** What the model wrote: a lone argument bare, and several by name. */
function inputText(call: ToolCall): string {
  if (call.form === "text") return [call.argument, call.body].filter(Boolean).join("\n").trimEnd();
  const entries = Object.entries(call.input ?? {});
  const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  if (typeof call.input !== "object") return asText(call.input ?? "");
  return entries.map(([name, value]) => (entries.length > 1 ? `${name}: ` : "") + asText(value)).join("\n");
}

function withoutColours(output: string): string {
  return output.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
}
