import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { openRuntime, type Places } from "../../config/places.ts";
import { readBounded } from "../../config/read.ts";
import { replaceFile } from "../../config/write.ts";
import { build } from "../../protocol/build.ts";
import { fingerprint } from "../../tools/files/fingerprint.ts";
import type { Document } from "./document.ts";

// Parsing is most of what skills add to a start, so a workspace's next host gets what the last one parsed. It lies in
// the private runtime folder. Nothing here throws, since a cache that fails only costs time.

/** `stamp` changes when the file does. */
export type Reading = { stamp: string; bytes: number } & ({ document: Document } | { fault: string });

/** By each file's real place. */
export type Readings = Map<string, Reading>;

export function keptReadings(places: Places, workspace: string): Readings {
  try {
    const { time, readings } = deserialize(readBounded(fileOf(places, workspace)));
    return new Map(time === build.time ? readings : []);
  } catch {
    return new Map();
  }
}

/** A fault is not kept, since it may pass. */
export function keepReadings(places: Places, workspace: string, all: Readings): void {
  const readings = [...all].filter(([, reading]) => "document" in reading);
  try {
    replaceFile(fileOf(places, workspace), serialize({ time: build.time, readings }), { sync: false });
  } catch {
    // The next host parses the files again.
  }
}

function fileOf(places: Places, workspace: string): string {
  return join(openRuntime(places), "skills", fingerprint(workspace));
}
