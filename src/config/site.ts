import type { Environment, Places } from "./places.ts";

/** Where a process of Segue's runs. */
export interface Site {
  places: Places;
  env: Environment;
  cwd: string;
  /** The folder of the built programs. */
  programs: string;
}
