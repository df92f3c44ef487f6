import { Capture } from "./capture.ts";
import { grantedByTool } from "./grant.ts";
import { textAt } from "./input.ts";
import { oneLine } from "./text.ts";
import type { Tool, ToolResult } from "./tool.ts";
import { allowedUrl, fetchPage } from "./web/fetch.ts";

const KEPT = { head: 30_000, tail: 2_000 };

export function browserTool(allowHosts: () => string[] | null, outputs: string): Tool {
  async function browse(url: URL, signal: AbortSignal): Promise<ToolResult> {
    const page = await fetchPage(url, allowHosts(), signal);
    const { pageText } = await import("./web/readable.ts");
    const capture = new Capture(outputs, KEPT);
    capture.write(Buffer.from(pageText(page)));
    capture.end();
    const heading = page.ok ? `Content of ${page.url}` : `Error: ${page.url} answered with HTTP ${page.status}`;
    return { status: page.ok ? "ok" : "failed", content: `${heading}\n\n${capture.text() || "The page has no text."}` };
  }

  return {
    name: "browser",
    description: "Fetch a web page as Markdown. It runs no JavaScript.",
    parameters: { type: "object", properties: { url: { type: "string" } }, required: ["url"] },
    example: { argument: "https://example.com/docs", body: "" },
    fromText: (argument, body) => ({ url: argument.trim() || body }),

    async prepare(input) {
      const url = allowedUrl(textAt(input, "url").trim(), allowHosts());
      return {
        summary: oneLine(url.href),
        preview: { kind: "text", text: url.href },
        harmless: false,
        ...grantedByTool("browser"),
        editable: { text: url.href, input: (edited) => ({ url: edited }) },
        run: ({ signal }) =>
          browse(url, signal).catch((error): ToolResult => {
            if (signal.aborted) return { status: "interrupted", content: "The user interrupted the fetch." };
            throw error;
          }),
      };
    },
  };
}
