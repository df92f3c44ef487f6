import * as z from "zod/mini";
import { isConfined } from "../protocol/permissions.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { Capture } from "./capture.ts";
import { type Clearance, grantedByTool } from "./grant.ts";
import type { Limits } from "./limits.ts";
import { oneLine } from "./text.ts";
import type { ToolContext, ToolResult } from "./tool.ts";
import { defineTool } from "./tool.ts";
import { allowedUrl, fetchPage, type Page, type UrlCheck } from "./web/fetch.ts";
import { hostClearance, hostOf, requireAllowedHost } from "./web/hosts.ts";

const KEPT = { head: 30_000, tail: 2_000 };
/** A last resort for a page that the libraries choke on. */
const CONVERSION_SECONDS = 20;

export const browser = defineTool({
  name: "browser",
  description:
    "Fetch a web page as Markdown. It runs no JavaScript, and takes pages of up to 5 MB; a long one is cut, and saved whole in a file.",
  input: z.object({ url: z.string() }),
  readOnly: true,
  example: { argument: "https://example.com/docs", body: "" },
  fromText: (argument, body) => ({ url: argument.trim() || body }),

  prepare(input, context) {
    const { limits } = context;
    const url = allowedUrl(input.url.trim(), (each, subject) => requireAllowedHost(each, limits, subject));
    return {
      summary: oneLine(url.href),
      preview: { kind: "text", text: url.href },
      ...clearanceOf(url, limits),
      editable: { text: url.href, input: (edited) => ({ url: edited }) },
      run: ({ signal }) =>
        browse(url, context, signal).catch((error): ToolResult => {
          if (signal.aborted) return { status: "interrupted", content: "The user interrupted the fetch." };
          throw error;
        }),
    };
  },
});

/** Under confinement, "always" is for one host, as it is for commands. */
function clearanceOf(url: URL, limits: Limits): Clearance {
  const [byHost, byTool] = [hostClearance(url, limits), grantedByTool("browser")];
  return {
    ...byHost,
    grant: isConfined(limits.mode()) ? byHost.grant : byTool.grant,
    isCoveredBy: (grants) => byHost.isCoveredBy(grants) || byTool.isCoveredBy(grants),
  };
}

async function browse(url: URL, { limits, outputs, programs }: ToolContext, signal: AbortSignal): Promise<ToolResult> {
  const checkRedirect: UrlCheck = (next, subject) => {
    requireAllowedHost(next, limits, subject);
    const { confined, isCoveredBy } = clearanceOf(next, limits);
    if (!isConfined(limits.mode()) || hostOf(next) === hostOf(url) || confined || isCoveredBy(limits.grants())) return;
    throw new Refusal("denied", `${subject} is on another host. To ask the user for that one, fetch it directly.`);
  };
  const page = await fetchPage(url, checkRedirect, signal);
  const text = await textOf(page, programs, signal);
  const capture = new Capture(outputs(), KEPT);
  capture.write(Buffer.from(text));
  capture.end();
  const heading = page.ok ? `Content of ${page.url}` : `Error: ${page.url} answered with HTTP ${page.status}`;
  return { status: page.ok ? "ok" : "failed", content: `${heading}\n\n${capture.text() || "The page has no text."}` };
}

async function textOf({ url, type, bytes }: Page, programs: string, signal: AbortSignal): Promise<string> {
  const { inThread } = await import("./worker/thread.ts");
  const charset = type.params.get("charset") ?? undefined;
  const late = AbortSignal.timeout(CONVERSION_SECONDS * 1000);
  try {
    const source = { url: url.href, isHtml: /html/.test(type.subtype), charset, bytes };
    return await inThread(programs, "pageText", source, AbortSignal.any([signal, late]));
  } catch (error) {
    const cause = late.aborted ? `it took over ${CONVERSION_SECONDS} s` : messageOf(error);
    throw new Refusal("invalid", `${url} could not be converted (${cause}). Download it in the shell.`);
  }
}
