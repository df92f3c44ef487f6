import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import { newId } from "../../protocol/id.ts";
import { isCommand } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { ApprovalAnswer, TurnOptions } from "../../protocol/requests.ts";
import { activityOf } from "../../protocol/state.ts";
import { HttpFailure } from "../failures.ts";
import { existingConversation } from "../input.ts";
import { EventStream, frameOf } from "./event-stream.ts";
import type { Feed } from "./feed.ts";
import { autoConfirm, count, optionalText, requireMainBranch } from "./fields.ts";
import { type Api, CONVERSATION, type Route, route } from "./route.ts";
import type { Session } from "./sessions.ts";
import { pendingTool } from "./shapes.ts";

const FIRST_TOKEN_WAIT_MS = 5000;

const stepBody = z.object({
  session_id: z.string(),
  message: optionalText,
  model: optionalText,
  branch: optionalText,
  stream: z.nullish(z.boolean()),
  auto_confirm: autoConfirm,
  temperature: z.nullish(z.number().check(z.minimum(0))),
  max_tokens: z.nullish(count),
});

const confirmBody = z.object({
  session_id: optionalText,
  tool_id: z.string(),
  action: z.enum(["confirm", "edit", "skip", "auto"]),
  content: optionalText,
  count: z.nullish(count),
});

export const turnRoutes: Route[] = [
  route({
    method: "GET",
    path: `${CONVERSATION}/events`,
    summary: "The conversation's events, whoever causes them. Makes a session if none is named",
    produces: "text/event-stream",
    query: z.object({ session_id: z.optional(z.string()) }),
    handle({ site, sessions, feeds }, { c, query }) {
      const { id } = existingConversation(c, site.places);
      const session = query.session_id ? sessions.use(query.session_id, id) : sessions.create(id);
      return feeds.inOrder(id, async (feed) => {
        const stream = new EventStream(c);
        stream.send(greeting(feed, session));
        void feeds.hold(id, () => feed.audience.seat(stream, session));
        return stream.response;
      });
    },
  }),
  route({
    method: "POST",
    path: `${CONVERSATION}/step`,
    summary: "Begin a turn. Returns at its first token, or after 5 seconds",
    body: stepBody,
    async handle(api, { c, body }) {
      const { id, folder } = existingConversation(c, api.site.places);
      const session = api.sessions.use(body.session_id, id);
      requireMainBranch(folder, body.branch);
      const error = await step(api, session, body);
      if (error) throw new HttpFailure(500, error, { status: "error", session_id: session.id });
      return { status: "ok", message: "Step started", session_id: session.id };
    },
  }),
  route({
    method: "POST",
    path: `${CONVERSATION}/tool/confirm`,
    summary: "Answer a pending tool call. The first answer from any view wins",
    body: confirmBody,
    handle({ site, sessions, feeds }, { c, body }) {
      const { id } = existingConversation(c, site.places);
      if (body.session_id) sessions.use(body.session_id, id);
      const [answer, message] = answerOf(body);
      return feeds.inOrder(id, async (feed) => {
        if (feed.narrator.ranUnasked(body.tool_id)) {
          if (body.action === "confirm") return { status: "ok", message };
          throw new Refusal("missing", `The tool call ${body.tool_id} needed no approval, and has begun already.`);
        }
        if (!feed.state?.approvals.some(({ id: waiting }) => waiting === body.tool_id)) {
          throw new Refusal("missing", `No tool call ${body.tool_id} is pending. It may have been answered already.`);
        }
        await (await feed.host()).request("approval/answer", { id: body.tool_id, answer });
        return { status: "ok", message };
      });
    },
  }),
  route({
    method: "POST",
    path: `${CONVERSATION}/interrupt`,
    summary: "End the turn, keeping the reply so far",
    body: z.object({ session_id: z.string() }),
    handle({ site, sessions, feeds }, { c, body }) {
      const { id } = existingConversation(c, site.places);
      sessions.use(body.session_id, id);
      return feeds.inOrder(id, async (feed) => {
        if (!feed.state?.turn) return { status: "ok", message: "No generation is in progress" };
        await interrupt(feed);
        return { status: "ok", message: "Interrupted" };
      });
    },
  }),
];

function greeting({ state, narrator }: Feed, { id, lastError, backlog }: Session): string {
  const connected = frameOf({
    type: "connected",
    session_id: id,
    generating: state !== null && activityOf(state) === "working",
    last_error: lastError,
    pending_tools: state?.approvals.map(pendingTool) ?? [],
  });
  return connected + (backlog ?? narrator.replySoFar().map(frameOf).join(""));
}

/** Resolves with the error, if the model failed before its first token. */
async function step(
  { feeds, sessions }: Api,
  session: Session,
  body: z.infer<typeof stepBody>,
): Promise<string | null> {
  const { message } = body;
  if (message && isCommand(message)) throw new Refusal("invalid", "Post a command as a message, not with a step.");
  const turn: TurnOptions = {
    autoApprove: body.auto_confirm ?? session.autoConfirm,
    oneCallAtATime: true,
    model: body.model || undefined,
    stream: body.stream ?? undefined,
    temperature: body.temperature ?? undefined,
    maxTokens: body.max_tokens ?? undefined,
  };
  const { begun } = await feeds.inOrder(session.conversation, async (feed) => {
    feed.requireIdle("Another step");
    const link = await feed.host();
    const id = newId();
    // gptme ignores `message`, so its clients may have posted the prompt as well.
    const last = link.state.history.messages.at(-1);
    const posted = last?.role === "user" && last.content === message;
    for (const other of sessions.of(session.conversation)) Object.assign(other, { lastError: null, backlog: null });
    feed.ownTurn = id;
    if (message && session.openStreams === 0) feed.audience.keepFor(session);

    const waiting = new AbortController();
    const { signal } = waiting;
    const over = feeds.hold(session.conversation, () => feed.audience.until("over", signal));
    const timeUp = sleep(FIRST_TOKEN_WAIT_MS, undefined, { signal }).catch(() => {});
    const first = Promise.race([feed.audience.until("output", signal), over, timeUp]);
    void over.then(() => waiting.abort());
    try {
      if (message && !posted) await link.request("input/submit", { id, text: message, turn });
      else await link.request("turn/start", { id, turn });
    } catch (error) {
      waiting.abort();
      throw error;
    }
    return { begun: first.then(() => session.lastError) };
  });
  return begun;
}

/** Resolves once the turn is over, so that the client's next step is not refused. */
async function interrupt(feed: Feed): Promise<void> {
  const link = await feed.host();
  const turn = link.state.turn?.id;
  if (turn === undefined) return;
  const ended = new Promise<void>((resolve) => {
    const stop = link.subscribe(() => {
      if (link.status.kind === "live" && link.state.turn?.id === turn) return;
      stop();
      resolve();
    });
  });
  await link.interrupt();
  await ended;
}

function answerOf({ action, content, count: further }: z.infer<typeof confirmBody>): [ApprovalAnswer, string] {
  switch (action) {
    case "confirm":
      return [{ kind: "yes" }, "Tool confirmed"];
    case "auto":
      return [{ kind: "yes", further: further ?? 1 }, "Tool confirmed, and the next ones"];
    case "skip":
      return [{ kind: "no", thisOnly: true }, "Tool skipped"];
    case "edit":
      if (!content) throw new Refusal("invalid", "The action edit needs content.");
      return [{ kind: "edit", text: content }, "Tool edited"];
  }
}
