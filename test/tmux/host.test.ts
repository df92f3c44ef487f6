import { describe, expect, test } from "vitest";
import { createWork, needsGit } from "../rewind/support.ts";
import { isAlive } from "../support/sandbox.ts";
import { attach, command, converse, nextApproval } from "../support/view.ts";
import { createWorld } from "../support/world.ts";
import { atOnce, needsTmux, tmuxCall } from "./support.ts";

const size = { columns: 50, rows: 10 };

async function take(view, argument = "") {
  const { terminal } = (await view.submit(`/terminal ${argument}`)).action;
  const watch = (more) => view.request("terminal/watch", { terminal: terminal.id, back: 0, size, ...more });
  return { ...terminal, watch, type: (keys) => view.request("terminal/type", { terminal: terminal.id, keys, size }) };
}

test("with no tmux the tool is not offered and /terminal says what to install; a script is told why it has none", async () => {
  const { model, sandbox } = await createWorld({ PATH: "/nowhere" });
  const view = await attach(sandbox, "c");
  await converse(view, "go");
  const offered = model.requests[0].body.tools.map((tool) => tool.function.name);
  expect([offered.includes("todo"), offered.includes("tmux")]).toEqual([true, false]);
  await expect(view.submit("/terminal")).rejects.toThrow(/needs tmux.*apt install tmux/);
  const { code, stderr } = await sandbox.run("segue", ["-n", "--name", "c", "/terminal"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("/terminal needs a keyboard, and a script has none")]);
});

describe("with tmux", () => {
  needsTmux();
  needsGit();

  test("a rewind takes back what the agent did in a terminal, and leaves what the user did there during the same call", async () => {
    const { model, view, read, exists } = await createWork({ "a.txt": "one\n" }, { settings: { approvalMode: "ask" } });
    model.reply(tmuxCall("new-session echo two > a.txt\nwait 1 600 600"), "Done.");
    const turn = converse(view, "go");
    const approval = await nextApproval(view);
    expect([approval.question, view.state.jobs]).toEqual(["Do this in a terminal?", 0]);
    await view.request("approval/answer", { id: approval.id, answer: { kind: "yes" } });
    await expect.poll(() => read("a.txt")).toBe("two\n");

    const terminal = await take(view);
    expect(terminal).toMatchObject({ name: "gptme_1", about: "the agent can read it" });
    await terminal.type("echo mine > b.txt; exit\r");
    await turn;
    await command(view, "/rewind 1 --files --yes");
    expect([read("a.txt"), exists("b.txt")]).toEqual(["one\n", true]);
    await expect(terminal.type("x")).rejects.toThrow("has ended");
  });

  test("terminals are jobs, the user's outlast a change of workspace, and all end with a killed host", async () => {
    const { view, sandbox, turn, read } = await createWork({ "sub/a": "" });
    const pidsIn = async (name) => {
      await expect.poll(() => read(name)).toMatch(/\n$/);
      return read(name).trim().split(" ").map(Number);
    };
    await converse(view, "!read -s password </dev/tty");
    expect(sandbox.log("c").at(-1).content).toContain("Run it in `/terminal new`.");
    await expect(view.submit("/terminal 7")).rejects.toThrow("There is no terminal 7. /terminal new starts a shell.");
    const own = await take(view);
    expect(own).toMatchObject({ name: "user_1", about: "your own shell" });
    await own.type("seq 30; echo $$ $PPID > own\r");
    const users = await pidsIn("own");
    await expect.poll(async () => (await own.watch()).rows.join()).toContain("30");
    const top = await own.watch({ back: 1000 });
    expect([top.rows.length, top.rows.join(), top.cursor]).toEqual([10, expect.stringContaining("seq 30"), null]);

    await turn("go", tmuxCall(atOnce("new-session echo $$ > first")));
    const first = await pidsIn("first");
    expect(await command(view, "/jobs")).toMatch(/^gptme_1 .* echo.*\nuser_1 .* bash$/);
    expect([(await take(view)).name, (await take(view, "USER_1")).id]).toEqual(["gptme_1", own.id]);
    await take(view, "new");
    expect([view.state.jobs, await command(view, "/jobs kill user_2")]).toEqual([3, "Ended 1 job."]);
    await command(view, "/workspace sub");
    await expect.poll(() => [first.filter(isAlive), view.state.jobs]).toEqual([[], 1]);

    const hardy = `'(trap "" HUP TERM; sleep 600 & echo $! $$ $PPID > pids)'`;
    await turn("go", tmuxCall(atOnce(`new-session ${hardy}`)));
    const all = [...users, ...(await pidsIn("sub/pids"))];
    expect(all.filter(isAlive)).toHaveLength(5);
    const host = sandbox.hostPid("c");
    view.close();
    process.kill(host, "SIGKILL");
    await expect.poll(() => all.filter(isAlive)).toEqual([]);
  });
});
