import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { attach } from "../support/view.ts";
import { promptsIn, said, shellCall, untilFile } from "../support/world.ts";
import { exchange, openWeb, PNG } from "./page.ts";

const clipboard = { permissions: ["clipboard-read", "clipboard-write"] };

browserTest(
  "a reply streams as Markdown, its code is highlighted and copied, and Enter sends only outside a composition",
  async ({ page }) => {
    const web = await openWeb(page);
    const held = gate();
    web.model.reply({ reasoning: "Let me think.", text: ["A **bold** start", held, "\n\n```js\nconst a = 1;\n```"] });
    await web.open("chat");
    await web.composer.pressSequentially("one");
    await web.composer.press("Shift+Enter");
    await web.composer.pressSequentially("two");
    await web.composer.dispatchEvent("keydown", { key: "Enter", isComposing: true });
    expect(await web.composer.inputValue()).toBe("one\ntwo");
    await web.composer.press("Enter");

    await web.transcript.locator("strong", { hasText: "bold" }).waitFor();
    await web.shows("Let me think.");
    held.open();
    await page.locator(".hljs-keyword", { hasText: "const" }).waitFor();
    await web.idle();
    await web.button("Copy code").click();
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("const a = 1;");
    expect(promptsIn(web.sandbox.log("chat"))).toEqual(["one\ntwo"]);
    expect(await page.locator("textarea").count()).toBe(1);
    expect(web.errors).toEqual([]);
  },
  clipboard,
);

browserTest("typing never answers an approval, and the card's keys do once it has the focus", async ({ page }) => {
  const web = await openWeb(page);
  web.model.reply(
    shellCall("touch one"),
    shellCall("touch two"),
    shellCall("touch three"),
    shellCall("touch four"),
    "Done.",
  );
  await web.open("approve");
  await web.send("go");
  await web.shows("Run this command?");
  await page.keyboard.type("yes, any one");
  expect(await web.composer.inputValue()).toBe("yes, any one");
  // Nor does a click into the card, as to select text, turn the keys on.
  await page.getByRole("heading", { name: "Run this command?" }).click();
  await page.keyboard.type("yay");
  await web.send("/restart cli");
  await web.shows("segue --name approve");
  const card = page.getByRole("region", { name: "Approval" });
  expect(await card.innerText()).toContain("touch one");

  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("y");
  await card.getByText("touch two").first().waitFor();
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("r");
  await page.keyboard.type("not any day");
  await page.keyboard.press("Enter");
  await card.getByText("touch three").first().waitFor();
  await web.button("Edit").click();
  await card.getByRole("textbox").fill("touch edited");
  await web.button("Approve as edited").click();
  await card.getByText("touch four").first().waitFor();
  await web.button("Decline").click();
  await web.shows("Done.");

  const made = ["one", "two", "three", "edited", "four"].filter((name) =>
    existsSync(join(web.sandbox.workspace, name)),
  );
  expect(made).toEqual(["one", "edited"]);
  expect(said(web.sandbox.log("approve"))).toContain("system: Declined by user: not any day");
});

browserTest(
  "a running command shows its output, and prompts queue, change, drop and wait after a stop",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("queue");
    await web.send(`!echo first-$((1+1)); ${untilFile("never")}`);
    await web.shows("first-2");
    for (const prompt of ["dropped", "kept"]) await web.send(prompt);
    await expect.poll(() => web.button("Drop queued prompt").count()).toBe(2);
    await web.button("Drop queued prompt").first().click();
    await web.hides("dropped");
    await web.button("Change queued prompt").click();
    await page.keyboard.type(" and changed");
    await page.keyboard.press("Control+Enter");
    await page.getByRole("region", { name: "Queued prompts" }).getByText("kept and changed").waitFor();

    await page.keyboard.press("Escape");
    await web.shows("interrupted");
    await web.button("Resume the queue").click();
    await web.shows("Echo: ");
    expect(promptsIn(web.sandbox.log("queue")).slice(1)).toEqual(["kept and changed"]);
  },
);

browserTest("a save shows its diff for approval, in its row and in the panel of changed files", async ({ page }) => {
  const web = await openWeb(page);
  web.sandbox.write("a.txt", "same\nold\n");
  web.model.reply({ calls: [{ name: "save", input: { path: "a.txt", content: "same\nnew\n" } }] }, "Saved it.");
  await web.open("diff");
  await web.send("go");
  const lines = (name) => page.getByRole("region", { name }).locator(".diff-line").allTextContents();
  const diff = ["1 same", "2-old", "2+new"];
  await expect.poll(() => lines("Approval")).toEqual(diff);
  await web.button("Approve").click();
  await page.getByRole("button", { name: "save a.txt +1 -1" }).click();
  await expect.poll(() => lines("Transcript")).toEqual(diff);
  await web.button("Changed files").click();
  await expect.poll(() => lines("Changed files")).toEqual(diff);
});

browserTest("a prompt is edited, a reply retried, and a conversation forked from a message", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("edit", [...exchange("first", "One."), ...exchange("second", "Two."), ...exchange("third", "Three.")]);
  await web.button("Edit prompt").nth(1).click();
  await page.getByRole("region", { name: "Question" }).getByRole("textbox").fill("other");
  await web.button("Save").click();
  await web.shows("Echo: other");
  await web.idle();
  web.model.reply("Again.");
  await web.button("Retry").last().click();
  await web.shows("Again.");
  await web.idle();
  expect(said(web.sandbox.log("edit"))).toEqual(["user: first", "assistant: One.", "user: other", "assistant: Again."]);

  await web.button("Retry").first().click();
  await web.button("Keep them").click();
  await web.button("Fork from here").nth(1).click();
  await page.waitForURL((url) => url.pathname !== "/chat/edit");
  const fork = decodeURIComponent(page.url().split("/").at(-1));
  expect(said(web.sandbox.log(fork))).toEqual(["user: first", "assistant: One."]);
  expect(said(web.sandbox.log("edit"))).toHaveLength(4);
});

browserTest("commands complete from the host, run on one Enter, and a refused one is given back", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("commands", exchange("earlier", "Reply."));
  const options = () => page.getByRole("option").locator("code").allTextContents();
  await web.composer.pressSequentially("/rest");
  await expect.poll(options).toEqual(["/restart [cli|tui|web]"]);
  await web.composer.press("Tab");
  await expect.poll(options).toEqual(["cli", "tui", "web"]);
  await web.composer.fill("/model");
  await expect.poll(options).toHaveLength(2);
  await web.composer.press("Enter");
  await web.shows("Model: local/mock");

  await web.send("/restart elsewhere");
  await web.shows("Usage: /restart");
  await expect.poll(() => web.composer.inputValue()).toBe("/restart elsewhere");
  await web.send("/context");
  await web.shows("Compacts at");
  const [download] = await Promise.all([page.waitForEvent("download"), web.send("/export md")]);
  expect(readFileSync(await download.path(), "utf8")).toContain("earlier");
  await web.send("/clear");
  await web.hides("Reply.");
  await web.button("Show earlier messages").click();
  await web.shows("Reply.");

  await web.send("/models");
  await page.getByLabel("Filter the choices").fill("tour");
  await page.getByRole("button", { name: "walk-through" }).waitFor();
  await page.keyboard.press("Enter");
  await web.button("tour").waitFor();
  await web.send("/new next");
  await page.waitForURL("**/chat/next");
  await web.send("/delete");
  await web.button("Yes, delete it").click();
  await page.getByRole("heading", { name: "New conversation" }).waitFor();
  expect(existsSync(web.sandbox.folder("next"))).toBe(false);
});

browserTest("the draft is shared both ways, and a parked terminal is woken from the page", async ({ page }) => {
  const web = await openWeb(page);
  web.write("draft");
  const terminal = await attach(web.sandbox, "draft");
  await replaceDraft(terminal, "from the terminal");
  await web.visit("/chat/draft");
  await expect.poll(() => web.composer.inputValue()).toBe("from the terminal");
  await web.composer.fill("from the page");
  await expect.poll(() => terminal.state.draft.text).toBe("from the page");
  await replaceDraft(terminal, "not over what is typed");

  const woken = [];
  terminal.handlers.wake = async (target) => void woken.push(target);
  await terminal.become("cli", true);
  await web.shows("Terminal parked");
  await web.button("Continue in terminal").click();
  await page.getByRole("button", { name: "Full screen" }).click();
  await expect.poll(() => woken).toEqual(["tui"]);
  expect(await web.composer.inputValue()).toBe("from the page");
});

browserTest(
  "a pasted image and a dropped file go with the prompt, and one past the limit is refused",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("files");
    await web.composer.evaluate((field, png) => {
      const holding = (name, bytes) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([bytes], name));
        return transfer;
      };
      const image = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
      field.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: holding("shot.png", image) }));
      for (const dataTransfer of [holding("notes.txt", "a note"), holding("huge.bin", new Uint8Array(21 << 20))]) {
        document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer }));
      }
    }, PNG);
    await web.shows("huge.bin is over the limit of 20 MB.");
    await web.send("look");
    const image = web.transcript.getByRole("img");
    await expect
      .poll(() => image.evaluate(({ naturalWidth, src }) => [naturalWidth, src.slice(0, 5)]))
      .toEqual([1, "blob:"]);
    const { files } = web.sandbox.log("files").find(({ role }) => role === "user");
    expect(files.map((file) => readFileSync(file, "base64"))).toEqual([PNG, btoa("a note")]);
  },
);

browserTest("with no model, set-up asks in a card, and the key never becomes the draft", async ({ page }) => {
  const web = await openWeb(page, { MODEL: undefined, OPENAI_API_KEY: undefined, ANTHROPIC_API_KEY: undefined });
  await web.visit("/");
  await web.send("my first prompt");
  await web.button("OpenAI").click();
  await page.getByLabel("Your OpenAI API key").waitFor();
  await page.keyboard.type("dummy-secret");
  expect(await page.getByLabel("Your OpenAI API key").getAttribute("type")).toBe("password");
  await page.keyboard.press("Enter");
  await web.shows("answers. Saved in");
  await web.shows("Echo: my first prompt");
  expect(await web.composer.inputValue()).toBe("");
});

browserTest("a long history mounts few rows, pages in, and stays put while a reply streams", async ({ page }) => {
  const web = await openWeb(page);
  const history = Array.from({ length: 5000 }, (_, at) => exchange(`prompt ${at}.`, `reply ${at}.`)).flat();
  await web.open("long", history);
  await web.shows("reply 4999.");
  expect(await page.locator(".row").count()).toBeLessThan(80);

  const held = gate();
  web.model.reply({ text: ["Begun.", held, "\n\nMore.".repeat(50), "\n\nEnded."] });
  await web.send("go");
  await web.shows("Begun.");
  const older = page.getByText("prompt 4940.");
  await expect
    .poll(async () => {
      await web.transcript.evaluate((element) => element.scrollBy(0, -500));
      return older.count();
    })
    .toBe(1);
  await older.scrollIntoViewIfNeeded();
  const frames = () =>
    page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const place = async () => frames().then(async () => Math.round((await older.boundingBox()).y));
  await expect.poll(async () => (await place()) - (await place())).toBe(0);
  const before = await place();
  held.open();
  await web.idle();
  expect(await place()).toBe(before);
  await web.button("Go to the latest").click();
  await expect.poll(async () => (await page.getByText("Ended.").boundingBox())?.y).toBeLessThan(720);

  await page.keyboard.press("ControlOrMeta+f");
  await page.getByLabel("Text to find").fill("REPLY 4321.");
  await web.shows("1 of 1");
  await expect
    .poll(async () => (await page.getByText("reply 4321.").boundingBox())?.y)
    .toSatisfy((y) => y > 60 && y < 300);
});

browserTest("conversations that gptme wrote show their calls, reasoning and images, and go on", async ({ page }) => {
  const web = await openWeb(page);
  for (const id of ["native-tools", "markdown-tools", "thinking", "attachments"]) web.sandbox.recorded(id);
  await web.visit("/chat/thinking");
  await web.transcript.getByRole("button", { name: "Thought" }).first().waitFor();
  await page.getByTitle("attachments", { exact: true }).click();
  await web.transcript.getByRole("img").waitFor();
  await page.getByTitle("markdown-tools", { exact: true }).click();
  await web.transcript
    .getByRole("button", { name: /^shell/ })
    .first()
    .waitFor();
  await page.getByTitle("native-tools", { exact: true }).click();
  await web.button("Yes, work there").click();
  await web.send("/model local/mock");
  await web.send("and now?");
  await web.shows("Echo: and now?");
  expect(web.errors).toEqual([]);
});
