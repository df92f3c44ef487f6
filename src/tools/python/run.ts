import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../../protocol/id.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { Capture } from "../capture.ts";
import { contentOf, type Part } from "../content.ts";
import { isImage, LARGEST_IMAGE } from "../files/image.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { denialHints } from "../sandbox/denials.ts";
import { DEFAULT_TIMEOUT, deadline } from "../shell/deadline.ts";
import { LiveOutput, withoutColours } from "../shell/live.ts";
import { inMegabytes, startOf } from "../text.ts";
import type { ToolContext, ToolResult, ToolRun } from "../tool.ts";
import type { Yield } from "./interpreter.ts";

const MOST_IMAGES = 8;

/** Runs a cell, and words its result as gptme does. */
export async function runCell(
  code: string,
  confinement: Confinement | null,
  { python, shell, outputs, shellTimeout: timeout = DEFAULT_TIMEOUT }: ToolContext,
  { signal, output }: ToolRun,
): Promise<ToolResult> {
  const folder = outputs();
  const texts = { stdout: new Capture(folder), value: new Capture(folder), stderr: new Capture(folder) };
  const live = new LiveOutput(output);
  const images: Buffer[] = [];
  let leftOut = 0;
  let exception = "";
  const take = (kind: Yield, bytes: Buffer): void => {
    if (kind === "error") exception = startOf(`${bytes}`, 1000);
    else if (kind !== "image") texts[kind].write(bytes);
    else if (images.length < MOST_IMAGES && isImage(bytes) && bytes.length <= LARGEST_IMAGE) images.push(bytes);
    else leftOut++;
    if (kind === "stdout" || kind === "stderr") live.write(bytes);
  };
  const { stop, cancel } = deadline(timeout, signal);
  const { exitCode, meanwhile, notes } = await python
    .run({ code, cwd: shell.cwd, stop, take }, confinement)
    .finally(() => {
      cancel();
      for (const each of [live, ...Object.values(texts)]) each.end();
    });

  const [stdout, value, stderr] = [texts.stdout.text(), texts.value.text(), texts.stderr.text()];
  const saved = save(images, outputs());
  const parts: Part[] = [
    { forModel: "Executed code block." },
    ...block("stdout", stdout),
    ...(value === "" ? [] : [{ heading: "Result:", info: "", text: withoutColours(value) }]),
    ...block("stderr", stderr),
    ...(exception === "" || stop.aborted ? [] : [{ forModel: exception }]),
    ...saved.parts,
  ];
  if (leftOut > 0)
    parts.push(
      `Images left out: ${leftOut}. A call gives ${MOST_IMAGES}, of up to ${inMegabytes(LARGEST_IMAGE)} each.`,
    );
  if (parts.length === 1 && exitCode === null && !stop.aborted) parts.push("No output");
  if (meanwhile !== "") parts.push("Threads or processes had printed before it:", ...block("stdout", meanwhile));
  parts.push(...notes);
  const failed = exception !== "" || exitCode !== null || stop.aborted;
  if (confinement) parts.push(...confinement.takeNotes(), ...denialHints(stdout + stderr, confinement.mode, failed));
  if (signal.aborted) parts.push("The user interrupted the code.");
  else if (stop.aborted) parts.push(`The code timed out after ${timeout} s. Run long work with the shell's \`bg\`.`);
  if (exitCode !== null)
    parts.push(`Python exited with code ${exitCode}, and its variables are gone. The next call starts a new one.`);
  else if (stop.aborted) parts.push("Variables are kept.");
  return { status: signal.aborted ? "interrupted" : failed ? "failed" : "ok", ...contentOf(parts), files: saved.files };
}

function block(info: string, text: string): Part[] {
  return text === "" ? [] : [{ info, text: withoutColours(text).replace(/\n$/, "") }];
}

/** The cell has run, so a full disk must not cost its result. */
function save(images: Buffer[], folder: string): { files: string[]; parts: Part[] } {
  const files: string[] = [];
  const parts: Part[] = [];
  for (const image of images) {
    const file = join(folder, `image-${newId()}.${image[0] === 0xff ? "jpg" : "png"}`);
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(file, image, { mode: 0o600 });
      files.push(file);
      parts.push(`[image: ${file}]`);
    } catch (error) {
      parts.push(`An image could not be saved: ${messageOf(error)}`);
    }
  }
  return { files, parts };
}
