import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { openEditor } from "../acp/editor.ts";
import { gate } from "../support/model-server.ts";
import { shellCall } from "../support/world.ts";
import { needsSsh, twoMachines, workOn } from "./support.ts";

needsSsh();

test("an editor moves its conversation, keeps its MCP servers here, and follows a move in the middle of its prompt", async () => {
  const { here, box, ssh } = await twoMachines();
  workOn(here, box);
  const editor = await openEditor(here);
  const server = join(import.meta.dirname, "../support/mcp-server.mjs");
  const thread = await editor.begin({
    mcpServers: [{ name: "lent", command: process.execPath, args: [server], env: [] }],
  });
  const lastRequest = ({ model }) => JSON.stringify(model.requests.at(-1).body);
  await thread.prompt("/approvals auto");
  await thread.prompt("hello");
  expect(lastRequest(here)).toContain("mcp__lent__");
  await expect(thread.prompt("/move nowhere")).rejects.toThrow("ssh could not reach nowhere");

  const moving = thread.prompt(`/move box:${box.workspace}`);
  const question = await editor.nextRequest();
  expect(JSON.stringify(question.toolCall)).toContain("Travels");
  question.pick("yes");
  expect(await moving).toBe("end_turn");
  expect(thread.text()).toContain(`This conversation is on box, in ${box.workspace}.`);
  expect(thread.calls().at(-1)).toMatchObject({ title: "Moved to box", status: "completed" });
  expect(thread.last("session_info_update").title).toMatch(/^\(on box\) /);
  expect((await editor.agent.request("session/list", {})).sessions[0].title).toMatch(/^\(on box\) /);

  await thread.prompt("/restart tui");
  expect(thread.text()).toContain(`segue-tui --on box --name ${thread.id}`);

  box.write("new.txt", "as it is there");
  const held = gate();
  box.model.reply({ text: ["Begun there. ", held, "Cut."], ...shellCall("echo once >> ran.txt") });
  here.model.reply("Checked.", "Ended here.");
  const uri = pathToFileURL(join(here.workspace, "new.txt")).href;
  const prompted = thread.prompt("see", { type: "resource_link", name: "new.txt", uri });
  await thread.waitFor("Begun there.");
  expect(lastRequest(box)).toContain("as it is there");
  expect(lastRequest(box)).not.toContain("mcp__lent__");
  process.kill(ssh.clients().at(-1), "SIGKILL");
  await thread.waitFor("Reconnected.");

  const other = await (await openEditor(here)).load(thread.id);
  await other.waitFor("This conversation is on box");
  const back = other.prompt("/move here --yes");
  await expect.poll(() => thread.calls().at(-1).title).toContain("at the next step");
  held.open();
  expect(await Promise.all([prompted, back])).toEqual(["end_turn", "end_turn"]);
  expect(thread.text().match(/Begun there|Cut\.|Ended here/g)).toEqual(["Begun there", "Cut.", "Ended here"]);
  expect([here.read("ran.txt"), here.owns(thread.id), box.owns(thread.id)]).toEqual(["once\n", true, false]);
});
