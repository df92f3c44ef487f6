import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isSecretName } from "../../config/secrets.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { isInside } from "../paths.ts";
import { type Arguments, has, optionReader, written } from "./options.ts";
import { type Finding, placeInside, type Spot, showing, worstOf } from "./spot.ts";

const SHARED =
  "regexp: line-number ignore-case count files-with-matches files-without-match fixed-strings word-regexp " +
  "line-regexp invert-match only-matching quiet text with-filename no-filename no-messages byte-offset max-count: " +
  "after-context: before-context:";

const readGrep = optionReader(
  "0123456789A:B:C:EFGHILPRTabce:hilm:noqrsvwx",
  `${SHARED} context color colour recursive dereference-recursive include: exclude: exclude-dir: extended-regexp ` +
    "basic-regexp perl-regexp binary-files: silent line-buffered",
);

const readRipgrep = optionReader(
  "A:B:C:FHIM:NPST:Uabce:g:ilm:nost:uqvwx",
  `${SHARED} context: color: files glob: iglob: type: type-not: hidden no-ignore heading no-heading smart-case ` +
    "case-sensitive multiline pcre2 column no-line-number count-matches max-columns: max-depth: sort:",
);

/** These would keep the names of the matching files from being printed plainly. */
const REPORTS = "-L -c -q --files-without-match --count --count-matches --quiet --silent --color --colour";

export async function judgeGrep(args: string[], spot: Spot): Promise<Finding | null> {
  const read = readGrep(args);
  if (!read) return null;
  const { options } = read;
  const named = showing(spot, filesIn(read, "rest"));
  const followsLinks = has(options, "-R --dereference-recursive");
  if (named !== "free" || !(followsLinks || has(options, "-r --recursive"))) return named;
  const linked = followsLinks ? await judgeLinks(filesIn(read, "operands"), spot) : "free";
  return linked === "free" ? judgeMatches("grep", read, spot) : linked;
}

export async function judgeRipgrep(args: string[], spot: Spot): Promise<Finding | null> {
  const read = readRipgrep(args);
  if (!read) return null;
  const named = showing(spot, filesIn(read, "rest"));
  const isFilter = spot.piped && filesIn(read, "operands").length === 0;
  return named !== "free" || isFilter || has(read.options, "--files") ? named : judgeMatches("rg", read, spot);
}

/** The first operand is the pattern, unless an option stands in for it. */
function filesIn(read: Arguments, list: "rest" | "operands"): string[] {
  return read[list].slice(has(read.options, "-e --regexp --files") ? 0 : 1);
}

/** A search through folders asks only if a file with keys is among those that match. */
async function judgeMatches(program: string, { options, operands }: Arguments, spot: Spot): Promise<Finding> {
  const kept = options.filter((option) => !has([option], REPORTS)).flatMap(written);
  const search = [program, ...kept, "-l", "--", ...operands].map(shellQuote).join(" ");
  // 1 means no match, and 2 a fault that the search itself will report.
  const files = await spot.lines(`${search}; (($? <= 2))`);
  if (!files) return "unproven";
  return files.some((file) => isSecretName(resolve(spot.cwd, file))) ? "secret" : "free";
}

/** `grep -R` also reads the links, pipes and devices that it meets. */
async function judgeLinks(operands: string[], spot: Spot): Promise<Finding> {
  const roots = (operands.length > 0 ? operands : ["."]).map((path) => placeInside(spot, path) ?? spot.cwd);
  // A name with a line break in it shows as a line that is no absolute path. `pwd` keeps such a line from being last.
  const paths = await spot.lines(
    `find ${roots.map(shellQuote).join(" ")} -name '*\n*' -o ! -type d ! -type f; builtin pwd`,
  );
  if (!paths?.every(isAbsolute)) return "unproven";
  paths.pop();
  const leadsToUnseenFolder = paths.some((path) => {
    const place = placeInside(spot, path);
    const isFolder = place !== null && statSync(place, { throwIfNoEntry: false })?.isDirectory();
    return isFolder && !roots.some((root) => isInside(root, place));
  });
  return worstOf(showing(spot, paths), leadsToUnseenFolder ? "unproven" : "free");
}
