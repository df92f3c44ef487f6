import { resolve } from "node:path";
import { expandHome } from "../config/places.ts";
import { pinned } from "../config/read.ts";
import { coversPath, denialOf, describeRule, pathPattern } from "../config/rules.ts";
import type { Grant } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import { writeWhole } from "./files/write.ts";
import { realPlace, requirePath } from "./paths.ts";
import { areaOf } from "./sandbox/area.ts";
import { wayOut } from "./sandbox/denials.ts";
import type { ToolContext } from "./tool.ts";

/** The tool name under which an allow rule for paths stands among the grants. */
export const PATH_GRANT = "path";

/** The real place of a path that a model wrote. It is refused if a rule or the sandbox keeps the model from it. */
export function locate(path: string, need: "read" | "write", context: ToolContext): string {
  requirePath(path);
  const confinement = context.confinement();
  const onHost = (each: string): string => (each.startsWith("/") ? (confinement?.hostPath(each) ?? each) : each);
  const [from, named] = [onHost(context.shell.cwd), onHost(expandHome(path, context.home))];
  const place = realPlace(from, named);
  requireUndenied([place, resolve(from, named)], context);
  if (!confinement) return place;
  const { access, why } = areaOf(confinement.policy().areas, place);
  if (access === "write" || (access === "read" && need === "read")) return place;
  const cause = access === "read" && confinement.mode === "plan" ? "plan mode changes nothing" : why;
  throw new Refusal("denied", `The sandbox does not let you ${need} ${place}: ${cause}. ${wayOut(confinement.mode)}`);
}

export function requireUndenied(
  places: string[],
  { limits, workspace, home }: Pick<ToolContext, "limits" | "workspace" | "home">,
): void {
  const denial = denialOf(places, limits.rules(), workspace, home);
  if (denial)
    throw new Refusal(
      "denied",
      `The user's rule "${describeRule(denial.rule)}" forbids ${denial.place}. Do not work around it.`,
    );
}

export function isAllowedPath(place: string, grants: readonly Grant[], { workspace, home }: ToolContext): boolean {
  return grants.some(
    ({ tool, prefix = "" }) => tool === PATH_GRANT && coversPath(pathPattern(prefix, workspace, home), place),
  );
}

/** A path for reading a located place. Under confinement, no job can make it lead elsewhere before it is released. */
export function openPlace(place: string, context: ToolContext): { path: string; release(): void } {
  return context.confinement() ? pinned(place) : { path: place, release() {} };
}

export async function writePlace(place: string, text: string, context: ToolContext): Promise<void> {
  await (context.confinement()?.write(place, text) ?? writeWhole(place, text));
}
