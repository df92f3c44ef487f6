import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { imageDimensionsFromData } from "image-dimensions";
import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { createToolbox } from "../support/toolbox.ts";
import { attach, converse } from "../support/view.ts";
import { openWeb } from "../web/page.ts";
import { venv } from "./support.ts";

/** matplotlib takes seconds to list the fonts, so the tests keep its list. */
const FONTS = { MPLCONFIGDIR: join(venv, "matplotlib-cache") };

async function createIPython() {
  const box = await createToolbox({ env: FONTS });
  symlinkSync(venv, box.path(".venv"));
  return { ...box, cell: (code, signal) => box.call("ipython", { code }, signal) };
}

test("with IPython, magics, shell escapes and await work, and results keep their shape", async () => {
  const { cell, sandbox, seen, exists } = await createIPython();
  expect((await cell("import asyncio\nx = 20")).content).toMatch(
    /^Executed code block.\n\nNo output.*with IPython\.$/s,
  );
  expect((await cell("!echo {x}\nawait asyncio.sleep(0, x + 1)")).content).toBe(
    "Executed code block.\n\n```stdout\n20\n```\n\nResult:\n```\n21\n```",
  );
  expect((await cell("%who int")).content).toContain("```stdout\nx");
  const { status, content } = await cell("y = 1\n1 / 0");
  expect([status, content.match(/File "/g).length]).toEqual(["failed", 1]);
  expect(content).toContain("Exception during execution on line 2:\n  ZeroDivisionError: division by zero");
  sandbox.write("script.py", "raise ValueError('in the script')");
  for (const [code, cause] of [
    ["%run script.py", "ValueError: in the script"],
    ["%nothing", "UsageError"],
    ["if", "SyntaxError"],
    ["if x:\ny", "IndentationError"],
  ]) {
    expect(await cell(code)).toMatchObject({ status: "failed", content: expect.stringContaining(cause) });
  }

  const stop = new AbortController();
  const stopped = cell("!echo begun; sleep 600\nopen('after', 'w')", stop.signal);
  await expect.poll(() => seen.live.join("")).toContain("begun");
  stop.abort();
  expect([(await stopped).status, exists("after")]).toEqual(["interrupted", false]);
  expect((await cell("x + y")).content).toContain("```\n21\n```");
  expect((await cell("exit()")).content).toContain("Python exited with code 0");
});

test("each figure comes back once as an image, within the limits", async () => {
  const { cell } = await createIPython();
  const sizes = async (code) => {
    const { files, content, status } = await cell(code);
    expect(status, content).toBe("ok");
    return files.map((file) => imageDimensionsFromData(readFileSync(file)));
  };
  const twice = "plt.plot([1, 2])\nplt.show()\nplt.close()\nfig, ax = plt.subplots()\nfig";
  expect(await sizes(`%matplotlib inline\nimport matplotlib.pyplot as plt\n${twice}`)).toHaveLength(2);
  expect(await sizes("1")).toEqual([]);
  expect((await sizes("fig.set_size_inches(100, 2)\nfig"))[0].width).toBeLessThanOrEqual(2000);
  const dots = "from PIL import Image\nfor n in range(9): display(Image.new('RGB', (3, 2)))";
  const { files, content } = await cell(dots);
  expect([files.length, content]).toEqual([8, expect.stringContaining("Images left out: 1.")]);
});

browserTest("a figure goes to the model, and shows in the browser", async ({ page }) => {
  const web = await openWeb(page, FONTS);
  symlinkSync(venv, join(web.sandbox.workspace, ".venv"));
  const code = "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])";
  web.model.reply({ calls: [{ name: "ipython", input: { code } }] }, "Drawn.");
  await web.open("c");
  await converse(await attach(web.sandbox, "c"), "draw", { turn: { autoApprove: true } });
  const { files } = web.sandbox.log("c").find(({ metadata }) => metadata?.tool === "ipython");
  const image = readFileSync(files[0]);
  expect(JSON.stringify(web.model.requests[1].body)).toContain(image.toString("base64"));
  await expect
    .poll(() => web.transcript.getByRole("img").evaluate(({ naturalWidth }) => naturalWidth))
    .toBe(imageDimensionsFromData(image).width);
});
