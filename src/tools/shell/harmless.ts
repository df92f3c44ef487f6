import { dirname, isAbsolute } from "node:path";
import type { Environment } from "../../config/places.ts";
import { isSecretName } from "../../config/secrets.ts";
import { newId } from "../../protocol/id.ts";
import { isInside, realPlace } from "../paths.ts";
import { ERROR_TRAP } from "./driver.ts";
import type { PlainCommand, PlainScript } from "./plain.ts";
import { READERS } from "./readers.ts";
import type { ShellSession } from "./session.ts";
import { type Finding, listing, placeInside, type Spot, worstOf } from "./spot.ts";

export interface Bounds {
  workspace: string;
  /** The environment that the shell started with. */
  env: Environment;
}

const BUILTINS = ["cd", "echo", "pwd"];
const LOADER_VARIABLES = ["LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "GCONV_PATH", "DYLD_INSERT_LIBRARIES"];
const MOST_MATCHES = 2000;

/** Variables that give a command more options, or other places to go. */
const STEERED_BY = new Map([
  ["cd", "CDPATH"],
  ["grep", "GREP_OPTIONS"],
  ["rg", "RIPGREP_CONFIG_PATH"],
]);

/** What can be proved of each of a script's commands. `null` if nothing, since its opening `cd` may lead out. */
export async function findingsOf(
  { directory, commands }: PlainScript,
  shell: ShellSession,
  bounds: Bounds,
): Promise<Finding[] | null> {
  const { workspace, env } = bounds;
  const names = new Set(commands.flatMap(programsFor));
  if (directory !== undefined) names.add("cd");
  const genuine = names.size > 0 ? await genuineAmong([...names], shell, bounds) : [];

  let cwd = placeInside({ workspace, cwd: shell.cwd }, directory ?? ".");
  // `cd` takes `..` by name, not through links, and `-` and `+` words are not paths.
  if (directory !== undefined && (!cwd || !genuine.includes("cd") || /^[-+]|(^|\/)\.\.(\/|$)/.test(directory))) {
    return null;
  }
  const isAway = cwd === null;
  cwd ??= shell.cwd;
  const spot: Spot = { workspace, env, cwd, lines: (script) => shell.inspect(cwd, script) };
  const findings: Finding[] = [];
  for (const command of commands) {
    const programs = programsFor(command);
    const isProvable = !isAway && programs.length > 0 && programs.every((name) => genuine.includes(name));
    findings.push(
      (isProvable ? await judge(command, { ...spot, piped: command.piped }) : null) ?? judgeByNames(command),
    );
  }
  return findings;
}

/** A reader's program, and those that judging it takes. */
function programsFor({ words: [name = ""] }: PlainCommand): string[] {
  const reader = READERS.get(name);
  return reader ? [name, ...(reader.uses ?? [])] : [];
}

async function judge(command: PlainCommand, spot: Spot): Promise<Finding | null> {
  const [name = "", ...written] = command.words;
  const args = command.exact ? written : await expanded(command, spot);
  const finding = args && (await READERS.get(name)?.judge(args, spot));
  if (!args || !finding) return null;
  const matches = args.filter((arg) => !written.includes(arg));
  return worstOf(finding, listing(spot, matches));
}

/** No grant for a reader covers a file with keys, even where the rest of the command cannot be followed. */
function judgeByNames({ words: [name = "", ...args] }: PlainCommand): Finding {
  const shows = READERS.has(name) && (name !== "git" || ["show", "diff", "log"].some((verb) => args.includes(verb)));
  return shows && args.some((arg) => isSecretName(arg.replace(/^.*:/, ""))) ? "secret" : "unproven";
}

/** The shell itself matches the globs, since earlier commands may have changed how it does. */
async function expanded({ words, globbed }: PlainCommand, spot: Spot): Promise<string[] | null> {
  const beforeGlobs = words.flatMap((word) => /^([^*?[]*\/)[^/]*[*?[]/.exec(word)?.[1] ?? []);
  if (globbed === undefined || listing(spot, beforeGlobs) !== "free") return null;
  const end = newId();
  const lines = await spot.lines(
    `builtin set -- ${globbed}; (($# <= ${MOST_MATCHES})) && for each; do builtin printf '%s${end}' "$each"; done`,
  );
  return lines?.join("\n").split(end).slice(0, -1) ?? null;
}

/** The names that still mean what they meant, whatever earlier commands did to functions, aliases, PATH and traps. */
async function genuineAmong(names: string[], shell: ShellSession, { workspace, env }: Bounds): Promise<string[]> {
  const print = (variable: string | undefined): string => `builtin printf %s "${variable ? `\${${variable}-}` : ""}"`;
  const general = ["builtin trap -p DEBUG ERR RETURN CHLD", ...LOADER_VARIABLES.map(print)];
  const each = names.map((name) => [print(STEERED_BY.get(name)), `builtin type -t ${name}`, `builtin type -p ${name}`]);
  const script = [general, ...each].map((lines) => lines.join("; ")).join("; builtin printf '\\037'; ");
  const [surroundings, ...answers] = (await shell.ask(script)).split("\x1f");
  if (surroundings?.replace(`${ERROR_TRAP}\n`, "") !== LOADER_VARIABLES.map((name) => env[name] ?? "").join(""))
    return [];

  const folders = (env.PATH ?? "").split(":").filter(isAbsolute);
  return names.filter((name, at) => {
    if (BUILTINS.includes(name)) return answers[at] === "builtin\n";
    const program = answers[at]?.match(/^file\n(.+)\n$/)?.[1];
    if (program === undefined || !folders.some((folder) => `${folder.replace(/\/$/, "")}/${name}` === program))
      return false;
    return ![dirname(program), program].some((path) => isInside(workspace, realPlace("/", path)));
  });
}
