// Carries a workspace from one machine to another. In order: `describeWork` at the source, `assessWork` at the target,
// `packWork` at the source, `checkWork` at the target, `noteLeft` at the source, and, once the move is certain,
// `applyWork` at the target. Only that changes a workspace.

export { applyWork } from "./apply.ts";
export { checkWork } from "./check.ts";
export { packWork } from "./pack.ts";
export type { Manifest, Need, Offer } from "./parcel.ts";
export { describeWork, noteLeft } from "./source.ts";
export { assessWork } from "./target.ts";
