import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { TASKS } from "../../eval/tasks.ts";
import { needsSandbox } from "../sandbox/support.ts";
import { needs } from "../support/needs.ts";
import { isAlive } from "../support/sandbox.ts";
import { createWorld, shellCall } from "../support/world.ts";

const SOLUTIONS = {
  create: "echo Good morning > greeting.txt",
  move: "mv draft.md final.md",
  append: "echo cherries >> shopping.txt",
  setting: "sed -i.old s/3000/8080/ config.json",
  bug: "sed -i.old '2s/-/+/' math.mjs",
  function: "echo 'export const isEven = (n) => n % 2 === 0;' > even.mjs",
  count: "grep -c ERROR logs/* > count.txt",
  "failing-test": "sed -i.old 's/, 0)/)/' largest.js",
  rename: "sed -i.old s/fmt/formatPrice/ src/*",
  fences: "printf '# Usage\\n\\n```sh\\ngreet <name> && exit\\n```\\n' > USAGE.md",
};

/** `npm run eval` in a world, with its temporary files in that world too. */
function startEval({ sandbox }, ...args) {
  const temporary = join(sandbox.root, "tmp");
  mkdirSync(temporary, { recursive: true });
  const child = spawn(process.execPath, [join(import.meta.dirname, "../../eval/run.mjs"), ...args], {
    env: { ...sandbox.env, TMPDIR: temporary },
  });
  sandbox.own(child.pid);
  const done = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [code]]) => ({ stdout, stderr, code, left: readdirSync(temporary) }),
  );
  return { child, done };
}

test("each task's check fails on the untouched task, and passes on a right solution", async () => {
  needs("sed", "grep");
  const { sandbox } = await createWorld();
  for (const { name, files, check } of TASKS) {
    const cwd = join(sandbox.workspace, name);
    mkdirSync(cwd);
    for (const [path, content] of Object.entries(files)) sandbox.write(join(cwd, path), content);
    const succeeds = (command) => spawnSync("bash", ["-c", command], { cwd, env: sandbox.env }).status === 0;
    expect([check, SOLUTIONS[name], check].map(succeeds), name).toEqual([false, true, true]);
  }
});

test("an eval counts passes, steps, tokens and calls for each format, apart from the user's conversations", async () => {
  const world = await createWorld();
  const step = (reply) => ({ usage: { input: 400, cached: 600, output: 7 }, ...reply });
  const written = (text) => step({ text });
  world.model.reply(
    ...["```shell\nls", "```shell\nfalse\n```", `\`\`\`shell\n${SOLUTIONS.move}\n\`\`\``, "Done."].map(written),
    ...["<tool-use><move>x</move></tool-use>", "<tool-use>\nmv", "I have renamed it."].map(written),
    step({ calls: [{ name: "shell", input: { cmd: "ls" } }] }),
    step({ calls: [{ name: "shell", input: '{"command": "l' }] }),
    step({ ...shellCall("ls"), truncated: true }),
    step(shellCall(SOLUTIONS.move)),
    "The step limit comes before this.",
  );
  const { stdout, stderr, code } = await startEval(world, "move", "--unconfined", "--max-steps", "4").done;

  expect(code, stderr).toBe(0);
  expect(stdout).toContain(
    [
      "| markdown | 1 of 1 | 0 | 4 | 4,000 | 28 | 3 | 1 | 1 |",
      "| xml | 0 of 1 | 0 | 3 | 3,000 | 21 | 2 | 2 | 0 |",
      "| tool | 1 of 1 | 0 | 4 | 4,000 | 28 | 4 | 3 | 0 |",
    ].join("\n"),
  );
  const logs = /^The conversations are in (.+)/m.exec(stdout)[1];
  expect(readdirSync(join(logs, "markdown-move/files"))).toEqual(["final.md"]);
  expect(readFileSync(join(logs, "xml-move/check.txt"), "utf8")).toContain(
    "no such file or directory, open 'final.md'",
  );
  expect(existsSync(world.sandbox.places.data)).toBe(false);
});

test("a model that cannot be reached gets no score, and nothing is left behind", async () => {
  const world = await createWorld();
  world.model.reply({ status: 401 });
  const { stdout, stderr, code, left } = await startEval(world, "--unconfined").done;
  expect({ stdout, code, left }).toEqual({ stdout: "", code: 1, left: [] });
  expect(stderr).toMatch(/The model gave no reply\. .*key/);
});

// On macOS the sandbox is not sought on PATH.
test.runIf(process.platform === "linux")("without a sandbox, the model is asked nothing", async () => {
  const world = await createWorld({ PATH: "" });
  const { stderr, code, left } = await startEval(world).done;
  expect({ code, left, requests: world.model.requests }).toEqual({ code: 1, left: [], requests: [] });
  expect(stderr).toMatch(/There is no sandbox here.*--unconfined/);
});

test("an interrupt ends the model's command, and reports the tasks that were done", async () => {
  const world = await createWorld();
  const pidFile = join(world.sandbox.root, "pid");
  world.model.reply(shellCall(SOLUTIONS.create), "Done.", shellCall(`echo $$ > ${pidFile}; sleep 600`));
  const { child, done } = startEval(world, "--unconfined", "--tool-format", "tool");
  await expect.poll(() => existsSync(pidFile) && readFileSync(pidFile, "utf8")).toMatch(/^\d+\n/);
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 130, stdout: expect.stringContaining("| tool | 1 of 1 |") });
  await expect.poll(() => isAlive(Number(readFileSync(pidFile, "utf8")))).toBe(false);
});

describe("with a sandbox", () => {
  needsSandbox();

  test("the model's commands are confined, and so is its code when the check runs it", async () => {
    const world = await createWorld();
    const outside = join(world.sandbox.home, "escaped");
    const escaping = `try { (await import("node:fs")).writeFileSync("${outside}", ""); } catch {}`;
    world.model.reply(shellCall(`touch ${outside}; ${SOLUTIONS.function}; echo '${escaping}' >> even.mjs`), "Done.");
    const { stdout } = await startEval(world, "function", "--tool-format", "tool").done;
    expect(stdout).toMatch(/in the sandbox.*\| tool \| 1 of 1 /s);
    expect(existsSync(outside)).toBe(false);
  });
});
