import { expect } from "vitest";
import { startServer } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

/** A server and a scripted model, and the page signed in to them. `errors` collects what goes wrong in the page. */
export async function openWeb(page, env = {}) {
  const { model, sandbox } = await createWorld(env);
  const server = await startServer(sandbox);
  const composer = page.getByRole("textbox", { name: "Message" });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && errors.push(line.text()));

  const web = {
    model,
    sandbox,
    server,
    composer,
    errors,
    transcript: page.getByRole("region", { name: "Transcript" }),
    button: (name) => page.getByRole("button", { name, exact: true }),

    /** Writes a conversation whose workspace is the sandbox's. */
    write(id, messages = [], chat = "") {
      const log = [{ role: "system", content: "Be brief.", hide: true }, ...messages];
      const stamped = log.map((message) => `${JSON.stringify({ timestamp: "2026-01-02T03:04:05", ...message })}\n`);
      sandbox.write(`${sandbox.folder(id)}/conversation.jsonl`, stamped.join(""));
      const workspace = chat.includes("workspace") ? "" : `workspace = "${sandbox.workspace}"\n`;
      sandbox.write(`${sandbox.folder(id)}/config.toml`, `[chat]\ntool_format = "tool"\n${workspace}${chat}`);
    },
    visit: (path) => page.goto(`${server.url}${path}#userToken=${server.token}`),

    /** Writes a conversation, and resolves once the page is attached to its host. */
    async open(id, messages, chat) {
      web.write(id, messages, chat);
      await web.visit(`/chat/${encodeURIComponent(id)}`);
      await web.button("Continue in terminal").waitFor();
    },
    async send(text) {
      await composer.fill(text);
      await composer.press("Enter");
    },
    shows: (text) => expect.poll(() => page.getByRole("main").innerText()).toContain(text),
    hides: (text) => expect.poll(() => page.getByRole("main").innerText()).not.toContain(text),
    idle: () => web.button("Stop").waitFor({ state: "detached" }),
  };
  return web;
}

export const exchange = (prompt, reply) => [
  { role: "user", content: prompt },
  { role: "assistant", content: reply },
];

/** One red pixel. */
export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
