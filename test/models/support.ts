import { settingLookup } from "../../src/config/lookup.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { startModelServer } from "../support/model-server.ts";

/** A model on each wire, given the scripted server's addresses. */
export const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-6",
  responses: "openai/gpt-5.3-codex",
  chat: "local/mock",
};
export const WIRES = Object.keys(MODELS);

export const TOOLS = ["shell", "save", "read"].map((name) => ({
  name,
  description: `The ${name} tool.`,
  parameters: { type: "object", properties: {} },
}));

export const sourcesOf = (env, providers = []) => ({ lookup: settingLookup(env), providers });
export const user = (content, more) => ({ role: "user", content, ...more });
export const resultOf = ({ id, tool }, content) => ({ role: "system", content, call_id: id, metadata: { tool } });
export const shell = (command, id) => ({ name: "shell", input: { command }, id });

/** A scripted server, and a way to ask it for one reply. Providers with a fixed address are moved to it. */
export async function connect(env = {}, gateways = {}) {
  const server = await startModelServer();
  const moved = ["openrouter", "gemini", "deepseek", "groq", "xai", "mistral", "moonshot", "lab"].map((name) => ({
    name,
    baseUrl: `${server.url}/v1`,
    apiKey: `${name}-key`,
  }));
  const sources = { ...sourcesOf({ ...server.env, ...env }, moved), gateways };
  const seen = { text: "", reasoning: "", waits: [] };
  const ask = (model, messages = [user("hi")], { signal = new AbortController().signal, onText, ...request } = {}) => {
    const restarted = () => Object.assign(seen, { text: "", reasoning: "" });
    restarted();
    const progress = {
      grew(part, text) {
        seen[part] += text;
        onText?.();
      },
      waiting: (retry) => seen.waits.push(retry),
      restarted,
    };
    const whole = { messages, tools: TOOLS, format: "tool", stream: true, folder: "/nonexistent/c", ...request };
    return resolveModel(MODELS[model] ?? model, sources).generate(whole, progress, signal);
  };
  return { server, sources, ask, seen, lastBody: () => server.requests.at(-1).body };
}

export const failureOf = (reply) =>
  reply.then(
    () => Promise.reject(new Error("The request did not fail.")),
    (error) => error,
  );

/** The header of a PNG of that width, which is all that Segue and the scripted server read. */
export function png(width) {
  const bytes = Buffer.from("89504e470d0a1a0a0000000d4948445200000000000000010806000000", "hex");
  bytes.writeUInt32BE(width, 16);
  return bytes;
}

/** A chat completions event. */
export const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
