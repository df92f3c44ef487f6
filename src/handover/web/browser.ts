import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { isLoopback } from "../../client/server-record.ts";
import type { Environment } from "../../config/places.ts";

/** An opener that fails does so at once. One that still runs is the browser itself. */
const FAILS_WITHIN_MS = 1500;

export function isOverSsh(env: Environment): boolean {
  return Boolean(env.SSH_CONNECTION || env.SSH_CLIENT || env.SSH_TTY);
}

/** Resolves with whether a browser seems to have opened. */
export function openBrowser(link: string, env: Environment): Promise<boolean> {
  const script = openerScript(env);
  if (!script) return Promise.resolve(false);
  // The link is an argument, and never part of the script.
  const opener = spawn("/bin/sh", ["-c", script, "sh", link], { env, detached: true, stdio: "ignore" });
  opener.unref();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, FAILS_WITHIN_MS, true);
    const ended = (code: unknown): void => {
      clearTimeout(timer);
      resolve(code === 0);
    };
    opener.on("error", ended).on("exit", ended);
  });
}

/** The command that brings a loopback server to the machine that the user sits at; `null` for any other server. */
export function tunnelCommand(server: string, env: Environment): string | null {
  const url = new URL(server);
  if (!isLoopback(url.hostname) || !url.port) return null;
  const [, , address = hostname(), sshPort = "22"] = env.SSH_CONNECTION?.split(" ") ?? [];
  const destination = `${sshPort === "22" ? "" : `-p ${sshPort} `}${env.USER ? `${env.USER}@` : ""}${address}`;
  return `ssh -L ${url.port}:${url.hostname}:${url.port} ${destination}`;
}

/** `$BROWSER` is a path, or commands to try, parted by colons, in which `%s` stands for the link. */
function openerScript(env: Environment): string | null {
  const chosen = env.BROWSER?.trim();
  if (chosen && existsSync(chosen)) return 'exec "$BROWSER" "$1"';
  if (chosen) {
    const withLink = (command: string): string =>
      command.includes("%s") ? command.replace(/'%s'|"%s"|%s/g, () => '"$1"') : `${command} "$1"`;
    return chosen.split(":").filter(Boolean).map(withLink).join(" || ");
  }
  if (isOverSsh(env)) return null;
  if (process.platform === "darwin") return 'exec open "$1"';
  if (env.WSL_DISTRO_NAME) return 'wslview "$1" || xdg-open "$1"';
  return env.DISPLAY || env.WAYLAND_DISPLAY ? 'exec xdg-open "$1"' : null;
}
