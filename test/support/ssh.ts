import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";

const find = (name) =>
  [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"].map((folder) => join(folder, name)).find(existsSync);
const [ssh, sshd, keygen] = ["ssh", "sshd", "ssh-keygen"].map(find);

/** Why real logins cannot be made here, if they cannot. */
export const sshObstacle =
  !ssh || !sshd || !keygen
    ? "This needs OpenSSH's client and server."
    : process.getuid() === 0 && process.platform === "linux" && !existsSync("/run/sshd")
      ? "Run as root, sshd needs the folder /run/sshd."
      : null;

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const pidsIn = (file) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(Number) : []);

/**
 * Has `ssh box` on the `near` side be a real login to the `far` side, with keys of their own and no port: ssh starts
 * sshd as its proxy. `locked` refuses the key, and every other name is unreachable. Each side has `root`, `home`, `env`
 * and `write`. Far keys are in `~/.profile`, which a login without a terminal does not read.
 */
export function joinBySsh(near, far, linkProgram) {
  const folder = join(near.root, "ssh");
  const file = (name) => join(folder, name);
  const script = (path, text) => chmodSync(near.write(path, `#!/bin/sh\n${text}\n`), 0o755);
  const farBin = join(far.root, "bin");

  script(file("bin/ssh"), `echo $$ >> ${file("ssh.pids")}\nexec ${ssh} -F ${file("config")} "$@"`);
  for (const name of ["host", "user", "stranger"])
    execFileSync(keygen, ["-q", "-t", "ed25519", "-N", "", "-f", file(name)]);
  const link = (command) => script(join(farBin, "segue-link"), `echo $$ >> ${file("link.pids")}\n${command}`);
  link(`exec ${process.execPath} ${linkProgram}`);

  const farPath = `${farBin}${delimiter}${far.env.PATH}`;
  const profile = (env = {}) => {
    const all = Object.entries({ ...far.env, PATH: farPath, ...env });
    far.write(join(far.home, ".profile"), all.map(([name, value]) => `export ${name}=${quoted(value)}\n`).join(""));
  };
  profile();
  const login = `HOME=${far.home} SHELL=/bin/sh PATH=${quoted(farPath)}`;
  script(file("login"), `cd ${far.home}\necho Welcome\nexec env -i ${login} sh -c "$SSH_ORIGINAL_COMMAND"`);
  const lines = (...all) => `${all.join("\n")}\n`;
  near.write(
    file("sshd_config"),
    lines(
      `HostKey ${file("host")}`,
      `AuthorizedKeysFile ${file("user.pub")}`,
      `ForceCommand ${file("login")}`,
      `SetEnv HOME=${far.home}`,
      ...[
        "StrictModes no",
        "UsePAM no",
        "PermitUserRC no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
      ],
    ),
  );
  near.write(file("known_hosts"), `box,locked ${readFileSync(file("host.pub"), "utf8")}`);
  near.write(
    file("config"),
    lines(
      ...["Host box", `IdentityFile ${file("user")}`, "Host locked", `IdentityFile ${file("stranger")}`],
      ...["Host box locked", `ProxyCommand ${sshd} -i -f ${file("sshd_config")}`],
      ...["Host *", "ProxyCommand false", "IdentitiesOnly yes", "IdentityAgent none", "GlobalKnownHostsFile /dev/null"],
      `UserKnownHostsFile ${file("known_hosts")}`,
      // The default exchange of OpenSSH 9 makes a login take nine times the work.
      "KexAlgorithms curve25519-sha256",
    ),
  );
  near.env.PATH = `${file("bin")}${delimiter}${near.env.PATH}`;

  return {
    /** Every ssh and every far link that has been started, oldest first. */
    clients: () => pidsIn(file("ssh.pids")),
    links: () => pidsIn(file("link.pids")),
    /** Writes the far profile again, with these variables changed. */
    profile,
    /** Puts a shell command in the far `segue-link`'s place. */
    link,
    uninstall: () => rmSync(join(farBin, "segue-link")),
  };
}
