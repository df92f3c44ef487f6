import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { readConfig } from "../../src/agent/config.ts";
import { Library } from "../../src/agent/skills/library.ts";
import { siteOf } from "../support/view.ts";

export const skillText = (name, more = "") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\nBODY-${name}\n`;
export const lessonText = (title, match) => `---\nmatch:\n  ${match}\n---\n# ${title}\nBODY-${title}\n`;
export const readCall = (...paths) => ({ calls: paths.map((path) => ({ name: "read", input: { path } })) });
export const lastRequest = (model) => model.requests.at(-1).texts.join("\n");

export function link(sandbox, target, path) {
  const at = resolve(sandbox.workspace, path);
  mkdirSync(dirname(at), { recursive: true });
  symlinkSync(target, at);
}

/** A library in this process. `warnings` holds what it has told. */
export function libraryOf(sandbox, workspace = sandbox.workspace) {
  const warnings = [];
  const config = () => readConfig(siteOf(sandbox), sandbox.folder("c"), { workspace });
  return Object.assign(new Library(sandbox.places, config, (text) => warnings.push(text)), { warnings });
}
