import { existsSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import type { Conversation } from "../agent/conversation.ts";
import { readBounded } from "../config/read.ts";
import type { Message } from "../protocol/message.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { historyRows } from "../protocol/transcript.ts";
import { can } from "../protocol/views.ts";
import { attachmentPath } from "../store/attachments.ts";
import { type Command, confirm, say, words, wrongUsage } from "./command.ts";
import { completePath, typedPath } from "./paths.ts";

const FORMATS: Record<string, "md" | "html" | undefined> = { md: "md", markdown: "md", html: "html", htm: "html" };

export const exportCommand: Command = {
  name: "export",
  usage: "[md|html|file]",
  summary: "Write the conversation as Markdown or as one HTML file",
  complete: (conversation, typed) => [...words(["md", "html"]), ...(typed ? completePath(conversation, typed) : [])],
  async run({ conversation, view }, argument) {
    const word = argument.toLowerCase();
    const file = word === "" || Object.hasOwn(FORMATS, word) ? null : typedPath(conversation, argument);
    const format = FORMATS[file === null ? word || "html" : extname(file).slice(1).toLowerCase()];
    if (!format) throw wrongUsage({ ...exportCommand, usage: "[md|html|file.md|file.html]" });
    const text = await render(conversation, format);
    const name = `${conversation.state.id}.${format}`;
    if (file === null && can(view.info, "download")) {
      return { action: { type: "download", name, mediaType: format === "md" ? "text/markdown" : "text/html", text } };
    }
    const path = file ?? typedPath(conversation, `./${name}`);
    const replaces = file !== null && view.interactive && existsSync(file);
    if (replaces && !(await confirm(view, `${file} exists. Replace it?`, "Yes, replace it")))
      return say("Not exported.");
    try {
      writeFileSync(path, text);
    } catch (error) {
      throw new Refusal("storage", `Could not write the export: ${messageOf(error)}`);
    }
    return say(`Exported to ${path}`);
  },
};

async function render({ journal, state }: Conversation, format: "md" | "html"): Promise<string> {
  const rows = historyRows({ start: 0, messages: [...journal.messages] }, state.settings);
  const title = state.settings.title ?? state.id;
  if (format === "md") return (await import("./export/markdown.ts")).exportMarkdown(title, rows);
  const readImage = (message: Message, file: string): Buffer | null => {
    const path = attachmentPath(journal.store.folder, message, file);
    return path === null ? null : readBounded(path);
  };
  return (await import("./export/html.ts")).exportHtml(title, rows, readImage);
}
