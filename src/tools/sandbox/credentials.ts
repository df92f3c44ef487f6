import { existsSync, readdirSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { canonical } from "../../config/paths.ts";
import type { Environment } from "../../config/places.ts";
import { readBounded } from "../../config/read.ts";
import type { Area } from "./area.ts";

const names = (list: string): string[] => list.trim().split(/\s*,\s*/);

/** From the home folder. */
const CREDENTIALS = names(`
  .ssh, .gnupg, .password-store, .1password, .config/op, .config/sops, .local/share/keyrings, .pki, .netrc,
  .git-credentials, .git-credential-cache, .config/git/credentials, .config/gh, .config/hub, .config/glab-cli,
  .aws, .azure, .config/gcloud, .boto, .s3cfg, .oci, .kube, .config/doctl, .config/rclone, .fly, .config/.wrangler,
  .vault-token, .terraformrc, .terraform.d/credentials.tfrc.json, .pulumi/credentials.json, .pgpass, .my.cnf,
  .docker, .config/containers/auth.json, .config/helm, .pypirc, .config/pypoetry/auth.toml, .cargo/credentials,
  .cargo/credentials.toml, .gem/credentials, .m2/settings.xml, .m2/settings-security.xml, .composer/auth.json,
  .config/composer/auth.json, .nuget/NuGet, .cache/huggingface/token, .cache/huggingface/stored_tokens, .env,
  .claude/.credentials.json, .claude/projects, .codex, .gemini, .pi, .local/share/opencode, .config/github-copilot,
  .mozilla, .thunderbird, .config/google-chrome, .config/chromium, .config/BraveSoftware, .config/microsoft-edge,
  Library/Keychains, Library/Cookies, Library/Application Support/Google/Chrome, Library/Application Support/Firefox`);
const REWRITTEN_OFTEN = names(`
  .claude.json, .Xauthority, .bash_history, .zsh_history, .python_history, .psql_history, .local/share/fish/fish_history`);
/** Tools need these for their registries and the like, so only the keys in them are taken out. */
const MIXED = names(`
  .npmrc, .yarnrc, .yarnrc.yml, .bunfig.toml, .config/pip/pip.conf, .pip/pip.conf, .config/uv/uv.toml, .condarc,
  .cargo/config.toml, .gradle/gradle.properties, .bundle/config, .gitconfig, .config/git/config, .bashrc,
  .bash_profile, .profile, .zshrc, .zshenv, .zprofile, .config/fish/config.fish`);
const NAMED_BY = names(`
  GOOGLE_APPLICATION_CREDENTIALS, CLOUDSDK_CONFIG, AWS_SHARED_CREDENTIALS_FILE, AWS_WEB_IDENTITY_TOKEN_FILE,
  AZURE_CONFIG_DIR, KUBECONFIG, DOCKER_CONFIG, GH_CONFIG_DIR, GNUPGHOME, NETRC`);
/** Root owns these, and so could read them with no privilege at all. */
const ROOTS = names(`
  /etc/shadow, /etc/shadow-, /etc/gshadow, /etc/gshadow-, /etc/ssl/private, /etc/ssh/ssh_host_rsa_key,
  /etc/ssh/ssh_host_ecdsa_key, /etc/ssh/ssh_host_ed25519_key`);

const SECRET_NAME =
  /(api_?key|token|secret|passw(or)?d|passphrase|credential)s?(?![a-z])|(^|[^a-z])(keys?|auth|authorization|pass|pat|dsn|cookie|session|npmAuthIdent|extraheader)(?![a-z])/i;
const SECRET_VALUE =
  /\b(sk-[\w-]{16}|gh[pousr]_\w{20}|github_pat_|glpat-|xox[a-z]-|AKIA[A-Z\d]{16}|AIza[\w-]{30}|hf_\w{20})|PRIVATE KEY--/;
const LOGIN_IN_URL = /(?<=:\/\/)(?!git@)[^\s/@]{1,500}@/g;
const LARGEST_MIXED = 1024 * 1024;
const WHY = "it holds credentials";

export function isSecretSetting(name: string, value: string): boolean {
  return SECRET_NAME.test(name) || SECRET_VALUE.test(value) || value.search(LOGIN_IN_URL) >= 0;
}

export function credentialAreas(home: string, env: Environment): Area[] {
  const inHome = namesIn(home);
  // This runs before each call, and most of these are not there.
  const present = (list: string[]): string[] =>
    list.filter((name) => inHome?.has(name.split("/")[0] ?? "") ?? true).map((name) => `${home}/${name}`);
  const hidden = (path: string, more?: Partial<Area>): Area[] =>
    existsSync(path) ? [{ path: canonical(path), access: "none", why: WHY, standIn: "", ...more }] : [];
  const named = NAMED_BY.flatMap((name) => env[name]?.split(":") ?? []).filter(isAbsolute);
  const inCargo = env.CARGO_HOME
    ? ["credentials", "credentials.toml"].map((name) => join(`${env.CARGO_HOME}`, name))
    : [];
  return [
    ...[...present(CREDENTIALS), ...named, ...inCargo, ...(process.geteuid?.() === 0 ? ROOTS : [])].flatMap((path) =>
      hidden(path),
    ),
    ...present(REWRITTEN_OFTEN).flatMap((path) => hidden(path, { volatile: true })),
    ...present(MIXED).flatMap((path) => {
      const standIn = withoutKeys(path);
      return standIn === null ? [] : hidden(path, { standIn });
    }),
  ];
}

/** `null` if the folder cannot be listed. Its files may still be open to one who knows their names. */
function namesIn(folder: string): Set<string> | null {
  try {
    return new Set(readdirSync(folder));
  } catch {
    return null;
  }
}

/** `null` if the file has none. */
function withoutKeys(file: string): string | null {
  if (!existsSync(file)) return null;
  try {
    const text = readBounded(file, LARGEST_MIXED).toString();
    const setsSecret = (line: string): boolean =>
      SECRET_VALUE.test(line) ||
      SECRET_NAME.test(/^[^=]{0,300}=|^[^:]{0,300}: |^\s*set( -\w+)+ \w+/.exec(line)?.[0] ?? "");
    const lines = text.split("\n").filter((line) => !setsSecret(line));
    const cleaned = lines.join("\n").replace(LOGIN_IN_URL, "");
    return cleaned === text ? null : cleaned;
  } catch {
    return "";
  }
}

/**
 * The sockets that programs outside listen on, wherever those are. A read-only mount does not stop a connection.
 * On macOS the profile forbids them all.
 */
export function socketPaths(env: Environment): string[] {
  const table = existsSync("/proc/net/unix") ? readBounded("/proc/net/unix").toString() : "";
  const listed = [...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = ""]) => path);
  const named = [env.SSH_AUTH_SOCK, env.DOCKER_HOST?.replace(/^unix:\/\//, "")].flatMap((path) => path ?? []);
  return [...new Set([...listed, ...named])].filter(isAbsolute);
}
