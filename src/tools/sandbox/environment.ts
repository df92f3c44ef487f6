import { join } from "node:path";
import type { Environment } from "../../config/places.ts";
import { LOGIN_VARIABLES } from "../../protocol/login.ts";
import { isSecretSetting } from "./credentials.ts";

const LEADS_OUT =
  /^(DOCKER_HOST|GPG_AGENT_INFO|SSH_ASKPASS|(HTTPS?|ALL|NO)_PROXY|npm_config_(https?_|no)?proxy|GPTME_SERVER_\w+|GIT_CONFIG_(PARAMETERS|VALUE_\d+))$/i;

/** Each package manager's setting, and its folder in the sandbox's cache. */
const CACHES = {
  XDG_CACHE_HOME: "",
  npm_config_cache: "npm",
  npm_config_devdir: "node-gyp",
  YARN_CACHE_FOLDER: "yarn",
  YARN_GLOBAL_FOLDER: "yarn-global",
  BUN_INSTALL_CACHE_DIR: "bun",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
};

const GIT_SETTINGS = [
  // The signing key is hidden, so a signed commit could only fail.
  ["commit.gpgsign", "false"],
  // These steps of `git gc` would fail on the user's other worktrees, which are read-only and may be out of sight.
  ...["reflogExpire", "reflogExpireUnreachable", "worktreePruneExpire"].map((name) => [`gc.${name}`, "never"]),
];

/** `keyNames` are the variables that the config names as holding keys. */
export function withoutKeys(env: Environment, keyNames: string[]): Environment {
  const isKept = (name: string, value = ""): boolean =>
    ![...LOGIN_VARIABLES, ...keyNames].includes(name) && !LEADS_OUT.test(name) && !isSecretSetting(name, value);
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => isKept(name, value)));
}

export function sandboxVariables(cache: string, temporary: string, proxyPort: number): Environment {
  const proxy = `http://127.0.0.1:${proxyPort}`;
  const network = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: "localhost,127.0.0.1,::1" };
  return {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)])),
    ...network,
    ...Object.fromEntries(Object.entries(network).map(([name, value]) => [name.toLowerCase(), value])),
    NODE_USE_ENV_PROXY: "1",
    TMPDIR: temporary,
    GIT_CONFIG_COUNT: `${GIT_SETTINGS.length}`,
    ...Object.fromEntries(
      GIT_SETTINGS.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
    SEGUE_SANDBOX: "1",
  };
}
