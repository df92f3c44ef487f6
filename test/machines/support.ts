import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished } from "vitest";
import { needs, skipFor } from "../support/needs.ts";
import { isAlive, killAll, program } from "../support/sandbox.ts";
import { joinBySsh, sshObstacle } from "../support/ssh.ts";
import { createWorld } from "../support/world.ts";

/** Call at the top of a file. Its tests are skipped without OpenSSH, git and ps, and fail in CI. */
export function needsSsh() {
  beforeEach(() => {
    if (sshObstacle) skipFor(sshObstacle);
    needs("git", "ps");
  });
}

const GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";

function machineOf({ sandbox, model }) {
  sandbox.write(join(sandbox.home, ".gitconfig"), GIT_CONFIG);
  return Object.assign(sandbox, {
    model,
    sh: (script) =>
      `${execFileSync("sh", ["-ec", script], { cwd: sandbox.workspace, env: sandbox.env, stdio: "pipe" })}`,
    read: (path) => readFileSync(join(sandbox.workspace, path), "utf8"),
    has: (path) => existsSync(join(sandbox.workspace, path)),
    /** All that git says about the checkout, and what the files hold. */
    work: () =>
      sandbox.sh(`git --no-optional-locks status --porcelain=v2 --branch -uall; git ls-files --stage; git diff
        git ls-files -o --exclude-standard -z | xargs -0r cksum`),
    owns: (id) => existsSync(sandbox.folder(id)) && !existsSync(join(sandbox.folder(id), "segue-moved.json")),
  });
}

/** Two machines, each with a model of its own. From `here`, the other is `box`. */
export async function twoMachines(world) {
  const here = machineOf(world ?? (await createWorld()));
  const box = machineOf(await createWorld());
  const ssh = joinBySsh(here, box, program("segue-link"));
  onTestFinished(async () => {
    // A far link that outlived the test would start its host again.
    await killAll([...ssh.clients(), ...ssh.links()].filter(isOurs));
    await expect.poll(() => ssh.links().filter(isOurs)).toEqual([]);
  });
  const isOurs = (pid) => isAlive(pid) && commandOf(pid).match(/segue-link/);
  return { here, box, ssh };
}

function commandOf(pid) {
  try {
    return `${execFileSync("ps", ["-ww", "-o", "args=", "-p", `${pid}`])}`;
  } catch {
    return "";
  }
}

export const TEXT = [..."123456789"].map((line) => `line ${line}\n`).join("");

/** Gives `here` a repository with work of every kind in it, and `box` a clone from before that work. */
export function workOn(here, box) {
  for (const name of ["a.txt", "b.txt", "c.txt", "gone.txt"]) here.write(name, TEXT);
  here.write(".gitignore", "*.log\n");
  here.sh("git init -q; git add .; git commit -qm first");
  box?.sh(`git clone -q ${here.workspace} .; git remote remove origin`);
  here.sh(`git switch -qc topic; echo unpushed >> a.txt; git commit -qam unpushed
    echo staged >> b.txt; git add b.txt; echo changed >> c.txt; rm gone.txt; echo new > new.txt; echo ignored > out.log`);
}
