import { judgeGit } from "./git.ts";
import { type Arguments, optionReader } from "./options.ts";
import { judgeGrep, judgeRipgrep } from "./search.ts";
import { type Finding, listing, type Spot, showing } from "./spot.ts";

export interface Reader {
  /** `null` if the arguments are not among those that are known only to read. */
  judge(args: string[], spot: Spot): Finding | null | Promise<Finding | null>;
  /** The other programs that `judge` runs. */
  uses?: string[];
}

/**
 * Only options that, in the GNU and the BSD program alike, write nothing, run nothing, follow no link,
 * wait for nothing and take no file as their value.
 */
function reader(
  judgePaths: typeof listing,
  letters: string,
  long = "",
  allows: (read: Arguments) => boolean = () => true,
): Reader {
  const readOptions = optionReader(letters, long);
  return {
    judge(args, spot) {
      const read = readOptions(args);
      return read && allows(read) ? judgePaths(spot, read.rest) : null;
    },
  };
}

/** tail's old forms `+1f` and `-cf` follow a file for ever. */
const countsOnly = ({ options, operands }: Arguments): boolean =>
  options.every(({ value = "0" }) => /^[-+]?\d+[kKMG]?$/.test(value)) && !operands.some((each) => each.startsWith("+"));

const FIND_TESTS = /^-(i?name|i?path|type|m(ax|in)depth|size|empty|mtime|mmin|not|a|and|o|or|prune|print)$/;

export const READERS = new Map<string, Reader>([
  ["echo", { judge: () => "free" }],
  ["pwd", reader(listing, "LP")],
  ["ls", reader(listing, "1AFRSadhilprst", "all")],
  ["stat", reader(listing, "c:ftx", "format: printf: terse")],
  ["wc", reader(listing, "clmw")],
  ["cat", reader(showing, "Abenstv")],
  ["head", reader(showing, "0123456789c:n:q", "lines: bytes:", countsOnly)],
  ["tail", reader(showing, "0123456789c:n:q", "lines: bytes:", countsOnly)],
  ["cut", reader(showing, "b:c:d:f:s", "bytes: characters: delimiter: fields: complement only-delimited")],
  ["sort", reader(showing, "Vbfhk:nrt:u")],
  // uniq's second operand is a file to write.
  ["uniq", reader(showing, "cdiu", "", ({ operands }) => operands.length === 0)],
  [
    "sed",
    {
      judge: ([quiet, script = "", ...files], spot) =>
        quiet === "-n" && /^\d+(,(\d+|\$))?p$/.test(script) && !files.some((file) => file.startsWith("-"))
          ? showing(spot, files)
          : null,
    },
  ],
  [
    "find",
    {
      judge: (args, spot) =>
        args.every((arg) => !arg.startsWith("-") || FIND_TESTS.test(arg)) ? listing(spot, args) : null,
    },
  ],
  ["grep", { judge: judgeGrep, uses: ["find"] }],
  ["rg", { judge: judgeRipgrep }],
  ["git", { judge: judgeGit, uses: ["grep"] }],
]);
