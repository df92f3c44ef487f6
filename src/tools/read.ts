import { open, readdir, stat } from "node:fs/promises";
import { fenced } from "../protocol/fence.ts";
import { refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { isImage, LARGEST_IMAGE } from "./files/image.ts";
import { readLines } from "./files/lines.ts";
import { grantedByTool } from "./grant.ts";
import { lineNumberAt, textAt } from "./input.ts";
import { isInside, locate, shownPath, type Whereabouts } from "./paths.ts";
import type { Tool, ToolResult } from "./tool.ts";

const MOST_ENTRIES = 500;

export function readTool(where: Whereabouts, outputs: string): Tool {
  return {
    name: "read",
    description: "Read a text file with line numbers, list a folder, or look at an image. The line range is optional.",
    parameters: {
      type: "object",
      properties: { path: { type: "string" }, start_line: { type: "integer" }, end_line: { type: "integer" } },
    },
    example: { argument: "hello.py 1 40", body: "" },
    fromText,

    async prepare(input) {
      const path = textAt(input, "path", "") || ".";
      const start = lineNumberAt(input, "start_line");
      const end = lineNumberAt(input, "end_line");
      const [from, to] = [start ?? 1, end ?? Number.POSITIVE_INFINITY];
      if (to < from) throw new Refusal("invalid", `The range ends at line ${to}, before it starts at line ${from}.`);
      const place = locate(path, where);
      const range = start || end ? ` ${from} ${end ?? ""}`.trimEnd() : "";
      const shown = shownPath(place, where.workspace()) + (range && `:${from}-${end ?? ""}`);
      return {
        summary: shown,
        preview: { kind: "text", text: place + range },
        harmless: isInside(where.workspace(), place) || isInside(outputs, place),
        ...grantedByTool("read"),
        editable: { text: path + range, input: (edited) => fromText(edited, "") },
        run: ({ signal }) =>
          read(place, from, to, signal).catch((error): ToolResult => {
            if (signal.aborted) return { status: "interrupted", content: "The user interrupted the read." };
            throw error.code === "ENOENT" ? new Refusal("missing", `${place} does not exist.`) : error;
          }),
      };
    },
  };
}

/** `PATH`, `PATH FROM` or `PATH FROM TO`. The path may have spaces. */
function fromText(argument: string, body: string): unknown {
  const text = argument.trim() || body.trim();
  const [range = "", start_line, end_line] = text.match(/ (\d{1,15})(?: (\d{1,15}))?$/) ?? [];
  return { path: text.slice(0, text.length - range.length).trimEnd(), start_line, end_line };
}

async function read(place: string, from: number, to: number, signal: AbortSignal): Promise<ToolResult> {
  const stats = await stat(place);
  if (stats.isDirectory()) return { status: "ok", content: await listing(place) };
  if (!stats.isFile()) throw new Refusal("invalid", `${place} is a pipe, socket or device, not a file.`);

  const file = await open(place);
  const { buffer, bytesRead } = await file.read().finally(() => file.close());
  const start = buffer.subarray(0, bytesRead);
  if (isImage(place, start)) {
    refuseOver(LARGEST_IMAGE, stats.size, `The image ${place}`);
    return { status: "ok", content: `Viewing image at ${place}`, files: [place] };
  }
  if (start.includes(0)) {
    throw new Refusal(
      "invalid",
      `${place} is binary or UTF-16 (${stats.size} bytes). Inspect or convert it in the shell.`,
    );
  }

  const { lines, reached, stopped } = await readLines(place, from, to, signal);
  if (reached === 0) return { status: "ok", content: `${place} is empty.` };
  if (lines.length === 0) throw new Refusal("invalid", `${place} ends at line ${reached}.`);
  const more = stopped ? `\nThe file goes on. Read from line ${reached + 1} for more.` : "";
  return { status: "ok", content: fenced(place, lines.join("\n"), 4) + more };
}

async function listing(folder: string): Promise<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  if (entries.length === 0) return `The folder ${folder} is empty.`;
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
  const more = names.length > MOST_ENTRIES ? `\n${names.length - MOST_ENTRIES} more entries are not shown.` : "";
  return fenced(folder, names.slice(0, MOST_ENTRIES).join("\n"), 4) + more;
}
