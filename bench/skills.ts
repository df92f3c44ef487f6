import { expect, test } from "vitest";
import { createWorld } from "../test/support/world.ts";
import { measure, timed } from "./figures.ts";

const DESCRIPTION =
  "Reads, fills in and merges forms. Use it when the user names a form, or asks for one to be signed. ";
const BODY = "1. Read the form's fields with the script in this folder, and check each against the request.\n".repeat(
  50,
);

test("what 100 skills add to one `-n` prompt", async () => {
  const [bare, skilled] = [await createWorld(), await createWorld()];
  for (let at = 0; at < 100; at++) {
    const frontMatter = `name: skill-${at}\ndescription: ${DESCRIPTION.repeat(2)}\nlicense: MIT\nmetadata:\n  version: "1.0"`;
    const text = `---\n${frontMatter}\n---\n# Forms\n\n${BODY}`;
    skilled.sandbox.write(`.agents/skills/skill-${at}/SKILL.md`, text);
    // Both workspaces hold as many files, since a turn takes a snapshot of them.
    bare.sandbox.write(`.agents/other/skill-${at}/SKILL.md`, text);
  }
  const run = ({ sandbox }) => timed(async () => expect((await sandbox.run("segue", ["-n", "hello"])).code).toBe(0));
  await measure(1, async () => (await run(skilled)) - (await run(bare)));
  expect(skilled.model.requests[0].texts[0].match(/^- skill-/gm)).toHaveLength(100);
});
