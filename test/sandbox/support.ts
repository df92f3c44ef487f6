import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeEach, onTestFinished } from "vitest";
import { needs } from "../support/needs.ts";
import { dist } from "../support/sandbox.ts";
import { createWorld, shellCall } from "../support/world.ts";

const NOBODY = 65534;

/** Call at the top of a file. Its tests are skipped without these programs, and on Linux fail in CI. */
export function needsSandbox() {
  beforeEach(({ skip }) => {
    if (process.platform !== "linux") skip("This test needs Linux.");
    needs(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"], "git", "curl", "ps");
  });
}

/** An address on loopback that is not in the sandbox's NO_PROXY. */
export const PROXIED = { port: 0, host: "127.0.0.2" };

/** Only root can be both. */
export const USERS = process.getuid() === 0 ? ["root", "an ordinary user"] : ["an ordinary user"];

export const call = (name, input) => ({ calls: [{ name, input }] });

/** A world whose workspace is a repository with one commit. */
export async function createProject(env = {}) {
  const { model, sandbox } = await createWorld(env);
  const git = (...args) =>
    execFileSync("git", ["-c", "safe.directory=*", ...args], {
      cwd: sandbox.workspace,
      env: sandbox.env,
      encoding: "utf8",
    });
  sandbox.write("../home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
  sandbox.write("a.txt", "one\n");
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "first");
  const path = (name) => (name.startsWith("/") ? name : join(sandbox.workspace, name));

  /** Runs a script whose model makes these calls, a string being a command. Resolves with each result's text. */
  async function run(steps, { user = USERS[0], args = ["--approvals", "sandbox"], cwd = sandbox.workspace } = {}) {
    model.reply(...steps.map((step) => (typeof step === "string" ? shellCall(step) : step)), "Done.");
    const as = process.getuid() === 0 && user !== "root" ? becomeNobody(sandbox) : { programs: dist };
    const before = existsSync(sandbox.folder("c")) ? sandbox.log("c").length : 0;
    const line = [join(as.programs, "segue.cjs"), "-n", "--name", "c", ...args, "go"];
    const child = spawn(process.execPath, line, {
      cwd,
      env: sandbox.env,
      stdio: ["ignore", "ignore", "pipe"],
      ...as.ids,
    });
    sandbox.own(child.pid);
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
    const log = existsSync(sandbox.folder("c")) ? sandbox.log("c").slice(before) : [];
    return Object.assign(
      log
        .filter(({ metadata }) => metadata?.segue?.result)
        .map(({ content }) => content.replace(/^Ran command: .*\n/, "")),
      { code, stderr },
    );
  }
  return {
    model,
    sandbox,
    git,
    run,
    path,
    exists: (name) => existsSync(path(name)),
    read: (name) => readFileSync(path(name), "utf8"),
  };
}

function becomeNobody({ root, places }) {
  const programs = join(root, "programs");
  cpSync(dist, programs, { recursive: true, filter: (path) => basename(path) !== "web" });
  execFileSync("chown", ["-Rh", `${NOBODY}:${NOBODY}`, root]);
  onTestFinished(() => rmSync(`/tmp/segue-${NOBODY}/${basename(places.runtime)}`, { recursive: true, force: true }));
  return { programs, ids: { uid: NOBODY, gid: NOBODY } };
}

/** A web server of the test's own, on a port or a socket. `seen` holds the paths that it was asked for. */
export async function serve(where = { port: 0, host: "127.0.0.1" }, answer = (response) => response.end("served")) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    answer(response, request);
  });
  await once(server.listen(where), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const host = `${where.host}:${server.address().port}`;
  return { server, seen, host, url: `http://${host}` };
}

/** Loopback addresses are the sandbox's own unless a client is told to use the proxy for them. */
export const fetchThroughProxy = (url, more = "") => `curl -sS --noproxy '' ${more} ${url}`;
