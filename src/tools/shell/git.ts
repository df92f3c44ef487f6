import { join, resolve } from "node:path";
import { isSecretName } from "../../config/secrets.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { isInside, realPlace } from "../paths.ts";
import { inertRepository } from "./git-repository.ts";
import { type Finding, placeInside, type Spot } from "./spot.ts";

const anyOf = (options: string): RegExp => new RegExp(`^(${options.replaceAll(" ", "|")})$`, "s");

const STATUS = anyOf(
  "-- -[sb]*(u(no|normal|all)?)? --(short|branch|long|show-stash|no-renames) " +
    "--(porcelain|untracked-files|ignored)(=\\w+)?",
);

/** The word after one of these is its value. */
const TAKES_VALUE = anyOf("-[nSG] --(max-count|skip|since|until|after|before|author|committer|grep)");
/** These choose the commits and the files. */
const SELECTS = anyOf(
  "-- -n?\\d+ -[SG].+ -[iw] --(max-count|skip|since|until|after|before|author|committer|grep|diff-filter)=.* " +
    "--(all|branches|tags|remotes|merges|no-merges|first-parent|follow|reverse|topo-order|date-order|cached|staged) " +
    "--(merge-base|no-ext-diff|no-textconv|ignore-all-space|ignore-space-change)",
);
/** These name the files that changed, in place of a patch. */
const SUMMARIES = anyOf("-s --stat(=[\\d,]+)? --(shortstat|numstat|name-only|name-status|summary|no-patch|quiet)");
const PATCHES = anyOf("-[pu] -U\\d+ --(patch|check) --unified=\\d+ --word-diff(=\\w+)?");
/** `%G` has a signature checked, which runs a program. */
const LOOKS = anyOf(
  "-M --(oneline|graph|abbrev-commit|no-color|no-decorate|no-renames|find-renames|left-right|exit-code) " +
    "--(decorate|color|abbrev|date)(=.*)? --(pretty|format)(=(?!.*%[-+\\x20]?G).*)?",
);

/** `HEAD:a`, but not a pathspec such as `:!a`. */
const IN_REVISION = /^(?!:[!^(]).*:/s;

/** `git status`, `log`, `diff` and `show`. */
export async function judgeGit(words: string[], spot: Spot): Promise<Finding | null> {
  const [verb = "", ...args] = words[0] === "--no-pager" ? words.slice(1) : words;
  if (!["status", "log", "diff", "show"].includes(verb)) return null;
  const kinds = verb === "status" ? [STATUS] : [TAKES_VALUE, SELECTS, SUMMARIES, PATCHES, LOOKS];
  const options = args.filter((arg) => arg.startsWith("-"));
  const isValue = (at: number): boolean => TAKES_VALUE.test(args[at - 1] ?? "");
  const isKnown = (arg: string, at: number): boolean => !isValue(at) && kinds.some((kind) => kind.test(arg));
  if (!args.every((arg, at) => !arg.startsWith("-") || isKnown(arg, at))) return null;

  const operands = args.filter((arg, at) => !arg.startsWith("-") && !isValue(at));
  const root = await inertRepository(spot, verb === "status" || verb === "diff");
  const places = operands.map((operand) => placeInside(spot, operand));
  // Given a path outside the repository, `git diff` compares any two files.
  if (root === null || !places.every((place) => place !== null && isInside(root, place))) return null;
  if (verb === "status") return "free";

  const showsPatches =
    options.some((option) => PATCHES.test(option) || /^-[SG]/.test(option)) ||
    (verb !== "log" && !options.some((option) => SUMMARIES.test(option)));
  const files = operands.filter((operand) => verb === "show" && IN_REVISION.test(operand));
  const others = operands.filter((operand) => !files.includes(operand));
  // In `HEAD@{12:00}:a` the path does not begin at the first colon.
  if (files.some((file) => file.includes("{"))) return null;
  const named = judgeContents(
    spot,
    files.map((file) => pathInRevision(file, root, spot.cwd)),
  );
  if (named !== "free" || (verb === "log" && !showsPatches)) return named;
  if (await namesBareContent(others, spot)) return "unproven";
  if (!showsPatches || (files.length > 0 && others.length === 0)) return "free";

  const selection = args.filter(
    (arg) => !files.includes(arg) && ![SUMMARIES, PATCHES, LOOKS].some((kind) => kind.test(arg)),
  );
  const plainly = "-c core.quotePath=false -c diff.relative=false";
  const changed = await spot.lines(
    `git ${plainly} ${verb} --name-only --no-renames --format= ${selection.map(shellQuote).join(" ")}`,
  );
  // Git puts quotes round a name with odd characters.
  if (!changed || changed.some((name) => name.startsWith('"'))) return "unproven";
  return judgeContents(
    spot,
    [...new Set(changed)].filter(Boolean).map((name) => resolve(root, name)),
  );
}

/** Git shows a link's own text, so a file counts by its name alone. */
function judgeContents({ workspace }: Spot, paths: string[]): Finding {
  if (paths.some(isSecretName)) return "secret";
  const top = realPlace("/", workspace);
  return paths.every((path) => `${path}/`.startsWith(join(top, "/"))) ? "free" : "unproven";
}

/** The file of `HEAD:a`, `HEAD:./a` or `:0:a`. */
function pathInRevision(operand: string, root: string, cwd: string): string {
  const path = operand.replace(/^(:\d:|[^:]*:)/, "");
  return resolve(/^\.\.?\//.test(path) ? cwd : root, path);
}

/** A file or folder that is given by its hash has no name to judge it by. */
async function namesBareContent(operands: string[], spot: Spot): Promise<boolean> {
  if (operands.some((operand) => IN_REVISION.test(operand))) return true;
  const names = operands.flatMap((operand) => operand.replace(/^\^/, "").split(/\.{2,3}/)).filter(Boolean);
  if (names.length === 0) return false;
  const objects = names.map((name) => shellQuote(`${name}^{}`)).join(" ");
  const types = await spot.lines(`builtin printf '%s\\n' ${objects} | git cat-file '--batch-check=%(objecttype)'`);
  return !types || types.some((type) => type === "blob" || type === "tree");
}
