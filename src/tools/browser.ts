import * as z from "zod/mini";
import { Capture } from "./capture.ts";
import { grantedByTool } from "./grant.ts";
import { oneLine } from "./text.ts";
import type { ToolContext, ToolResult } from "./tool.ts";
import { defineTool } from "./tool.ts";
import { allowedUrl, fetchPage } from "./web/fetch.ts";

const KEPT = { head: 30_000, tail: 2_000 };

export const browser = defineTool({
  name: "browser",
  description:
    "Fetch a web page as Markdown. It runs no JavaScript, and takes pages of up to 5 MB; a long one is cut, and saved whole in a file.",
  input: z.object({ url: z.string() }),
  readOnly: true,
  example: { argument: "https://example.com/docs", body: "" },
  fromText: (argument, body) => ({ url: argument.trim() || body }),

  prepare(input, context) {
    const url = allowedUrl(input.url.trim(), context.allowHosts());
    return {
      summary: oneLine(url.href),
      preview: { kind: "text", text: url.href },
      harmless: false,
      ...grantedByTool("browser"),
      editable: { text: url.href, input: (edited) => ({ url: edited }) },
      run: ({ signal }) =>
        browse(url, context, signal).catch((error): ToolResult => {
          if (signal.aborted) return { status: "interrupted", content: "The user interrupted the fetch." };
          throw error;
        }),
    };
  },
});

async function browse(url: URL, { allowHosts, outputs }: ToolContext, signal: AbortSignal): Promise<ToolResult> {
  const page = await fetchPage(url, allowHosts(), signal);
  const { pageText } = await import("./web/readable.ts");
  const capture = new Capture(outputs(), KEPT);
  capture.write(Buffer.from(pageText(page)));
  capture.end();
  const heading = page.ok ? `Content of ${page.url}` : `Error: ${page.url} answered with HTTP ${page.status}`;
  return { status: page.ok ? "ok" : "failed", content: `${heading}\n\n${capture.text() || "The page has no text."}` };
}
