// The licence notices of the libraries whose code is in the bundles.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readJson } from "./checkout.mjs";

const RULE = "-".repeat(80);

/** The folders of the packages that put code into the outputs of these esbuild metafiles. */
export function bundledPackages(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  return inputs.flatMap(([path]) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
}

export function noticesFor(folders) {
  const notices = new Set([...[...new Set(folders)].map(noticeOf), modelFactsNotice()]);
  return `${["Segue's programs and web UI include these libraries.", ...[...notices].sort()].join(`\n\n${RULE}\n`)}\n`;
}

function noticeOf(folder) {
  const { name, version, license, author } = readJson(join(folder, "package.json"));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), "utf8").trim());
  if (texts.length === 0) texts.push(standardText(name, license, author?.name ?? author ?? `The ${name} authors`));
  return [`${name} ${version}${license ? ` (${license})` : ""}`, ...texts].join("\n\n");
}

/** The facts are copied out of a package that is not installed: see refresh-model-facts.mjs. */
function modelFactsNotice() {
  const { source } = readJson("src/models/facts.json");
  return `${source}, for the facts about models\n\n${standardText(source, "MIT", "Mario Zechner")}`;
}

/** For a package that names its licence and ships no text of it. */
function standardText(name, license, author) {
  if (license !== "MIT") throw new Error(`${name} is bundled, and ships no text of its licence (${license}).`);
  return readFileSync("LICENSE", "utf8")
    .replace(/^Copyright .*$/m, () => `Copyright (c) ${author}`)
    .trim();
}
