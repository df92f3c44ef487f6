import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { greeting, MARKER } from "../../src/client/far/greeting.ts";
import { FollowingHosts, Machines } from "../../src/client/machines.ts";
import { browserTest, recordingBrowser } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { dist } from "../support/sandbox.ts";
import { attach, hostsOf, restartAsTurnEnds, siteOf } from "../support/view.ts";
import { promptsIn, said, shellCall } from "../support/world.ts";
import { PNG } from "../web/page.ts";
import { needsSsh, twoMachines } from "./support.ts";

needsSsh();

test("-n, -r, ls, ps and stop work on the far machine, and leave nothing on this one", async () => {
  const { here, box } = await twoMachines();
  box.model.reply(shellCall("pwd > where.txt"), "Done there.");
  const first = await here.run("segue", ["--on", "box", "-w", box.workspace, "--name", "far", "-n", "go"]);
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining("Done there.") });
  expect(box.read("where.txt")).toBe(`${box.workspace}\n`);

  const view = openTerminal(here, "segue", ["--on", "box", "-w", box.workspace, "-r"]);
  await view.waitFor("Done there.");
  expect((await here.run("segue", ["ls", "--on", "box"])).stdout).toMatch(/^far /m);
  expect((await here.run("segue", ["ps", "--on", "box"])).stdout).toMatch(/^far +idle +cli/m);
  view.enter("/detach");
  await view.waitFor('"segue ps --on box" lists it');
  expect((await here.run("segue", ["stop", "far", "--on", "box"])).stdout).toBe("Stopped far.\n");
  await expect.poll(() => box.hostPid("far")).toBeUndefined();
  expect(existsSync(here.places.logs)).toBe(false);
  expect(here.model.requests).toEqual([]);
});

test("each way in which a login fails has its own message, which names the machine", async () => {
  const { here, box } = await twoMachines();
  const failure = async (...args) => {
    const { code, stderr } = await here.run("segue", [...args, "-n", "go"]);
    expect(code).not.toBe(0);
    return stderr;
  };
  expect(await failure("--on", "nowhere")).toContain("ssh could not reach nowhere");
  expect(await failure("--on", "locked")).toContain("ssh could not log in to locked");
  expect(await failure("--on=-oProxyCommand=true")).toContain("is no machine's name");
  expect(await failure("--on", "box", "-w", "/no/such")).toContain("/no/such");
  expect(box.model.requests).toEqual([]);
});

test("a view that only waits for a far host pauses after a failed login, and one with a request does not", async () => {
  const { here, ssh } = await twoMachines();
  const hosts = new FollowingHosts(new Machines(siteOf(here)), hostsOf(here), "nowhere");
  const dial = (mode, signal) => hosts.dial({ conversation: "c", expect: "existing" }, mode, signal);
  await expect(dial("await")).rejects.toThrow("could not reach");
  const woken = new AbortController();
  const waiting = dial("await", woken.signal);
  woken.abort(new Error("woken"));
  await expect(waiting).rejects.toThrow("woken");
  await expect(dial("open")).rejects.toThrow("could not reach");
  expect(ssh.clients()).toHaveLength(2);
});

test("what was sent to a link that has crashed is not run by the far shell", async () => {
  const { here, box, ssh } = await twoMachines();
  ssh.link(`echo '${MARKER} ${JSON.stringify(greeting(box.home))}'; exit 1`);
  const { stderr } = await here.run("segue", ["--on", "box", "-w", "$(touch ran)", "-n", "go"]);
  expect(stderr).toContain("The connection to box was lost");
  expect(existsSync(join(box.home, "ran"))).toBe(false);
});

test("a terminal names the machine, sees its disk, uploads a dropped file, and outlasts a frozen and a cut link", async () => {
  const { here, box, ssh } = await twoMachines();
  box.write("only-there.txt", "far text");
  here.write("my shot.png", Buffer.from(PNG, "base64"));
  const view = openTerminal(here, "segue", ["--on", "box", "-w", box.workspace, "--name", "far"]);
  await view.waitFor("box");
  view.type(`see @only-t${keys.tab}`);
  await view.waitFor("@only-there.txt");

  const [frozen, cut] = [gate(), gate()];
  box.model.reply({ text: ["One. ", frozen, "Two. ", cut, "Three."] });
  view.enter();
  await view.waitFor("One.");
  const [first] = ssh.clients();
  process.kill(first, "SIGSTOP");
  frozen.open();
  view.enter("typed meanwhile");
  await view.waitFor(/box.*(not answer|[Rr]econnect)|(not answer|[Rr]econnect).*box/);
  await view.waitFor("Two.");

  view.type(keys.f2);
  await expect.poll(view.isAltScreen).toBe(true);
  await view.waitFor("box");
  process.kill(ssh.clients().at(-1), "SIGKILL");
  cut.open();
  await view.waitFor("Echo: typed meanwhile");
  expect(said(box.log("far")).slice(1)).toEqual([
    "assistant: One. Two. Three.",
    "user: typed meanwhile",
    "assistant: Echo: typed meanwhile",
  ]);
  expect(box.model.requests).toHaveLength(2);
  expect(JSON.stringify(box.model.requests[0])).toContain("far text");

  view.enter("/restart");
  await expect.poll(() => ssh.clients().length).toBe(4);
  await view.waitFor("Echo: typed meanwhile");

  // Both sides share a disk here, and this path alone means something else to each.
  view.enter(`${keys.paste("/proc/self/cwd/my\\ shot.png")} what is it?`);
  await view.waitFor("Uploaded");
  await expect.poll(() => JSON.stringify(box.model.requests[2] ?? "")).toContain(PNG);
});

test("a missing Segue is installed over the link once the user agrees, and so is one that is too old", async () => {
  const { here, box, ssh } = await twoMachines();
  const installed = join(box.home, ".local/share/segue");
  ssh.link(`echo '@segue-link@ {"link":0,"protocol":2,"version":"0.0.1","home":"/"}'; read line; exit 1`);
  expect((await here.run("segue", ["--on", "box", "-n", "go"])).stderr).toContain("Segue on box is too old");
  ssh.link(`echo '@segue-link@ {"link":1,"protocol":99,"version":"9.0.0","home":"/"}'; read line`);
  expect((await here.run("segue", ["--on", "box", "-n", "go"])).stderr).toContain("Segue on box is 9.0.0, too new");
  expect(existsSync(installed)).toBe(false);

  ssh.uninstall();
  const view = openTerminal(here, "segue", ["--on", "box", "-w", box.workspace, "--name", "far", "hello"]);
  await view.waitFor("Install this build there");
  view.enter("y");
  await view.waitFor("Echo: hello");
  const [build] = readdirSync(join(installed, "builds"));
  const filesOf = (folder) =>
    readdirSync(folder, { recursive: true })
      .filter((path) => path !== ".sources")
      .sort();
  expect(filesOf(join(installed, "builds", build))).toEqual(filesOf(dist));
  expect(filesOf(join(installed, "bin"))).toEqual(Object.keys(manifest.bin).sort());
  expect(box.sh(`${installed}/bin/segue --version`)).toBe((await here.run("segue", ["--version"])).stdout);
});

browserTest("/restart web opens the local browser on the far conversation", async ({ page }) => {
  const { here, box } = await twoMachines();
  const browser = recordingBrowser(here);
  const view = openTerminal(here, "segue", ["--on", "box", "-w", box.workspace, "--name", "far", "hello"]);
  await view.waitFor("Echo: hello");
  view.enter("/restart web");
  await expect.poll(browser.opened).toHaveLength(1);
  await page.goto(browser.opened()[0]);
  await page.getByText("Echo: hello").waitFor();
  expect(await page.locator(".chat-title").innerText()).toContain("box:");

  await page.reload();
  await page.getByRole("textbox", { name: "Message" }).fill("from the page");
  await page.keyboard.press("Enter");
  await page.getByText("Echo: from the page").waitFor();

  box.model.reply({ calls: [{ name: "subagent", input: { task: "look" } }] }, "Seen by the subagent.", "Delegated.");
  await page.getByRole("textbox", { name: "Message" }).fill("delegate");
  await page.keyboard.press("Enter");
  await page.getByText("Delegated.").waitFor();
  await page.locator("a.subagent").click();
  await page.getByText("Subagent of far").click();
  await page.getByText("Delegated.").waitFor();

  await page.getByRole("button", { name: "Continue in terminal" }).click();
  await page.getByRole("button", { name: "Full screen" }).click();
  await view.waitFor("Delegated.");
  expect(promptsIn(box.log("far"))).toEqual(["hello", "from the page", "delegate"]);
});

test("a script's next prompt follows a /restart on the far machine", async () => {
  const { here, box } = await twoMachines();
  const held = gate();
  box.model.reply({ text: ["One", held] });
  const view = await attach(box, "c");
  const script = here.start("segue", ["--on", "box", "-n", "--name", "c", "go", "-", "next"]);
  await held.reached;
  await restartAsTurnEnds(view, held);
  expect(await script.done).toMatchObject({ code: 0, stdout: "One\nEcho: next\n" });
  expect(promptsIn(box.log("c"))).toEqual(["go", "next"]);
});
