import { expect, test } from "vitest";
import { createProject, needsSandbox } from "../sandbox/support.ts";
import { link, readCall, skillText } from "./support.ts";

needsSandbox();

test.each(["sandbox", "plan"])(
  "in %s mode a skill in a hidden folder can be read, and nothing beside it",
  async (mode) => {
    const { sandbox, run } = await createProject();
    const config = sandbox.write("../home/.config/gptme/config.toml", "# sesame");
    const gptmes = sandbox.write("../home/.config/gptme/skills/a/SKILL.md", skillText("a"));
    const linked = sandbox.write("../home/.codex/skills/b/SKILL.md", skillText("b"));
    const keys = sandbox.write("../home/.codex/auth.json", "sesame");
    link(sandbox, `${sandbox.home}/.codex/skills/b`, "../home/.agents/skills/b");
    const steps = [
      readCall(gptmes, `${sandbox.home}/.agents/skills/b/SKILL.md`),
      `cat ${gptmes} ${linked} ${config} ${keys}`,
    ];
    const results = await run([...steps, `echo x >> ${gptmes}`], { args: ["--approvals", mode] });
    expect([...results]).toEqual(
      [/BODY-a/, /BODY-b/, /BODY-a.*BODY-b/s, /Read-only/].map((each) => expect.stringMatching(each)),
    );
    expect(results.join()).not.toContain("sesame");
  },
);
