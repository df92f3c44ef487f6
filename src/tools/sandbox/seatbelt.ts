import { dirname } from "node:path";
import { foldersDown } from "../../config/repository.ts";
import { areaOf, type Policy } from "./area.ts";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** What ordinary command-line programs need of the system: users, time zones, logs and certificate checks. */
const SERVICES = [
  ...["com.apple.system.opendirectoryd.libinfo", "com.apple.system.opendirectoryd.membership", "com.apple.logd"],
  ...[
    "com.apple.system.notification_center",
    "com.apple.bsd.dirhelper",
    "com.apple.trustd.agent",
    "com.apple.FSEvents",
  ],
];

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** The policy in the language of macOS's `sandbox-exec`, where the last rule that matches decides. */
export function profileFor({ areas }: Policy, sockets: string[]): string {
  const files = areas.flatMap(({ path, access }) => [
    `(${access === "none" ? "deny" : "allow"} file-read* (subpath ${quoted(path)}))`,
    `(${access === "write" ? "allow" : "deny"} file-write* (subpath ${quoted(path)}))`,
  ]);
  const above = (path: string): string[] => foldersDown("/", dirname(path));
  const reachable = new Set(areas.filter(({ access }) => access !== "none").flatMap(({ path }) => above(path)));
  const pinned = new Set(areas.filter(({ access }) => access !== "write").flatMap(({ path }) => above(path)));
  const writable = areas.filter(({ access }) => access === "write").map(({ path }) => `(subpath ${quoted(path)})`);
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)",
    "(allow signal process-info* (target same-sandbox))",
    `(allow mach-lookup ${SERVICES.map((name) => `(global-name ${quoted(name)})`).join(" ")})`,
    ...files,
    ...[...reachable].map((path) => `(allow file-read-metadata (literal ${quoted(path)}))`),
    ...[...pinned]
      .filter((path) => areaOf(areas, path).access === "write")
      .map((path) => `(deny file-write-unlink (literal ${quoted(path)}))`),
    '(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))',
    // Only the terminals that were made inside, as tmux's are, and never the user's.
    '(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))',
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    `(allow network-bind network-outbound ${writable.join(" ")})`,
    `(allow network-outbound ${sockets.map((path) => `(literal ${quoted(path)})`).join(" ")})`,
  ].join("\n");
}
