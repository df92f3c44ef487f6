import { messageOf } from "../../../protocol/refusal.ts";
import { webRoutes } from "../../../protocol/web.ts";
import { Observable } from "../parts/observable.ts";
import { pause } from "../parts/pause.ts";
import { fetchInTime } from "./deadline.ts";

const KEY = "segue.token";
const RETRY_MS = 1000;
const LONGEST_TOKEN = 16_384;
const WRONG_TOKEN = "The server did not accept that token.";

/** The server's token. It is kept in localStorage, which belongs to one origin; a cookie would reach every port. */
export class Credential extends Observable {
  token: string | null = localStorage.getItem(KEY);
  /** A link's code or token is being tried. */
  checking = false;
  /** Why the last one was refused. */
  problem: string | null = null;

  constructor() {
    super();
    this.#takeFromAddress();
    addEventListener("hashchange", () => this.#takeFromAddress());
    addEventListener("storage", () => this.#adopt(localStorage.getItem(KEY)));
  }

  /** Keeps a token if the server accepts it, so that a bad link cannot sign a browser out. */
  offer(token: string): Promise<void> {
    return this.#check(async () => {
      // No header could carry it.
      if (/[^\x20-\xff]/.test(token) || token.length > LONGEST_TOKEN) throw new Error(WRONG_TOKEN);
      await requireOk(
        await patiently(webRoutes.session, { headers: { Authorization: `Bearer ${token}` } }),
        WRONG_TOKEN,
      );
      return token;
    });
  }

  /** The server answered 401 to this token. */
  refused(token: string | null): void {
    if (token === null || token !== this.token) return;
    this.problem = "The server no longer accepts the token that this browser had.";
    localStorage.removeItem(KEY);
    this.#adopt(null);
  }

  #takeFromAddress(): void {
    // A token may hold a plus sign, and holds no space.
    const fragment = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
    const [code, token] = [fragment.get("code"), fragment.get("userToken")];
    if (code === null && token === null && !fragment.has("baseUrl")) return;
    history.replaceState(null, "", location.pathname + location.search);
    if (code) void this.#check(() => exchange(code));
    else if (token && token !== this.token) void this.offer(token);
  }

  async #check(obtain: () => Promise<string>): Promise<void> {
    this.checking = true;
    this.changed();
    let token: string | undefined;
    try {
      token = await obtain();
      this.problem = null;
      localStorage.setItem(KEY, token);
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.checking = false;
    this.#adopt(token ?? this.token);
  }

  #adopt(token: string | null): void {
    this.token = token;
    this.changed();
  }
}

async function exchange(code: string): Promise<string> {
  // A try that timed out may still use up the code. The server knows a later try by this secret.
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const response = await patiently(webRoutes.session, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ code, attempt }),
  });
  await requireOk(response, "That link has been used, or is over ten minutes old.");
  return (await response.json()).token;
}

async function requireOk(response: Response, whenDenied: string): Promise<void> {
  if (response.ok) return;
  if (response.status === 401) throw new Error(whenDenied);
  if (response.status === 431)
    throw new Error("The request was too large for the server. Check the token, or clear this site's cookies.");
  const failure = await response.json().catch(() => null);
  throw new Error(
    typeof failure?.error === "string" ? failure.error : `The server answered with status ${response.status}.`,
  );
}

/** Asks until the server itself answers, and not a proxy in its place. */
async function patiently(path: string, init: RequestInit): Promise<Response> {
  for (;;) {
    const response = await fetchInTime(path, init);
    if (response && response.status <= 500) return response;
    await pause(RETRY_MS);
  }
}
