import { expect, test } from "vitest";
import { untilFile } from "../support/world.ts";
import { KINDS, openTalk } from "./open.ts";

test.each(KINDS)("the %s counts a job while it runs, and says when it has exited", async (kind) => {
  const { sandbox, terminal } = await openTalk(kind);
  terminal.enter(`!bg ${untilFile("go")}; exit 3`);
  await terminal.waitFor("1 job ·");
  sandbox.write("go", "");
  await terminal.waitFor("Job #1 exited with code 3");
  expect(terminal.screen()).not.toContain("1 job ·");
});
