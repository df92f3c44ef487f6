import { statSync } from "node:fs";
import { resolve } from "node:path";
import { expandHome } from "../../config/places.ts";
import { refuseOver } from "../../protocol/limits.ts";
import { ALL_EDITS } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { inSlices, pauseIfLong } from "../../store/steps.ts";
import { isAllowedPath, locate, openPlace, writePlace } from "../file-access.ts";
import { isInside, realPlace, shownPath } from "../paths.ts";
import type { PreparedCall, ToolContext } from "../tool.ts";
import { compare } from "./compare.ts";
import { fingerprinting } from "./fingerprint.ts";
import { BOM, LARGEST_EDIT, readEditable, withoutBom } from "./text-file.ts";

/** How one of the tools that write files differs from the others. */
export interface Edit {
  tool: string;
  /** The parameter that holds the text. */
  key: string;
  /** The old text is not kept, so the model must have seen it as it is. */
  replacesWhole?: boolean;
  /** The file's new text. `old` has no BOM, and is `null` if there is no file. */
  apply(old: string | null, text: string, path: string): string | Promise<string>;
  done(path: string, place: string): string;
}

/** A hook or a config in .git runs at the next git command, and gptme.toml holds the rules themselves. */
const GIVES_ORDERS = /(^|\/)(\.git(\/|$)|gptme(\.local)?\.toml$)/i;
const LONGEST_PREVIEW = 2_000_000;
/** The result's diff goes into the log and into every snapshot. */
const LONGEST_RECORD = 100_000;

export async function prepareEdit(context: ToolContext, edit: Edit, path: string, text: string): Promise<PreparedCall> {
  const { workspace, originals } = context;
  refuseOver(LARGEST_EDIT, text.length, "The text");
  if (path.endsWith("/")) throw new Refusal("invalid", `${path} names a folder. Name a file.`);
  await pauseIfLong(text);
  const place = locate(path, "write", context);
  const before = textAt(place, context);
  await pauseIfLong(before ?? "");
  const edited = await edit.apply(before && withoutBom(before), text, path);
  const after = before?.startsWith(BOM) ? BOM + withoutBom(edited) : edited;

  // After a `cd`, the model may be wrong about where a relative path leads.
  const named =
    shownPath(realPlace("/", context.shell.cwd), workspace) === "."
      ? path
      : resolve(context.shell.cwd, expandHome(path, context.home));
  await pauseIfLong(after);
  const hash = before === null ? undefined : await inSlices(fingerprinting(before));
  const shown = shownPath(place, workspace);
  const limits = [LONGEST_PREVIEW, LONGEST_RECORD];
  const { added, removed, diffs } = await compare(context.programs, { path: shown, before, after, limits });
  const [preview = "", diff] = diffs;
  const change = { path: shown, added, removed };
  const isOrdinary = isInside(workspace, place) && !GIVES_ORDERS.test(shown);
  return {
    summary: `${shown} +${added} -${removed}`,
    preview: { kind: "diff", text: preview, change },
    harmless: false,
    confined: context.confinement() !== null,
    grant: isOrdinary ? ALL_EDITS : null,
    isCoveredBy: (grants) =>
      (isOrdinary && grants.some(({ tool }) => tool === ALL_EDITS.tool || tool === edit.tool)) ||
      (!GIVES_ORDERS.test(shown) && isAllowedPath(place, grants, context)),
    editable: { text, input: (changed) => ({ path, [edit.key]: changed }) },
    replaces: edit.replacesWhole && hash && after !== before ? { place, hash } : undefined,
    effect: { writes: place },
    async run({ covered }) {
      await pauseIfLong(after);
      if (locate(path, "write", context) !== place || textAt(place, context) !== before) {
        throw new Refusal(
          "conflict",
          `${path} changed after this edit was shown, so nothing was written. Read it again.`,
        );
      }
      if (after !== before) {
        if (!covered) originals.keep({ path: place, text: before });
        await writePlace(place, after, context);
      }
      await pauseIfLong(after);
      const touched = [
        { place, hash: await inSlices(fingerprinting(after)), partOf: edit.replacesWhole ? undefined : hash },
      ];
      return { status: "ok", content: edit.done(named, place), diff, change, touched };
    },
  };
}

function textAt(place: string, context: ToolContext): string | null {
  if (!statSync(place, { throwIfNoEntry: false })) return null;
  const { path, release } = openPlace(place, context);
  try {
    return readEditable(place, path);
  } finally {
    release();
  }
}
