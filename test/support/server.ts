import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

/** A real segue-server on the sandbox's port, ended with the test. `fetch` sends the token, and `json` as the body. */
export async function startServer(sandbox, args = [], options = {}) {
  const { child, output, done } = sandbox.start("segue-server", args, options);
  await expect.poll(() => output.stdout.includes("#code=") || child.exitCode !== null).toBe(true);
  const link = /^http\S+#code=\S+$/m.exec(output.stdout)?.[0];
  if (!link) throw new Error(`segue-server did not start: ${(await done).stderr}`);
  const url = new URL(link).origin;
  const token =
    { ...sandbox.env, ...options.env }.GPTME_SERVER_TOKEN ??
    readFileSync(join(sandbox.places.data, "server-token"), "utf8");
  return {
    url,
    token,
    link,
    output,
    done,
    pid: child.pid,
    fetch: (path, { json, ...init } = {}) =>
      fetch(url + path, {
        body: json === undefined ? undefined : JSON.stringify(json),
        ...init,
        headers: { authorization: `Bearer ${token}`, ...init.headers },
      }),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return done;
    },
  };
}
