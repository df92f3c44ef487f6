import { onTestFinished } from "vitest";
import { serveScript } from "./scripted-model/server.mjs";

export { gate } from "./scripted-model/server.mjs";

/** A scripted model on loopback, closed with the test. `serveScript` says what a step is. */
export async function startModelServer(script = []) {
  const server = await serveScript(script);
  onTestFinished(() => server.close());
  return server;
}
