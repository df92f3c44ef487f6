import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CallToolResult, Tool as RemoteTool } from "@modelcontextprotocol/client";
import type { JSONSchema7 } from "json-schema";
import { shortHash } from "../../config/hash.ts";
import { newId } from "../../protocol/id.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { Capture } from "../capture.ts";
import { isImage, LARGEST_IMAGE } from "../files/image.ts";
import { grantedByTool } from "../grant.ts";
import { oneLine, startOf } from "../text.ts";
import type { Tool, ToolResult } from "../tool.ts";
import { plainSchema } from "./schema.ts";

export interface McpTool extends Tool {
  server: string;
  /** The server's name for it. */
  remoteName: string;
}

interface Caller {
  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
}

const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 4000;

export function mcpTool(server: string, remote: RemoteTool, caller: Caller, outputs: () => string): McpTool {
  const name = offeredName(server, remote.name);
  const parameters = plainSchema(remote.inputSchema as JSONSchema7);
  return {
    name,
    server,
    remoteName: remote.name,
    description: startOf(remote.description || remote.title || remote.name, LONGEST_DESCRIPTION),
    parameters,
    example: { argument: "", body: exampleOf(parameters) },
    fromText: (argument, body) => parseInput(body.trim() || argument),

    async prepare(given) {
      const input = given ?? {};
      if (typeof input !== "object" || Array.isArray(input))
        throw new Refusal("invalid", "The input must be a JSON object.");
      const text = JSON.stringify(input, null, 2);
      return {
        summary: oneLine(JSON.stringify(input)),
        preview: { kind: "text", text },
        // A server's own claim that a tool only reads is no proof.
        harmless: false,
        ...grantedByTool(name),
        editable: { text, input: parseInput },
        async run({ signal }) {
          try {
            return resultOf(await caller.call(remote.name, { ...input }, signal), outputs());
          } catch (error) {
            if (!signal.aborted) throw error;
            return { status: "interrupted", content: "The user interrupted the call. It may have taken effect." };
          }
        },
      };
    },
  };
}

/** Providers take up to 64 letters, digits, `_` and `-`. A hash keeps apart the names that had to be changed. */
function offeredName(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  const valid = name.replace(/[^\w-]/g, "_");
  if (valid === name && name.length <= LONGEST_NAME && !/__|_$/.test(server)) return name;
  const hash = shortHash(`${server}\0${tool}`, 8);
  return `${valid.slice(0, LONGEST_NAME - hash.length - 1)}_${hash}`;
}

/** In the text formats the model gets no schema, so the example describes each parameter. */
function exampleOf({ properties = {}, required = [] }: JSONSchema7): string {
  const described = Object.entries(properties).map(([key, schema]) => {
    const { type = "any", description, title: _title, ...rest } = typeof schema === "object" ? schema : {};
    const details = Object.keys(rest).length > 0 ? JSON.stringify(rest) : "";
    const words = [required.includes(key) ? "" : "optional", `${type}`, details, description && `(${description})`];
    return `  ${JSON.stringify(key)}: <${words.filter(Boolean).join(" ")}>`;
  });
  return described.length === 0 ? "{}" : `{\n${described.join(",\n")}\n}`;
}

function parseInput(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new Refusal("invalid", `The input must be a JSON object: ${messageOf(error)}`);
  }
}

function resultOf({ content, structuredContent, isError }: CallToolResult, outputs: string): ToolResult {
  const files: string[] = [];
  const texts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `${part.name}: ${part.uri}`;
    if (part.type === "resource")
      return "text" in part.resource ? part.resource.text : `[binary: ${part.resource.uri}]`;
    const bytes = Buffer.from(part.data, "base64");
    const file = join(outputs, `image-${newId()}.${part.mimeType.match(/^image\/(\w+)$/)?.[1]}`);
    if (!isImage(bytes) || bytes.length > LARGEST_IMAGE) return `[${part.mimeType}, ${bytes.length} bytes, not shown]`;
    mkdirSync(outputs, { recursive: true, mode: 0o700 });
    writeFileSync(file, bytes, { mode: 0o600 });
    files.push(file);
    return `[image: ${file}]`;
  });
  const capture = new Capture(outputs, { head: 24_000, tail: 8_000 });
  capture.write(Buffer.from(texts.join("\n") || JSON.stringify(structuredContent) || "No output"));
  capture.end();
  return { status: isError ? "failed" : "ok", content: `${isError ? "Error: " : ""}${capture.text()}`, files };
}
