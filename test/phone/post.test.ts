import { expect, test } from "vitest";
import { loadUserConfig } from "../../src/config/user.ts";
import { publish } from "../../src/host/notify/ntfy.ts";
import { sendNotification } from "../../src/host/notify/send.ts";
import { createSandbox, freePort } from "../support/sandbox.ts";
import { setNotifyUrl, startInbox, TOPIC } from "./support.ts";

const note = { title: "A title", text: "Hello" };
const decoded = (header) => Buffer.from(/^=\?UTF-8\?B\?([\w+/=]+)\?=$/.exec(header)[1], "base64").toString();

test("a title stays one short line of text, whatever it holds", async () => {
  const inbox = await startInbox();
  const titleOf = async (title) => {
    await publish(new URL(inbox.url), { ...note, title });
    return inbox.posts.at(-1).headers.title;
  };
  expect(await titleOf("Fix it\r\nClick: elsewhere")).toBe("Fix it Click: elsewhere");
  expect(decoded(await titleOf("Größe 日本語 \x1b"))).toBe("Größe 日本語 \\x1b");
  expect(decoded(await titleOf("=?UTF-8?B?aGk=?="))).toBe("=?UTF-8?B?aGk=?=");
  expect(decoded(await titleOf("🎉".repeat(5000)))).toBe(`${"🎉".repeat(59)}…`);
  expect(inbox.posts.filter(({ headers }) => headers.click)).toEqual([]);
});

test("credentials in the address become Basic authorization, and its query is kept", async () => {
  const inbox = await startInbox();
  for (const [written, meant] of [
    ["me:p%40ss", "me:p@ss"],
    [":tk_abc", ":tk_abc"],
  ]) {
    await publish(new URL(`${inbox.url.replace("//", `//${written}@`)}?priority=high`), note);
    expect(inbox.posts.at(-1)).toMatchObject({
      method: "POST",
      url: `/${TOPIC}?priority=high`,
      headers: { authorization: `Basic ${btoa(meant)}` },
      body: "Hello",
    });
  }
});

test("a failure names its cause, and nothing of the address", async () => {
  const inbox = await startInbox();
  const failure = async (url, options) => {
    const { message } = await publish(new URL(url), note, options).catch((error) => error);
    expect(message).not.toMatch(/topic-nobody|127\.0|hunter/);
    return message;
  };
  inbox.answer = (response) => response.writeHead(403).end(`no access to ${TOPIC}`);
  expect(await failure(inbox.url.replace("//", "//me:hunter2@"))).toMatch(/answered 403\. Check the user name/);
  inbox.answer = (response) => response.writeHead(307, { location: inbox.url }).end();
  expect(await failure(inbox.url)).toMatch(/Redirects are not followed/);
  expect(inbox.posts).toHaveLength(2);
  inbox.answer = () => {};
  expect(await failure(inbox.url, { patienceMs: 20 })).toMatch(/did not answer in time/);
  expect(await failure(`http://127.0.0.1:${await freePort()}/${TOPIC}`)).toMatch(/connection refused/);
  expect(await failure(inbox.url.replace("http:", "https:"))).toMatch(/does not speak https/);
  expect(await failure(inbox.url.replace("//", "//me:hunter%@"))).toMatch(/as %25/);
});

/** As much of a conversation as a notification reads. */
const conversationIn = (sandbox, env = {}) => ({
  site: { places: sandbox.places, env },
  config: { current: { user: loadUserConfig(sandbox.places) } },
  journal: { state: { id: "chat", settings: { title: null } } },
});

test("with no server there is no link", async () => {
  const [sandbox, inbox] = [await createSandbox(), await startInbox()];
  setNotifyUrl(sandbox, inbox.url);
  await sendNotification(conversationIn(sandbox), "failed");
  expect(inbox.bodies()).toEqual(["The turn failed. There is no link, since segue-server is not running."]);
  expect(inbox.posts[0].headers.title).toBe("chat");
  expect(inbox.posts[0].headers.click).toBeUndefined();
});

test("an https address goes through HTTPS_PROXY, which learns only its host", async () => {
  const [sandbox, proxy] = [await createSandbox(), await startInbox()];
  const tunnels = [];
  proxy.server.on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.end("HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
  });
  setNotifyUrl(sandbox, `https://ntfy.invalid/${TOPIC}`);
  await expect(sendNotification(conversationIn(sandbox, { HTTPS_PROXY: proxy.origin }), "done")).rejects.toThrow("502");
  expect(tunnels).toEqual(["ntfy.invalid:443"]);
});

test("a wrong address is refused by its file and key, and an empty one turns the shared one off", async () => {
  const sandbox = await createSandbox();
  const read = () => loadUserConfig(sandbox.places).segue.notifyUrl;
  const file = setNotifyUrl(sandbox, `ntfy.invalid/${TOPIC}`, "config.toml");
  expect(read).toThrow(
    new RegExp(`^${file}: plugin.segue.notify_url must be an http or https address, such as https://ntfy.sh/TOPIC.$`),
  );
  setNotifyUrl(sandbox, " https://ntfy.invalid/a ", "config.toml");
  expect(read()).toBe("https://ntfy.invalid/a");
  setNotifyUrl(sandbox, "");
  expect(read()).toBeUndefined();
});
