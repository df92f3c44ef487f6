import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import { readBounded } from "../../config/read.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Exchange, HttpEnv } from "../context.ts";

interface WebFile {
  bytes: Uint8Array<ArrayBuffer>;
  gzipped?: Uint8Array<ArrayBuffer>;
}

/** Serves the built UI from memory: no path reaches the disk, and an upgrade there cannot mix two builds. */
export function addWebFiles(app: Hono<HttpEnv>, folder: string): void {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const files = new Map<string, WebFile>(
    names
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [`/${name}`, { bytes: readBounded(join(folder, name)) }]),
  );
  app.on("GET", ["/", "/chat", "/chat/:id"], (c) => {
    const page = files.get("/index.html");
    if (!page) throw new Refusal("missing", `This server has no web UI: ${folder} was not built.`);
    return send(c, "/index.html", page);
  });
  app.get("*", (c, next) => {
    const file = files.get(c.req.path);
    return file ? send(c, c.req.path, file) : next();
  });
}

function send(c: Exchange, path: string, file: WebFile): Response {
  c.header("Content-Type", getMimeType(path) ?? "application/octet-stream");
  // An asset's name holds a hash of its content.
  c.header("Cache-Control", path.startsWith("/assets/") ? "max-age=31536000, immutable" : "no-cache");
  c.header("Vary", "Accept-Encoding");
  if (!c.req.header("accept-encoding")?.includes("gzip")) return c.body(file.bytes);
  file.gzipped ??= gzipSync(file.bytes);
  c.header("Content-Encoding", "gzip");
  return c.body(file.gzipped);
}
