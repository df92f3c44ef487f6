// By way of node:fs, the module loads on first use.
import { promises } from "node:fs";
import { extname, join } from "node:path";
import * as z from "zod/mini";
import { holds } from "../config/paths.ts";
import { readBytes, readStart } from "../config/read.ts";
import { isSecretName } from "../config/secrets.ts";
import { replaceFile } from "../config/write.ts";
import { newId } from "../protocol/id.ts";
import { refuseOver } from "../protocol/limits.ts";
import type { Grant } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import { contentOf } from "./content.ts";
import { isAllowedPath, locate, openPlace } from "./file-access.ts";
import { fingerprintOfFile } from "./files/fingerprint.ts";
import { isImage, LARGEST_IMAGE } from "./files/image.ts";
import { readLines } from "./files/lines.ts";
import { ALWAYS_ASKS, grantedByTool } from "./grant.ts";
import { optionalWholeNumber } from "./input.ts";
import { isInside, shownPath } from "./paths.ts";
import type { ToolContext, ToolResult } from "./tool.ts";
import { defineTool } from "./tool.ts";

const MOST_ENTRIES = 500;

export const read = defineTool({
  name: "read",
  description:
    "Read a text file with line numbers, list a folder, or look at an image. The line range is optional. " +
    "One call gives at most 2,000 lines or 50,000 characters, and says where to go on.",
  input: z.object({ path: z.optional(z.string()), start_line: optionalWholeNumber, end_line: optionalWholeNumber }),
  readOnly: true,
  example: { argument: "hello.py 1 40", body: "" },
  fromText,

  prepare(input, context) {
    const path = input.path || ".";
    const [start, end] = [input.start_line, input.end_line].map((line) => (line === 0 ? 1 : line));
    const [from, to] = [start ?? 1, end ?? Number.POSITIVE_INFINITY];
    if (to < from) throw new Refusal("invalid", `The range ends at line ${to}, before it starts at line ${from}.`);
    const place = locate(path, "read", context);
    const isSecret = isSecretName(path) || isSecretName(place);
    const { grant, isCoveredBy } = isSecret ? ALWAYS_ASKS : grantedByTool("read");
    // Only a rule that names such a file has it read on purpose.
    const mayCover = ({ prefix = "" }: Grant): boolean => !isSecret || isSecretName(prefix);
    const range = start || end ? ` ${from} ${end ?? ""}`.trimEnd() : "";
    const isOfSkill = context.limits.skills().some((skill) => holds(skill.place, place));
    return {
      summary: shownPath(place, context.workspace) + (range && `:${from}-${end ?? ""}`),
      preview: { kind: "text", text: place + range + (isSecret ? "\nA file of this name usually holds keys." : "") },
      harmless: !isSecret && (isOfSkill || isInside(context.workspace, place) || isInside(context.outputs(), place)),
      confined: !isSecret && context.confinement() !== null,
      grant,
      isCoveredBy: (grants) => isCoveredBy(grants) || isAllowedPath(place, grants.filter(mayCover), context),
      editable: { text: path + range, input: (edited) => fromText(edited, "") },
      run: ({ signal }) =>
        readOpened(place, context, (opened) => readPlace(place, opened, from, to, signal, context)).catch(
          (error): ToolResult => {
            if (signal.aborted) return { status: "interrupted", content: "The user interrupted the read." };
            throw error.code === "ENOENT" ? new Refusal("missing", `${place} does not exist.`) : error;
          },
        ),
    };
  },
});

/** `PATH`, `PATH FROM` or `PATH FROM TO`. The path may have spaces. */
function fromText(argument: string, body: string): unknown {
  const text = argument.trim() || body.trim();
  const [range = "", start_line, end_line] = text.match(/ (\d{1,15})(?: (\d{1,15}))?$/) ?? [];
  return { path: text.slice(0, text.length - range.length).trimEnd(), start_line, end_line };
}

async function readOpened(
  place: string,
  context: ToolContext,
  use: (opened: string) => Promise<ToolResult>,
): Promise<ToolResult> {
  const { path, release } = openPlace(place, context);
  return use(path).finally(release);
}

/** `opened` is the path to read by. */
async function readPlace(
  place: string,
  opened: string,
  from: number,
  to: number,
  signal: AbortSignal,
  { outputs }: ToolContext,
): Promise<ToolResult> {
  const stats = await promises.stat(opened);
  if (stats.isDirectory()) return { ...(await listing(place, opened)), touched: [{ place }] };
  if (!stats.isFile()) throw new Refusal("invalid", `${place} is a pipe, socket or device, not a file.`);

  const start = readStart(opened);
  if (isImage(start)) {
    refuseOver(LARGEST_IMAGE, stats.size, `The image ${place}`);
    // The log's files are read at each request, by when confined work could have put a link in the image's place.
    const file = opened === place ? place : join(outputs(), `image-${newId()}${extname(place)}`);
    if (file !== place) replaceFile(file, readBytes(opened, LARGEST_IMAGE));
    return { status: "ok", content: `Viewing image at ${place}`, files: [file] };
  }
  if (start.includes(0)) {
    throw new Refusal(
      "invalid",
      `${place} is binary or UTF-16 (${stats.size} bytes). Inspect or convert it in the shell.`,
    );
  }

  // Taken first, so that a change during the read counts as unseen.
  const touched = [{ place, hash: fingerprintOfFile(opened) }];
  const { lines, reached, stopped } = await readLines(opened, from, to, signal);
  if (reached === 0) return { status: "ok", content: `${place} is empty.`, touched };
  if (lines.length === 0) throw new Refusal("invalid", `${place} ends at line ${reached}.`);
  const more = stopped ? [`The file goes on. Read from line ${reached + 1} for more.`] : [];
  return { ...excerpt(place, lines, more), touched };
}

async function listing(folder: string, opened: string): Promise<ToolResult> {
  const entries = await promises.readdir(opened, { withFileTypes: true });
  if (entries.length === 0) return { status: "ok", content: `The folder ${folder} is empty.` };
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
  const more = names.length > MOST_ENTRIES ? [`${names.length - MOST_ENTRIES} more entries are not shown.`] : [];
  return excerpt(folder, names.slice(0, MOST_ENTRIES), more);
}

function excerpt(place: string, lines: string[], notes: string[]): ToolResult {
  return { status: "ok", ...contentOf([{ info: place, text: lines.join("\n"), ticks: 4 }, ...notes], "\n") };
}
