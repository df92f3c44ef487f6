import { basename, resolve } from "node:path";
import { canonical } from "../../config/paths.ts";
import { expandHome } from "../../config/places.ts";
import { describeRule, type Rule } from "../../config/rules.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { requireUndenied } from "../file-access.ts";
import type { ToolContext } from "../tool.ts";

// Deny rules go by a command's text, quoted or not, and so stop a model that means well. They cannot see into a script.

const set = (names: string): Set<string> => new Set(names.split(" "));
const OPENERS = set("! if then elif else while until do time bg coproc");
/** After one of these, any later word may be the program. */
const RUNNERS = set(
  "bash builtin busybox command dash doas env eval exec find flock ionice nice nohup npx parallel setsid sh ssh " +
    "stdbuf su sudo timeout watch xargs zsh",
);
/** Options that take the next word, and stand before a subcommand. */
const WITH_VALUE = set("-C -c -R -n --git-dir --work-tree --prefix --cwd --repo --namespace --context --profile");
const MOST_PATHS = 2000;

export function requireUndeniedCommand(command: string, context: ToolContext, isConfined: boolean): void {
  const denials = context.limits.rules().filter(({ effect }) => effect === "deny");
  if (denials.length === 0) return;
  const commands = simpleCommands(command);
  const rule = denials.find((each) => each.kind === "commands" && commands.some((words) => matches(each, words)));
  if (rule)
    throw new Refusal("denied", `The user's rule "${describeRule(rule)}" forbids this command. Do not work around it.`);
  // The sandbox hides the files themselves.
  if (isConfined || !denials.some(({ kind }) => kind === "paths")) return;
  const words = [...new Set(commands.flat().flatMap((word) => word.split("=")))].slice(0, MOST_PATHS);
  const named = words.map((word) =>
    resolve(context.shell.cwd, expandHome(word.replace(/^\$HOME\b/, "~"), context.home)),
  );
  requireUndenied([...named, ...named.map(canonical)], context);
}

/** Whether a command that only reads could show a denied file that it does not name. */
export function mayShowDenied(command: string, rules: Rule[]): boolean {
  return (
    rules.some(({ effect, kind }) => effect === "deny" && kind === "paths") &&
    /[*?[]|\b(grep|rg|git|cd)\b/.test(command)
  );
}

/** A rule's words. A last `*` says nothing that a prefix does not. */
export function wordsOfRule(pattern: string): string[] {
  return pattern
    .trim()
    .replace(/[ :]?\*$/, "")
    .split(/\s+/);
}

function simpleCommands(text: string): string[][] {
  const bare = text.replaceAll("\\\n", "").replace(/["'\\]/g, "");
  return bare.split(/[;&|(){}`\n]/).map((part) => part.split(/[\s<>]+/).filter((word) => word !== ""));
}

function matches({ pattern }: Rule, all: string[]): boolean {
  const [program = "", ...wanted] = wordsOfRule(pattern);
  const first = all.findIndex((word) => !OPENERS.has(word) && !/^\w+=/.test(word));
  const words = first < 0 ? [] : all.slice(first);
  const starts = RUNNERS.has(basename(words[0] ?? "")) ? words.slice(0, 50) : words.slice(0, 1);
  return starts.some((word, at) => basename(word) === basename(program) && hasArguments(words.slice(at + 1), wanted));
}

/** The operands must begin with the rule's, and its options may stand anywhere, with their letters in any order. */
function hasArguments(given: string[], wanted: string[]): boolean {
  const optionsOf = (words: string[]): string[] =>
    words.flatMap((word) =>
      /^-\w+$/.test(word) ? [...word.slice(1)] : word.startsWith("-") ? [word.split("=")[0] ?? ""] : [],
    );
  const operands = given.filter((word, at) => !word.startsWith("-") && !WITH_VALUE.has(given[at - 1] ?? ""));
  const plain = given.filter((word) => !word.startsWith("-"));
  const options = new Set(optionsOf(given));
  const needed = wanted.filter((word) => !word.startsWith("-"));
  return (
    [operands, plain].some((words) => needed.every((word, at) => words[at] === word)) &&
    optionsOf(wanted).every((option) => options.has(option))
  );
}
