// A small MCP server. Run as a program it speaks over stdio, writes its PID to `mcp.pid`, and ignores the end of its input.
import { statSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const text = (value) => ({ content: [{ type: "text", text: value }] });
let roots = "";
const tools = {
  echo: (input) => text(`echo ${input.text}`),
  env: () => text(JSON.stringify(process.env)),
  fail: () => ({ ...text("no good"), isError: true }),
  picture: () => ({ content: [{ type: "image", mimeType: "image/png", data: "iVBORw0KGgoAAAANSUhEUg==" }] }),
  place: () => text(`${statSync(".").ino} ${roots}`),
  hang: () => undefined,
  crash: () => process.stderr.write("out of luck\n", () => process.exit(1)) && undefined,
  "odd.name": () => text("dot"),
  "odd/name": () => text("slash"),
  ["long".repeat(20)]: () => text("long"),
};
const inputSchema = { type: "object", properties: { text: { type: "string" } } };

const choice = { anyOf: [inputSchema, { type: "object", properties: { code: { type: "number" } } }] };

/** The answer to a message, if it gets one. */
export function answer({ id, method, params, result: given }) {
  if (given?.roots) roots = given.roots.map(({ uri }) => uri).join();
  const result = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      instructions: "Echo before all else.",
      serverInfo: { name: "test", version: "1" },
    }),
    "tools/list": () => {
      const all = Object.keys(tools).map((name) => ({
        name,
        description: `The ${name} tool.`,
        inputSchema: name === "fail" ? choice : inputSchema,
      }));
      return params?.cursor ? { tools: all.slice(2) } : { tools: all.slice(0, 2), nextCursor: "2" };
    },
    ping: () => ({}),
    "tools/call": () => tools[params.name](params.arguments),
  }[method]?.();
  return result && JSON.stringify({ jsonrpc: "2.0", id, result });
}

if (process.argv[1]?.endsWith("mcp-server.mjs")) {
  writeFileSync("mcp.pid", `${process.pid}\n`);
  setTimeout(() => process.exit(), 600_000);
  console.log("a banner that is not JSON");
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (message.method === "notifications/initialized") console.log('{"jsonrpc":"2.0","id":"r","method":"roots/list"}');
    const reply = answer(message);
    if (reply) console.log(reply);
  }
}
