import { MIMEType } from "node:util";
import { build } from "../../protocol/build.ts";
import { refuseOver } from "../../protocol/limits.ts";
import { isRefusal, messageOf, Refusal } from "../../protocol/refusal.ts";
import { oneLine } from "../text.ts";

export interface Page {
  /** After redirects. */
  url: URL;
  ok: boolean;
  status: number;
  type: MIMEType;
  bytes: Buffer;
}

const LARGEST_PAGE = 5 * 1024 * 1024;
const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": `Mozilla/5.0 (compatible; Segue/${build.version})`,
  accept: "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5",
};

/** Refuses an address that may not be fetched. `subject` is how a message names it. */
export type UrlCheck = (url: URL, subject: string) => void;

export function allowedUrl(text: string, check: UrlCheck, base?: URL): URL {
  const url = URL.canParse(text, base) ? new URL(text, base) : null;
  const subject = base ? `${base} redirects to ${oneLine(text)}, which` : `"${oneLine(text)}"`;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Refusal("invalid", `${subject} is not an http or https URL.`);
  if (url.username || url.password)
    throw new Refusal("invalid", `A URL of ${url.host} holds credentials, which is not allowed.`);
  check(url, subject);
  return url;
}

export async function fetchPage(url: URL, check: UrlCheck, signal: AbortSignal, seconds = 30): Promise<Page> {
  const late = AbortSignal.timeout(seconds * 1000);
  try {
    return await follow(url, check, AbortSignal.any([signal, late]));
  } catch (error) {
    if (isRefusal(error)) throw error;
    const cause = late.aborted ? `no whole answer in ${seconds} s` : causeOf(error);
    throw new Refusal("unavailable", `Could not fetch ${url}: ${cause}.`);
  }
}

/** fetch says only "fetch failed". */
export function causeOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  return messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
}

async function follow(first: URL, check: UrlCheck, signal: AbortSignal): Promise<Page> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await fetch(url, { redirect: "manual", headers: HEADERS, signal });
    try {
      const location = REDIRECTS.includes(response.status) && response.headers.get("location");
      if (!location) return await readPage(url, response);
      url = allowedUrl(location, check, url);
    } finally {
      if (!response.bodyUsed) await response.body?.cancel();
    }
  }
  throw new Refusal("unavailable", `${first} redirects more than ${MOST_REDIRECTS} times.`);
}

async function readPage(url: URL, { ok, status, headers, body }: Response): Promise<Page> {
  const type = new MIMEType(headers.get("content-type")?.split(",")[0] || "text/plain");
  if (type.type !== "text" && !/(json|xml|javascript|yaml|toml)$/.test(type.subtype)) {
    throw new Refusal("invalid", `${url} is ${type.essence}, not text (HTTP ${status}). Download it in the shell.`);
  }
  refuseOver(LARGEST_PAGE, Number(headers.get("content-length")), `${url}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    refuseOver(LARGEST_PAGE, size, `${url}`);
    chunks.push(chunk);
  }
  return { url, ok, status, type, bytes: Buffer.concat(chunks) };
}
