import type { ClientRequest, IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { build } from "../protocol/build.ts";
import { isTooDeep, tryJson } from "../protocol/json.ts";
import { limits } from "../protocol/limits.ts";
import { ProviderError } from "./failure.ts";
import { ModelFailure } from "./model.ts";
import { bodyBytes } from "./wires/json.ts";
import type { Endpoint, Reader } from "./wires/wire.ts";

export interface Outgoing {
  path: string;
  headers?: Record<string, string>;
  /** With none, it is a GET. */
  body?: object;
  /** How long the server may send nothing at all, and how long nothing but keep-alives. */
  silenceMs: number;
  stallMs: number;
}

export interface Listener extends Reader {
  /** All that is needed has come; only the count of tokens may still follow. */
  isComplete(): boolean;
  /** How much of the reply has come. */
  size(): number;
}

const CONNECT_MS = 15_000;
const UNKNOWN_ISSUER = /SELF_SIGNED_CERT|^UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|^CERT_UNTRUSTED/;
const LINGER_MS = 1000;
const FULL_READ = 16 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * One request, read to its end. It resolves on an interrupt too, and rejects with a `ProviderError`.
 * Requests use node:http because loading `fetch` takes longer than the rest of a scripted turn.
 */
export async function exchange(
  endpoint: Endpoint,
  outgoing: Outgoing,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  const request = await open(endpoint, outgoing);
  const { silenceMs, stallMs } = outgoing;
  const timers: NodeJS.Timeout[] = [];
  const after = (ms: number, act: () => void): NodeJS.Timeout => {
    const timer = setTimeout(act, Math.min(ms, LONGEST_TIMER_MS));
    timers.push(timer);
    return timer;
  };
  let interrupt = (): void => {};
  let isOver = false;
  let isStale = false;
  let answer: IncomingMessage | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      const fail = (trouble: ProviderError["trouble"]): void => reject(new ProviderError(trouble));
      interrupt = resolve;
      signal.addEventListener("abort", interrupt);
      if (signal.aborted) resolve();
      const silence = after(silenceMs, () => fail({ fault: "silent", seconds: silenceMs / 1000 }));
      const stall = after(stallMs, () => fail({ fault: "stalled", seconds: stallMs / 1000 }));
      after(CONNECT_MS, () => {
        if (request.socket?.connecting ?? true) fail({ fault: "unreachable", cause: "timed out", passing: true });
      });
      request.on("error", (error) => {
        const trouble = troubleOf(error);
        // The response hears of a cut too, and may still hold what came during a pause.
        if (trouble.fault === "cut" && answer) return;
        isStale = trouble.fault === "cut" && request.reusedSocket && !isOver;
        if (isStale) resolve();
        else fail(trouble);
      });
      request.on("response", (response) => {
        answer = response;
        const body = bodyReader(response, listener);
        const take = (read: () => boolean): void => {
          try {
            if (isOver) return;
            const wasComplete = listener.isComplete();
            isOver = read();
            if (isOver) resolve();
            else if (!wasComplete && listener.isComplete()) after(LINGER_MS, resolve);
          } catch (error) {
            isOver = true;
            reject(error instanceof TypeError ? new ProviderError({ fault: "unreadable" }) : error);
          }
        };
        response.setEncoding("utf8").on("data", (text: string) => {
          if (isOver) return;
          const before = listener.size();
          silence.refresh();
          take(() => body.feed(text));
          if (listener.size() > before) stall.refresh();
          if (text.length < FULL_READ) return;
          // Node would read up to 2 MB of a fast server's reply before it answers anyone else.
          response.pause();
          setImmediate(() => response.resume());
        });
        response.on("end", () => take(body.end));
        response.on("error", () => {
          // What came during a pause may be the reply's end.
          const rest: string | null = response.read();
          if (rest !== null) take(() => body.feed(rest));
          fail({ fault: "cut" });
        });
      });
      request.end(outgoing.body && bodyBytes(outgoing.body));
    });
  } finally {
    isOver = true;
    signal.removeEventListener("abort", interrupt);
    for (const timer of timers) clearTimeout(timer);
    // Closing is what stops a provider generating. A connection whose reply is whole is left for the next request.
    if (!answer?.complete) request.destroy();
  }
  // The server had closed the kept connection, as llama.cpp does after a stream. That is no failure of its own.
  if (isStale) await exchange(endpoint, outgoing, listener, signal);
}

async function open(
  { address, proxy, headers: own }: Endpoint,
  { path, headers, body }: Outgoing,
): Promise<ClientRequest> {
  const url = new URL(address);
  url.pathname += path;
  const { request } =
    url.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  return request(url, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", "user-agent": `segue/${build.version}`, ...headers, ...own },
    agent: proxy ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy) : undefined,
  });
}

/** Each returns whether the reply is over. */
function bodyReader(response: IncomingMessage, reader: Reader): { feed(text: string): boolean; end(): true } {
  const { statusCode: status = 0, headers } = response;
  let isOver = false;
  /** The body until it shows itself to be a stream, which servers label in many ways. */
  let text: string | null = "";
  let sinceEvent = 0;
  const parser = createParser({
    onEvent({ data }) {
      sinceEvent = 0;
      if (isOver || data.trim() === "") return;
      text = null;
      // The last event of chat completions is not JSON.
      const event = data.trim() === "[DONE]" ? { done: true } : tryJson(data);
      if (event === undefined) throw new ProviderError({ fault: "cut" });
      isOver = reader.event(checked(event));
    },
  });
  return {
    feed(piece) {
      sinceEvent += piece.length;
      if (sinceEvent > limits.frame) throw new ModelFailure("other", "The server sent more than a reply can hold.");
      if (text !== null) text += piece;
      if (status < 300) parser.feed(piece);
      return isOver;
    },
    end() {
      if (status >= 300)
        throw new ProviderError({ fault: "reported", status, headers, body: tryJson(text ?? "") ?? text });
      parser.feed("\n\n");
      if (text === null) return true;
      const whole = tryJson(text.trim());
      if (whole === undefined && /^\s*($|[{:])/.test(text)) throw new ProviderError({ fault: "cut" });
      reader.whole(checked(whole));
      return true;
    },
  };
}

function checked(data: unknown): object {
  if (typeof data !== "object" || data === null || isTooDeep(data, 48))
    throw new ProviderError({ fault: "unreadable" });
  const isError = ("error" in data && data.error) || ("type" in data && data.type === "error");
  if (isError) throw new ProviderError({ fault: "reported", body: data });
  return data;
}

function troubleOf({ code = "", message }: NodeJS.ErrnoException): ProviderError["trouble"] {
  if (code === "ECONNRESET" || code === "EPIPE") return { fault: "cut" };
  if (code.startsWith("HPE_")) return { fault: "unreadable" };
  if (UNKNOWN_ISSUER.test(code)) return { fault: "untrusted", cause: message.split(";")[0] ?? code };
  const causes: Record<string, string> = {
    ECONNREFUSED: "connection refused",
    ENOTFOUND: "no such host",
    EAI_AGAIN: "its name cannot be looked up",
    EPROTO: "it does not speak https",
  };
  return { fault: "unreachable", cause: causes[code] ?? (message || code), passing: !/^EPROTO$|CERT|^ERR_/.test(code) };
}
