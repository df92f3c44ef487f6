import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { moveSide } from "../../src/move/side.ts";
import { diffBack } from "../../src/store/replaced.ts";
import { NOTHING_SAVED, SavedFile } from "../../src/store/saved.ts";
import { needs } from "../support/needs.ts";
import { createSandbox } from "../support/sandbox.ts";
import { siteOf } from "../support/view.ts";

test("a folder arrives with its draft and its replaced lines, and with no half-written file or reply that had ended", async () => {
  needs("git");
  const [here, there] = [await createSandbox(), await createSandbox()];
  const [from, to] = [here.folder("c"), there.folder("c")];
  const log = [{ role: "user", content: "hello" }];
  const [now, before] = [`${JSON.stringify(log[0])}\n`, `${JSON.stringify({ role: "user", content: "earlier" })}\n`];
  here.write(join(from, "conversation.jsonl"), now);
  here.write(join(from, "config.toml"), `[chat]\nworkspace = "${here.workspace}"\n`);
  here.write(join(from, "segue-replaced/0.diff"), diffBack(Buffer.from(now), Buffer.from(before)));
  here.write(join(from, ".segue-1.tmp"), "half");
  const queue = [{ id: "q", text: "queued", files: [join(from, "attachments/a.txt")] }];
  const typed = { ...NOTHING_SAVED, draft: "long ".repeat(20_000), queue };
  const saved = new SavedFile(from);
  saved.save({ ...typed, reply: { text: "dropped", reasoning: "" } }, log);
  saved.save(typed, log);
  expect(readdirSync(from)).toContain("segue-progress.jsonl");

  const [source, target] = [here, there].map((machine) => moveSide(siteOf(machine)).calls);
  const [move, conversation] = ["m", "c"];
  const offer = await source.describe({ move, conversation });
  const { need } = await target.assess({ move, offer, mode: "ask", typed: there.workspace });
  const { files } = await source.pack({ move, need });
  for (const { path } of files)
    await target.write({ move, path, at: 0, piece: await source.read({ move, path, at: 0 }) });
  await target.check({ move, files, held: { permissions: { mode: "ask", grants: [] }, turn: null, due: [] } });
  await target.finish({ move, conversation });

  expect(new SavedFile(to).load(log, expect.unreachable)).toMatchObject({
    reply: null,
    draft: typed.draft,
    queue: [{ files: [join(to, "attachments/a.txt")] }],
  });
  expect(readdirSync(to).filter((name) => /progress|tmp/.test(name))).toEqual([]);
  execFileSync("git", ["apply", "-p0", "--unidiff-zero", "segue-replaced/0.diff"], { cwd: to, env: there.env });
  expect(readFileSync(join(to, "conversation.jsonl"), "utf8")).toBe(before);
});
