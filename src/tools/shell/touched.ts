import { statSync } from "node:fs";
import { readBounded } from "../../config/read.ts";
import { fingerprint } from "../files/fingerprint.ts";
import type { Touch } from "../tool.ts";
import { placeInside } from "./spot.ts";

const MOST_WORDS = 20;
const LARGEST_FOLLOWED = 1024 * 1024;

/**
 * Call before a command runs. The function that it returns tells, from the command's output, which of the workspace's
 * files the command named and how much of each the model now knows.
 */
export function watchNamedFiles(command: string, workspace: string, cwd: string): (output: string) => Touch[] {
  const words = new Set(
    command
      .slice(0, 2000)
      .match(/[^\s"'`;|&<>()=$*]*[./][^\s"'`;|&<>()=$*]+/g)
      ?.slice(0, MOST_WORDS),
  );
  const places = new Set([...words].flatMap((word) => placeInside({ workspace, cwd }, word) ?? []));
  const before = new Map([...places].map((place) => [place, bytesOf(place)]));
  return (output) =>
    [...before].flatMap(([place, old]): Touch[] => {
      const bytes = bytesOf(place);
      if (!bytes) return [];
      const isShown = bytes.length > 0 && output.includes(bytes.toString().replaceAll("\r\n", "\n").trim());
      return [{ place, hash: fingerprint(bytes), partOf: isShown || !old ? undefined : fingerprint(old) }];
    });
}

function bytesOf(place: string): Buffer | null {
  try {
    return statSync(place, { throwIfNoEntry: false })?.isFile() ? readBounded(place, LARGEST_FOLLOWED) : null;
  } catch {
    return null;
  }
}
