import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const TOPIC = "topic-nobody-guesses";

/** Stands in for ntfy. `answer` may be replaced, to refuse a post or to hold it. */
export async function startInbox() {
  const inbox = { posts: [], answer: (response) => response.end("{}") };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    inbox.posts.push({ method, url, headers, body: await text(request) });
    inbox.answer(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(inbox, {
    server,
    origin,
    url: `${origin}/${TOPIC}`,
    bodies: () => inbox.posts.map(({ body }) => body),
  });
}

export const setNotifyUrl = (sandbox, url, name = "config.local.toml") =>
  sandbox.write(join(sandbox.places.config, name), `[plugin.segue]\nnotify_url = "${url}"\n`);
