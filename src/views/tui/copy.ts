import { spawn } from "node:child_process";
import { counted } from "../../protocol/amounts.ts";
import { callText } from "../../protocol/transcript.ts";
import { codeBlocks } from "../terminal/draw/markdown.ts";
import type { Item } from "../terminal/feed.ts";
import { type Pickable, picker } from "../terminal/input/picker.ts";
import type { Stage } from "../terminal/stage.ts";
import { copyText } from "./transcript.ts";

/** Through the terminal, which works over SSH too, and through the desktop's own program, as not every terminal obeys. */
export function copyToClipboard({ terminal, site: { env }, controls }: Stage, text: string): void {
  terminal.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  const desktop = env.WAYLAND_DISPLAY ? ["wl-copy"] : env.DISPLAY ? ["xclip", "-selection", "clipboard"] : [];
  const [program, ...args] = process.platform === "darwin" ? ["pbcopy"] : desktop;
  if (program) {
    const child = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], env }).on("error", () => {});
    child.stdin.on("error", () => {}).end(text);
    child.unref();
  }
  controls.hint(`Sent ${counted(text.split("\n").length, "line")} to the clipboard.`);
}

/** Offers the items, and the code blocks in them, the latest first. */
export async function pickAndCopy(stage: Stage, latestFirst: Item[]): Promise<void> {
  const entries = latestFirst.flatMap(copiable);
  const text = await stage.controls.dialogs.open<string>((close) => picker("Copy", entries, close));
  if (text !== null) copyToClipboard(stage, text);
}

function copiable(item: Item): Pickable[] {
  const entry = (kind: string, value: string | null | undefined): Pickable[] =>
    value ? [{ value, label: kind, summary: value.slice(0, 200).trim() }] : [];
  switch (item.kind) {
    case "user":
      return entry("prompt", item.text);
    case "assistant":
      return [
        ...entry("reply", item.text),
        ...codeBlocks(item.text).flatMap(({ language, code }) => entry(`code ${language}`, code)),
      ];
    case "tool":
      return [
        ...entry(`${item.tool} call`, item.call && callText(item.call)),
        ...entry(`${item.tool} result`, item.result?.diff ?? item.result?.text),
      ];
    default:
      return entry("line", copyText(item));
  }
}
