import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../../config/places.ts";
import { findProgram } from "../../config/programs.ts";

export const NO_PYTHON = "There is no python3 on PATH, and no .venv in the workspace. Install Python 3.8 or later.";

export interface Installation {
  program: string;
  /** What activating its virtual environment would set. */
  variables: Environment;
}

/** Looks at files only, and runs nothing, since every conversation asks this when it opens. */
export function findPython(workspace: string, env: Environment): Installation | null {
  const venv = [join(workspace, ".venv"), join(workspace, "venv"), env.VIRTUAL_ENV ?? ""].find(
    (folder) => isAbsolute(folder) && existsSync(join(folder, "bin/python")),
  );
  if (venv) {
    const bin = join(venv, "bin");
    return { program: join(bin, "python"), variables: { VIRTUAL_ENV: venv, PATH: `${bin}:${env.PATH ?? "/usr/bin"}` } };
  }
  const program = findProgram("python3", workspace, env);
  return program ? { program, variables: {} } : null;
}
