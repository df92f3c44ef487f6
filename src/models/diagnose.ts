import type { IncomingHttpHeaders } from "node:http";
import type { Trouble } from "./failure.ts";
import type { Optional } from "./history/prompt.ts";
import type { FailureKind } from "./model.ts";
import type { Target } from "./wires/wire.ts";

/** What a failed try means, and what to do about it. */
export interface Diagnosis {
  kind: FailureKind;
  /** One sentence, fit for a countdown. */
  cause: string;
  /** The user's next step. */
  advice: string;
  /** Another try may work, after `waitMs` if the provider has said how long. */
  passing?: boolean;
  waitMs?: number;
  /** The reply had no answer in it. */
  empty?: boolean;
  /** A try without this may work. */
  objectsTo?: Optional;
  window?: number;
}

const LONGEST_QUOTE = 400;
const REWORD = "Reword the request, or change /model.";

const OVERFLOW =
  /context[ _-]?(length|window|size|limit)|prompt (is )?too long|maximum (prompt|model) length|input token count|reduce the length of the messages|request_too_large/i;
const WINDOWS = [
  /"n_ctx":(\d+)/,
  /maximum (?:context|prompt|model) length (?:is |of |\()(\d+)/,
  /context (?:size|length) (?:\(|of only |is only )(\d+)/,
  /> (\d+)(?: maximum|,)/,
  /tokens allowed \(?(\d+)/,
];
const BAD_KEY = /(invalid|incorrect|valid)[ _](x-)?api[ _-]key|api key (not valid|expired)|authentication_error/i;
const NO_CREDIT = /insufficient[ _](quota|balance|credits)|credit balance|(any|available) credits/i;
/** A 403 may as well be about a region, a spending limit, a filter or a firewall. */
const ABOUT_KEY = /api[ _-]?key|\btoken\b|authenticat|authorization|unauthorized|credential/i;
const AGAINST_POLICY = /invalid_prompt|(content|bio|cyber)_policy|"content_filter"|requires moderation/i;
const WANTS_RESPONSES = /\b(use|only supported in) (the )?(\/?v1\/)?responses/i;
/** The status that an error inside a stream would have had, by its type or code. */
const STATUSES: [RegExp, number][] = [
  [/tool_use_failed/, 500],
  [/rate_limit/, 429],
  [/authentication_error/, 401],
  [/billing_error/, 402],
  [/permission_error/, 403],
  [/not_found_error/, 404],
  [/"(invalid_\w+|(\w+_)?image_\w+|\w+_policy|content_filter|data_residency_mismatch)"|invalid_request/, 400],
];
const NO_MODEL = /model_not_found|not a valid model|model not exist|model not found/i;

export function diagnose(trouble: Trouble, target: Target): Diagnosis {
  const { label, address, addressPlace, proxy } = target.endpoint;
  const where = address.origin + address.pathname;
  switch (trouble.fault) {
    case "unreachable": {
      const advice = `Check that it is up, and check ${proxy ? "HTTPS_PROXY" : addressPlace}.`;
      return {
        kind: "unreachable",
        cause: `${label} does not answer at ${where} (${trouble.cause}).`,
        advice,
        passing: trouble.passing,
      };
    }
    case "untrusted": {
      const advice =
        "If a private authority signed it, /exit, set NODE_EXTRA_CA_CERTS to that authority's PEM file, and start Segue again.";
      return {
        kind: "unreachable",
        cause: `The certificate of ${address.host} is not trusted (${trouble.cause}).`,
        advice,
      };
    }
    case "cut":
      return { kind: "other", cause: `${label} broke off before the reply's end.`, advice: "", passing: true };
    case "silent":
    case "stalled": {
      const what = trouble.fault === "silent" ? "was silent" : "sent only keep-alives";
      const advice = "If it needs longer, raise GPTME_LLM_API_TIMEOUT.";
      return { kind: "other", cause: `${label} ${what} for ${trouble.seconds} s.`, advice, passing: true };
    }
    case "declined":
      return { kind: "other", cause: `${label} refused to answer${quoted(trouble.detail, target)}`, advice: REWORD };
    case "empty": {
      const cause = `${label} sent an empty reply${quoted(trouble.detail ?? "", target)}`;
      return { kind: "other", cause, advice: REWORD, passing: true, empty: true };
    }
    case "spent": {
      const advice = "Lower /effort, or raise max_tokens or the server's context size.";
      return { kind: "other", cause: `${label} reached the output limit before it began to answer.`, advice };
    }
    case "stopped":
      return { kind: "other", cause: `${label} ended the reply early${quoted(trouble.detail, target)}`, advice: "" };
    case "unreadable":
      return { kind: "other", cause: `What ${where} sent is not a model's reply.`, advice: `Check ${addressPlace}.` };
    case "reported":
      return reported(trouble, target);
  }
}

function reported(
  { status: given, headers = {}, body }: Extract<Trouble, { fault: "reported" }>,
  target: Target,
): Diagnosis {
  const { label, address, key, keyPlace, addressPlace, gatewayPlace } = target.endpoint;
  const error = errorIn(body);
  const all = (typeof body === "string" ? body : (JSON.stringify(body) ?? "")).slice(0, 10_000);
  const status = given ?? statusOf(error.code, all);
  const cause = (what: string): string => `${label} ${what}${given ? ` (${given})` : ""}${quoted(error.text, target)}`;

  const isAboutKey = status === 400 ? BAD_KEY.test(all) : status === 403 && ABOUT_KEY.test(error.text);
  if (status === 401 || (isAboutKey && !AGAINST_POLICY.test(all))) {
    const advice = `${key ? "Check" : "Set"} ${keyPlace}, or run /setup.`;
    return { kind: "auth", cause: cause(key ? "refused the key" : "wants a key"), advice };
  }
  if (status === 402 || NO_CREDIT.test(all)) {
    const kind = status === 429 ? "rateLimit" : "other";
    return { kind, cause: cause("wants payment"), advice: "Add credit there, or change /model." };
  }
  const wait = { passing: true, waitMs: retryAfter(headers, all), advice: "Try later, or change /model." };
  if (status === 429) return { kind: "rateLimit", cause: cause("is limiting requests"), ...wait };
  if (status === 413 || OVERFLOW.test(all)) {
    const window = Number(WINDOWS.map((pattern) => pattern.exec(all)?.[1]).find(Boolean)) || undefined;
    const advice = "Shorten the prompt, run /compact, or choose a model with a larger window.";
    return { kind: "overflow", cause: cause("found the context too long"), advice, window };
  }
  const objectsTo = objection(all.replaceAll(target.name, ""), status);
  if (status < 500 && AGAINST_POLICY.test(all)) {
    const image = /image_content_policy/.test(all) ? "images" : undefined;
    return { kind: "other", cause: cause("refused the prompt"), advice: REWORD, objectsTo: image };
  }
  if (target.wire.name === "chat" && WANTS_RESPONSES.test(all)) {
    const advice = `Set api = "responses" under ${gatewayPlace}.`;
    return { kind: "other", cause: cause("wants the Responses API"), advice, objectsTo: "api" };
  }
  if (status === 404 || status === 405 || NO_MODEL.test(all)) {
    const lacksRoute = target.wire.name === "responses" && !NO_MODEL.test(all) && !objectsTo;
    const advice = `Check the model's name (/models lists some) and ${addressPlace}.`;
    return {
      kind: "notFound",
      cause: cause(`does not have ${target.name} at ${address.host}`),
      advice,
      objectsTo: lacksRoute ? "api" : objectsTo,
    };
  }
  if (status === 403) {
    const advice = `Check that your account, region and network may use ${target.name}, and check ${keyPlace}.`;
    return { kind: "other", cause: cause("forbade the request"), advice };
  }
  if (status >= 300 && status < 400) {
    const advice = `A key is never sent on to another address, so correct ${addressPlace}.`;
    return { kind: "other", cause: `${label} redirects to ${headers.location ?? "elsewhere"} (${status}).`, advice };
  }
  if (/does not support tools|--jinja|--enable-auto-tool-choice/.test(all)) {
    return { kind: "other", cause: cause("takes no native calls"), advice: "Use --tool-format markdown." };
  }
  if (status >= 500 || status === 408 || status === 409)
    return { kind: "other", cause: cause("failed"), ...wait, objectsTo };
  return { kind: "other", cause: cause("refused the request"), advice: "", objectsTo };
}

/** Ends a sentence with a server's words, less any secret that they repeat. */
function quoted(text: string, { endpoint: { key = "", headers } }: Target): string {
  const secrets = [...(key.length > 3 ? [key] : []), ...Object.values(headers).filter((value) => value.length > 11)];
  const hidden = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
  const quote = hidden.slice(0, LONGEST_QUOTE).replace(/\s+/g, " ").trim();
  return `${quote ? `: ${quote}` : ""}${/[.!?]$/.test(quote) ? "" : "."}`;
}

/** Gemini puts its error in an array, Ollama gives a string, and OpenRouter quotes the provider behind it. */
function errorIn(body: unknown): { text: string; code?: unknown } {
  type Shape = { error?: unknown; message?: unknown; detail?: unknown; code?: unknown; metadata?: { raw?: unknown } };
  const outer = ((Array.isArray(body) ? body[0] : body) ?? "") as Shape | string;
  const inner = typeof outer === "string" ? outer : ((outer.error ?? outer) as Shape | string);
  if (typeof inner === "string") return { text: inner.trimStart().startsWith("<") ? "" : inner };
  const texts = [inner.message ?? inner.detail, inner.metadata?.raw].filter((text) => typeof text === "string");
  return { text: texts.join(": "), code: inner.code };
}

/** An error inside a stream has no status of its own. */
function statusOf(code: unknown, all: string): number {
  if (Number(code) >= 400 && Number(code) < 600) return Number(code);
  return STATUSES.find(([pattern]) => pattern.test(all))?.[1] ?? 500;
}

/** llama.cpp refuses an image with 500, and OpenRouter with 404. */
function objection(text: string, status: number): Optional | undefined {
  if (status === 400 || status === 422) {
    if (text.includes("stream_options")) return "usage";
    if (text.includes("eager_input_streaming")) return "eagerInput";
    if (/reasoning[. ]summar/i.test(text)) return "summaries";
    if (/signature|thinking|reasoning(?![_.]effort)|encrypted/i.test(text)) return "reasoning";
  }
  return status <= 500 && /image|\bvision|multi-?modal/i.test(text) ? "images" : undefined;
}

/** Gemini says it in the body, as a RetryInfo, which a gateway may quote inside its own error. */
function retryAfter(
  { "retry-after": after = "", "retry-after-ms": ms }: IncomingHttpHeaders,
  body: string,
): number | undefined {
  const inBody = Number(/retryDelay[\\": ]+([\d.]+)s/.exec(body)?.[1]) * 1000;
  const waits = [
    Number(ms),
    /^\d+(\.\d+)?$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    inBody,
  ];
  return waits.find((wait) => wait >= 0);
}
