import {
  type AgentConnection,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  PROTOCOL_VERSION,
  RequestError,
  type Stream,
} from "@agentclientprotocol/sdk";
import { build } from "../../protocol/build.ts";
import { isRefusal, messageOf, type RefusalKind } from "../../protocol/refusal.ts";
import { type Machine, Sessions } from "./sessions.ts";

/** It offers no `session/close`, which would have to stop the turn. */
const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "segue", title: "Segue", version: build.version },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {} },
  },
  authMethods: [],
};

const INTERNAL_ERROR = -32603;
const ERROR_CODES: Partial<Record<RefusalKind, number>> = { invalid: -32602, tooLarge: -32602, missing: -32002 };

/** Answers one editor until its stream ends, and gives the cause of that. Turns go on without it. */
export async function serveEditor(machine: Machine, stream: Stream): Promise<unknown> {
  let abilities: ClientCapabilities = {};
  const sessions: Sessions = new Sessions(machine, () => ({ client: connection.client, abilities }));
  const connection: AgentConnection = agent({ name: "segue" })
    .onRequest("initialize", ({ params }) => {
      abilities = params.clientCapabilities ?? {};
      return INTRODUCTION;
    })
    .onRequest("session/new", ({ params }) => explained(() => sessions.begin(params)))
    .onRequest("session/load", ({ params }) => explained(() => sessions.join(params, true)))
    .onRequest("session/resume", ({ params }) => explained(() => sessions.join(params, false)))
    .onRequest("session/list", ({ params }) => explained(() => sessions.list(params)))
    .onRequest("session/set_mode", ({ params: { sessionId, modeId } }) =>
      explained(async () => {
        await sessions.get(sessionId).choose("mode", modeId);
        return {};
      }),
    )
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) =>
      explained(async () => ({ configOptions: await sessions.get(sessionId).choose(configId, `${value}`) })),
    )
    .onRequest("session/prompt", ({ params, signal }) =>
      explained(async () => {
        const session = sessions.get(params.sessionId);
        // The signal aborts, too, when the editor goes.
        signal.addEventListener("abort", () => connection.signal.aborted || session.cancel());
        return { stopReason: await session.prompt(params.prompt) };
      }),
    )
    .onNotification("session/cancel", ({ params }) => explained(() => sessions.get(params.sessionId).cancel()))
    .connect(stream);
  await connection.closed;
  sessions.close();
  return connection.signal.reason;
}

/** Editors show an error's message, where the SDK would put only "Internal error". */
async function explained<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new RequestError((isRefusal(error) && ERROR_CODES[error.kind]) || INTERNAL_ERROR, messageOf(error));
  }
}
