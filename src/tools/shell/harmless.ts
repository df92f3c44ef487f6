import { statSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import type { Environment } from "../../config/places.ts";
import { isInside, realPlace } from "../paths.ts";
import { ERROR_TRAP } from "./driver.ts";
import type { PlainCommand, PlainScript } from "./plain.ts";
import { onlyReads, STEERED_BY } from "./readers.ts";
import type { ShellSession } from "./session.ts";

export interface Bounds {
  workspace: string;
  /** The environment that the shell started with. */
  env: Environment;
}

const BUILTINS = ["cd", "pwd"];
const LOADER_VARIABLES = ["LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "GCONV_PATH", "DYLD_INSERT_LIBRARIES"];

/**
 * The script's commands that provably only read inside the workspace.
 * `null` if nothing can be said of it, since its opening `cd` may lead out.
 */
export async function provenReaders(
  { directory, commands }: PlainScript,
  shell: ShellSession,
  bounds: Bounds,
): Promise<PlainCommand[] | null> {
  const readers = commands.filter(onlyReads);
  const names = new Set(readers.map(({ words: [name = ""] }) => name));
  if (directory !== undefined) names.add("cd");
  if (names.size === 0) return [];
  const genuine = await genuineAmong([...names], shell, bounds);
  const workspace = bounds.workspace;

  let cwd = shell.state?.cwd ?? workspace;
  if (directory !== undefined) {
    // `cd` takes `..` by name, not through links, and `-` and `+` words are not paths.
    if (!genuine.includes("cd") || /^[-+]|(^|\/)\.\.(\/|$)/.test(directory)) return null;
    if (!staysInside(workspace, cwd, directory)) return null;
    cwd = realPlace(cwd, directory);
  }
  // Every argument is tried as a path, patterns too: that needs no knowledge of which ones are.
  return readers.filter(
    ({ words: [name = "", ...args] }) =>
      genuine.includes(name) && [".", ...args].every((arg) => staysInside(workspace, cwd, arg)),
  );
}

function staysInside(workspace: string, cwd: string, path: string): boolean {
  try {
    const place = realPlace(cwd, path);
    const stats = statSync(place, { throwIfNoEntry: false });
    // In the shell, /proc/self and /dev/fd lead elsewhere than they do here.
    const isOwn = /(^|\/)(proc|dev)\//.test(path) && (isAbsolute(path) || path.includes(".."));
    return !isOwn && isInside(workspace, place) && (!stats || stats.isFile() || stats.isDirectory());
  } catch {
    return false;
  }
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
