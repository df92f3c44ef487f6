import { type AttachmentPreview, type PreviewedFile, shortSize } from "../../../protocol/named-files.ts";
import { clip, type Line, plainText, span, spread } from "../text/line.ts";
import { type Close, type Dialog, keyHints, listLines, moved } from "./dialog.ts";

const MOST_LINES = 3;

function fileLine({ name, bytes, fault, leftOut }: PreviewedFile): Line {
  if (fault) return [span(`not attached: ${name}`, "warning"), span(` (${fault})`, "dim")];
  if (leftOut) return [span(`left out: ${name}`, "dim")];
  return [span("attaches ", "dim"), span(name), span(` ${shortSize(bytes)}`, "dim")];
}

/** What the prompt would attach, and what it names but would not. */
export function namedFileLines({ files }: AttachmentPreview, width: number, rows: number): Line[] {
  const room = Math.max(1, Math.min(rows, MOST_LINES));
  const sent = files.filter(({ fault, leftOut }) => !fault && !leftOut);
  const total = shortSize(sent.reduce((sum, { bytes }) => sum + bytes, 0));
  const summary = [span(`… ${sent.length} of ${files.length} files are attached, ${total} in all`, "dim")];
  const lines = files.length > room ? [...files.slice(0, room - 1).map(fileLine), summary] : files.map(fileLine);
  const hint = files.length > room || files.some(({ fault }) => !fault) ? [span("Ctrl+T chooses", "dim")] : [];
  return lines.map((line, at) => (at === lines.length - 1 ? spread(line, hint, width) : clip(line, width)));
}

/** Leaves named files out, or puts them back. Any other key closes the list, and goes on to the composer. */
export function namedFilesDialog(
  preview: AttachmentPreview,
  report: (error: unknown) => void,
  close: Close<never>,
): Dialog {
  let selected = Math.max(
    0,
    preview.files.findIndex(({ fault }) => !fault),
  );
  return {
    panel(width, rows) {
      const entries = preview.files.map((file) => ({ label: plainText(fileLine(file)) }));
      const hints: [string, string][] = [
        ["Space", "leave out, or put back"],
        ["Enter", "done"],
      ];
      return { options: [...listLines(entries, selected, width, rows - 1), ...keyHints(hints, width)], field: null };
    },
    handle(key) {
      const file = preview.files[selected];
      const next = moved(selected, preview.files.length, key);
      if (next !== null) selected = next;
      else if (key.text !== " ") {
        close(null);
        return key.name === "enter" || key.name === "ctrl+t";
      } else if (file && !file.fault) preview.source.leaveOut(file.path, !file.leftOut).catch(report);
      return true;
    },
  };
}
