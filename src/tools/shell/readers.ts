import type { PlainCommand } from "./plain.ts";

/** Tells whether a program only reads, given these arguments. */
type Check = (args: string[]) => boolean;

/**
 * Only options that, in the GNU and the BSD program alike, write nothing, run nothing, follow no link
 * and take no file as their value. An argument that starts with `-` must be one of them, even after `--`.
 */
function options(letters: string, long = ""): Check {
  const allowed = new RegExp(`^(-[${letters}]*|--(${long.replaceAll(" ", "|")})(=.*)?)$`);
  return (args) => args.every((arg) => !arg.startsWith("-") || allowed.test(arg));
}

const SEARCH_OPTIONS = "line-number ignore-case count files-with-matches fixed-strings word-regexp max-count";
const FIND_TESTS = /^-(i?name|i?path|type|m(ax|in)depth|size|empty|mtime|mmin|not|a|and|o|or|prune|print)$/;

/** Not git, which runs programs that a repository's config names. */
const READERS = new Map<string, Check>([
  ["pwd", options("LP")],
  ["ls", options("1AFRSadhilprst", "all")],
  ["cat", options("Abenstv")],
  ["head", options("0-9cnq", "lines bytes")],
  ["tail", options("0-9+cnq", "lines bytes")],
  ["wc", options("clmw")],
  ["sort", options("0-9,Vbfhknru")],
  ["grep", options("0-9ABCEFHILcehilmnoqrsvwx", `${SEARCH_OPTIONS} recursive include exclude exclude-dir`)],
  ["rg", options("0-9ABCFHNScegilmnotvwx", `${SEARCH_OPTIONS} files glob type hidden no-heading`)],
  ["find", (args) => args.every((arg) => !arg.startsWith("-") || FIND_TESTS.test(arg))],
  // uniq's second operand is a file to write.
  ["uniq", (args) => args.every((arg) => /^-[cdiu]+$/.test(arg))],
  [
    "sed",
    ([quiet, script = "", ...files]) =>
      quiet === "-n" && /^\d+(,(\d+|\$))?p$/.test(script) && !files.some((file) => file.startsWith("-")),
  ],
]);

/** Variables that give a command more options, or other places to go. */
export const STEERED_BY = new Map([
  ["cd", "CDPATH"],
  ["grep", "GREP_OPTIONS"],
  ["rg", "RIPGREP_CONFIG_PATH"],
]);

export function onlyReads({ words: [name = "", ...args], exact }: PlainCommand): boolean {
  return exact && READERS.get(name)?.(args) === true;
}
