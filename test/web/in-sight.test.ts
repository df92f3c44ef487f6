import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { attach, nextApproval } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

const lines = (count, word) => Array.from({ length: count }, (_, at) => `${word} ${at}.`);

/** Waits until this text lies within the part of the transcript that is on the screen. */
function inSight(web, text) {
  const isInSight = (transcript, sought) => {
    const frame = transcript.getBoundingClientRect();
    const texts = document.createTreeWalker(transcript, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const at = texts.currentNode.data.indexOf(sought);
      if (at < 0) continue;
      const range = new Range();
      range.setStart(texts.currentNode, at);
      range.setEnd(texts.currentNode, at + 1);
      const { top, bottom } = range.getBoundingClientRect();
      if (top >= frame.top && bottom <= frame.bottom) return true;
    }
    return false;
  };
  return expect.poll(() => web.transcript.evaluate(isInSight, text), { message: text }).toBe(true);
}

browserTest("what the user's commands print is in sight, and so is what follows /clear and /undo", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c", [...exchange("one", "First."), ...exchange("two", "Second.")], 'name = "Titled"');
  await web.send("/clear");
  await web.hides("Second.");
  await web.send("/undo 2");
  await web.shows("Removed the last");
  await web.send("!echo out-$((6*7))");
  await inSight(web, "!echo");
  await web.idle();
  await inSight(web, "out-42");
  await web.hides("First.");

  const held = gate();
  web.model.reply({ text: [lines(60, "line").join("\n\n"), held, "\n\nEnded."] });
  await web.send("/tmp is full");
  await web.shows("line 59.");
  await web.send("/model");
  await inSight(web, "Model: local/mock");
  held.open();
  await web.idle();
  await inSight(web, "Ended.");
  await inSight(web, "Model: local/mock");
});

browserTest("Find opens the row that matches, and goes to the line", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c", [
    ...exchange("go", '<think>\nFirst line.\n\nA hidden thought.\n</think>\n\nLooking.\n@shell(c1): {"command": "ls"}'),
    { role: "system", call_id: "c1", content: lines(300, "file").join("\n") },
    ...lines(40, "later").flatMap((text) => exchange(text, "Yes.")),
  ]);
  await page.keyboard.press("ControlOrMeta+f");
  for (const text of ["file 250.", "hidden thought", "file 140."]) {
    await page.getByLabel("Text to find").fill(text.toUpperCase());
    await inSight(web, text);
  }
});

browserTest(
  "an unsaved edit and half a reason outlast navigation, and neither is sent as a prompt",
  async ({ page }) => {
    const web = await openWeb(page);
    const leaveAndReturn = async () => {
      await page.getByRole("link", { name: "New conversation" }).click();
      await page.goBack();
    };
    await web.open("c", exchange("one", "First."), 'name = "Titled"');
    await web.send("/edit");
    const editor = page.getByRole("textbox", { name: "Edit message 1" });
    await editor.fill("uno");
    await leaveAndReturn();
    await editor.waitFor();
    await page.reload();
    expect(await editor.inputValue()).toBe("uno");
    await web.button("Save").click();
    await web.transcript.getByText("uno").waitFor();

    web.model.reply(shellCall("touch x"), "Done.");
    await web.send("go");
    await web.button("Say why not").click();
    await page.keyboard.type("not in ");
    await leaveAndReturn();
    await page.getByLabel("The reason").waitFor();
    const terminal = await attach(web.sandbox, "c");
    await terminal.request("approval/answer", { id: (await nextApproval(terminal)).id, answer: { kind: "no" } });
    await web.shows("This call no longer waits");
    await page.keyboard.type("this folder");
    await page.keyboard.press("Enter");
    await expect.poll(() => terminal.state.draft.text).toBe("not in this folder");
    expect([promptsIn(web.sandbox.log("c")), await page.locator(".card").count()]).toEqual([["uno", "go"], 0]);

    await web.shows("Done.");
    await web.idle();
    await web.send("/undo zero");
    await web.shows("Usage: /undo");
    await terminal.submit("on we go");
    await web.hides("Usage: /undo");
  },
);

browserTest("the rest of a key whose question is withdrawn stays out of the composer", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c");
  await web.send("/setup");
  await web.button("OpenAI").click();
  const field = page.getByLabel("Your OpenAI API key");
  await field.pressSequentially("dummy-");
  process.kill(web.sandbox.hostPid("c"), "SIGKILL");
  await web.shows("This question no longer waits");
  await page.keyboard.type("secret");
  expect(await field.inputValue()).toBe("dummy-secret");
  await page.keyboard.press("Enter");
  await field.waitFor({ state: "detached" });
  expect(await web.composer.inputValue()).not.toContain("secret");
});

browserTest(
  "on a phone an approval shows through a panel, says that it is cut, and spells out what has no width",
  async ({ page }) => {
    const web = await openWeb(page);
    const content = `a\u200bb\u{e0041}\n${lines(30, "line").join("\n")}\n`;
    const held = gate();
    web.model.reply({ text: ["Saving.", held], calls: [{ name: "save", input: { path: "a\u2060.txt", content } }] });
    await web.open("c");
    await web.send("go");
    await web.button("Changed files").tap();
    held.open();
    await web.button("Show it").tap();
    await web.shows("a\\u200bb\\u{e0041}");
    expect(await page.getByRole("heading", { name: "Allow save?" }).innerText()).toContain("a\\u2060.txt");
    await web.button("More below").waitFor();
    await expect
      .poll(() =>
        page
          .locator(".preview-more")
          .tap()
          .then(() => page.locator(".preview-more").innerText()),
      )
      .toContain("More above");
  },
  { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
);
