import { spawnSync } from "node:child_process";
import type { Environment } from "../config/places.ts";
import { loginVariablesOf, underLogin } from "../protocol/login.ts";

const MARK = "@segue-environment@";
const PATIENCE_MS = 5000;

/**
 * The environment that the user has in a terminal here. Keys and much of `PATH` are set in files that a login without a
 * terminal never reads. A shell that fails or hangs leaves the environment as it is.
 */
export function loginEnvironment(env: Environment): Environment {
  if (!env.SHELL) return env;
  const { stdout } = spawnSync(env.SHELL, ["-ilc", `printf ${MARK}; env -0`], {
    env,
    stdio: ["ignore", "pipe", "ignore"],
    encoding: "utf8",
    timeout: PATIENCE_MS,
    killSignal: "SIGKILL",
  });
  const listing = stdout?.split(MARK, 2)[1];
  if (!listing) return env;
  const pairs = listing.split("\0").flatMap((entry) => {
    const [, name, value] = /^(\w+)=(.*)$/s.exec(entry) ?? [];
    return name ? [[name, value]] : [];
  });
  const theirs: Environment = Object.fromEntries(pairs);
  return underLogin({ ...env, ...theirs }, { since: 0, variables: loginVariablesOf({ ...theirs, ...env }) });
}
