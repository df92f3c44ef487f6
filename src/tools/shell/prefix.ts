import { basename } from "node:path";
import type { PlainCommand } from "./plain.ts";

const set = (names: string): Set<string> => new Set(names.split(" "));

/** These run their arguments or change the shell, so a grant for one would be a grant for anything. */
const NEVER = set(
  ". alias awk builtin busybox cd chroot command coproc declare doas enable env eval exec export find flock gawk " +
    "hash ionice let local mapfile nice nohup parallel popd printf pushd read readarray readonly script sed set " +
    "setsid shopt source ssh stdbuf strace su sudo test time timeout trap typeset unset wait watch xargs [",
);

/** What these do is told by the words that follow: a subcommand, a script or a package. */
const DISPATCHERS = set(
  "apt apt-get aws bash brew bun bundle bunx cargo composer conda dash deno docker dotnet fish gcloud gh git go " +
    "helm java ksh kubectl node npm npx perl php pip pipx pnpm podman poetry python ruby sh systemctl terraform " +
    "uv uvx yarn zsh",
);

/** After these, one more word says what runs. */
const LEADING_ON = set("run exec x dlx compose -m");

/** What "always" would grant for a command, such as `mkdir`, `git commit` or `npm run build`. */
export function prefixOf({ words }: PlainCommand): string | null {
  const program = basename(words[0] ?? "").replace(/^(python|pip)[\d.]+$/, "$1");
  if (NEVER.has(program)) return null;
  let length = 1;
  if (DISPATCHERS.has(program)) {
    length = 2;
    while (LEADING_ON.has(words[length - 1] ?? "")) length++;
    const last = words[length - 1];
    if (last === undefined || (last.startsWith("-") && last !== "--test")) return null;
    // As in `uv run python` or `npx node`.
    if (length > 2 || program.endsWith("x")) if (NEVER.has(last) || DISPATCHERS.has(last)) return null;
  }
  const prefix = words.slice(0, length);
  return prefix.every((word) => /^[\p{L}\p{N}_@%+:,./-]+$/u.test(word)) ? prefix.join(" ") : null;
}

export function hasPrefix({ words }: PlainCommand, prefix: string): boolean {
  return prefix.split(" ").every((word, at) => word === words[at]);
}
