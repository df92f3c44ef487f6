import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { historyRows } from "../../src/protocol/transcript.ts";
import { fixtures } from "../support/sandbox.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld, said, shellCall } from "../support/world.ts";
import { linesOf, logFile, treeOf, user } from "./support.ts";

const FIELDS = "role content timestamp files file_hashes pinned hide ephemeral_ttl call_id metadata".split(" ");
const CHAT_KEYS = [
  ..."name model tools tool_format stream interactive no_confirm workspace agent".split(" "),
  ..."temperature top_p max_tokens gear system_prompt".split(" "),
];

/** Looks for what stops gptme 0.33.0 from loading a folder, or is lost when it saves it. */
function expectGptmeLoads(folder) {
  const logs = readdirSync(folder, { recursive: true }).filter((path) =>
    /^(conversation\.jsonl$|branches\/)/.test(path),
  );
  for (const line of logs.flatMap((path) => readFileSync(join(folder, path), "latin1").trimEnd().split("\n"))) {
    expect(line).toMatch(/^[ -~]+$/);
    expect(FIELDS).toEqual(expect.arrayContaining(Object.keys(JSON.parse(line))));
    expect(JSON.parse(line)).toMatchObject({
      role: expect.any(String),
      content: expect.any(String),
      timestamp: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?([+-]\d\d:\d\d)?$/),
    });
  }
  const config = parse(readFileSync(join(folder, "config.toml"), "utf8"));
  expect(["chat", "env", "mcp"]).toEqual(expect.arrayContaining(Object.keys(config)));
  expect(CHAT_KEYS).toEqual(expect.arrayContaining(Object.keys(config.chat)));
}

/** The rows that every view draws. A call is its tool and how it ended. */
const ROWS = {
  "agent-path": "user assistant",
  attachments: "user assistant user assistant",
  compacted: "user shell:ok assistant assistant user assistant user",
  declined: "user shell:declined assistant user assistant",
  "fork-parent": "user assistant",
  "hidden-pinned": "user user assistant user assistant",
  interrupted: "user assistant",
  "markdown-tools": "user assistant save:ok assistant patch:ok append:ok read:ok shell:failed save:ok assistant",
  "native-tools": "user assistant save:ok patch:ok read:ok assistant",
  "non-interactive": "user shell:ok assistant user complete:ok",
  rename: "user assistant",
  "server-created": "system user assistant user assistant",
  "server-created-minimal": "system",
  "server-skipped-tool": "system user assistant shell:declined assistant",
  thinking: "user reasoning assistant user reasoning assistant",
  "undo-edit": "user assistant user assistant",
};

const rowsOf = ({ state }) =>
  historyRows(state.history, state.settings)
    .map((row) => (row.kind === "tool" ? `${row.tool}:${row.result?.status}` : row.kind))
    .join(" ");

test.each(readdirSync(join(fixtures, "gptme/conversations")))(
  "gptme's %s opens untouched, shows its rows, and goes on with its bytes kept, in a form that gptme loads",
  async (id) => {
    const { model, sandbox } = await createWorld();
    const folder = sandbox.recorded(id);
    const [before, log] = [treeOf(folder), sandbox.log(id)];
    const view = await attach(sandbox, id);
    expect(rowsOf(view)).toBe(ROWS[id]);
    expect([model.requests, sandbox.log(id)]).toEqual([[], log]);

    expect(await converse(view, "né 🙂\u2028")).toEqual({ kind: "done" });
    expect(said(sandbox.log(id).slice(log.length))).toEqual([
      "user: né 🙂\u2028",
      expect.stringMatching(/^assistant: Echo: .*né 🙂/s),
    ]);
    const sent = model.requests[0].texts.join("\n");
    for (const { role, content } of log) if (role !== "assistant") expect(sent).toContain(content.trim());
    await view.request("host/stop", { reason: "stop" });

    const after = treeOf(folder);
    const { ".": _, "config.toml": config, "conversation.jsonl": written, ...others } = before;
    expect(after).toMatchObject(others);
    expect(after["conversation.jsonl"].data.slice(0, written.data.length)).toBe(written.data);
    const untouched = config.data.split("\n").filter((line) => !line.startsWith("workspace ="));
    expect(after["config.toml"].data.split("\n")).toEqual(expect.arrayContaining(untouched));
    expectGptmeLoads(folder);
    expect(model.rejections).toEqual([]);
  },
);

test("a folder with only a log goes on in the current directory with the default model, and its calls still show", async () => {
  const { model, sandbox } = await createWorld();
  rmSync(join(sandbox.recorded("declined"), "config.toml"));
  const view = await attach(sandbox, "declined");
  expect(rowsOf(view)).toBe(ROWS.declined);
  expect(view.state.settings).toMatchObject({ workspace: sandbox.workspace, model: "local/mock" });
  expect(await converse(view, "on")).toEqual({ kind: "done" });
  expect(model.requests[0].body.model).toBe("mock");
});

test("an old log with XML calls and no timestamps opens and goes on", async () => {
  const { model, sandbox } = await createWorld();
  const call = {
    role: "assistant",
    content: "<tool-use><shell>ls</shell></tool-use>",
    metadata: { input_tokens: 7, output_tokens: 2 },
  };
  sandbox.write(
    logFile(sandbox),
    linesOf({ ...user("list"), quiet: true }, call, { role: "system", content: "Ran command: `ls`" }),
  );
  sandbox.write(join(sandbox.folder("c"), "config.toml"), '[chat]\ntool_format = "xml"\n');
  const view = await attach(sandbox, "c");
  expect(rowsOf(view)).toBe("user shell:ok");
  await expect.poll(() => view.state.context?.spent).toMatchObject({ input: 7, output: 2 });
  expect(await converse(view, "on")).toEqual({ kind: "done" });
  expect(model.requests[0].texts).toContain(call.content);
});

test("gptme loads a conversation that Segue began, with reasoning, calls, an image, an undo and every setting", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ reasoning: "Hmm…", ...shellCall("printf 'é\\033[0m'") }, "Done.");
  const settings = {
    approvalMode: "auto",
    allowHosts: ["a.com"],
    effort: "low",
    system: "Be brief.",
    stream: true,
    agentPath: sandbox.home,
  };
  const view = await attach(sandbox, "c", { settings });
  sandbox.write("dot.png", readFileSync(join(fixtures, "gptme/conversations/attachments/files/77845f63cbd1ecb9.png")));
  await converse(view, "see dot.png");
  await converse(view, "more");
  await view.submit("/undo 2");
  await view.submit("/rename Été");
  expect(rowsOf(view)).toBe("user reasoning shell:ok assistant");
  expectGptmeLoads(sandbox.folder("c"));
});

test("a conversation in format 1 opens with its settings, draft, queue and unfinished reply, and goes on", async () => {
  const { model, sandbox } = await createWorld();
  cpSync(join(fixtures, "format-1/conversation"), sandbox.folder("c"), { recursive: true });
  const before = readFileSync(logFile(sandbox), "utf8");
  const view = await attach(sandbox, "c");
  expect(rowsOf(view)).toBe(
    "user reasoning save:ok patch:ok assistant user shell:declined assistant user shell:failed user assistant",
  );
  expect(view.state).toMatchObject({
    settings: {
      title: "Greeting, café",
      model: "local/mock",
      effort: "low",
      toolFormat: "tool",
      allowHosts: ["example.com"],
    },
    draft: { text: "half typed" },
    queue: { held: true, prompts: [{ text: "and then this" }] },
  });
  expect(view.state.history.messages.at(-1).content).toBe("The first words [INTERRUPTED]");
  expect(noticesOf(view)).not.toMatch(/damaged|could not/i);

  expect(await converse(view, "on")).toEqual({ kind: "done" });
  const sent = model.requests[0].texts.join("\n");
  expect([sent.includes("A summary of the greeting."), model.rejections]).toEqual([true, []]);
  expect(readFileSync(logFile(sandbox), "utf8").slice(0, before.length)).toBe(before);
});
