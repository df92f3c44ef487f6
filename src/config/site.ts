import type { Environment, Places } from "./places.ts";

/** Where one of Segue's processes runs: the user's places, and the process's own environment and directory. */
export interface Site {
  places: Places;
  env: Environment;
  cwd: string;
  /** The folder of the built programs. */
  programs: string;
}
