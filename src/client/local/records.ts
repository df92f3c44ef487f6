import { readdirSync, rmSync } from "node:fs";
import { hostRecordFile, openRuntime, type Places } from "../../config/places.ts";
import { readBounded } from "../../config/read.ts";

export interface HostRecord {
  pid: number;
  conversation: string;
}

/** The hosts that run or are starting. Records that a killed host left are removed. */
export function hostRecords(places: Places): HostRecord[] {
  return readdirSync(openRuntime(places))
    .filter((name) => /^\d+\.host\.json$/.test(name))
    .flatMap((name): HostRecord[] => {
      const pid = Number.parseInt(name, 10);
      const file = hostRecordFile(places, pid);
      try {
        process.kill(pid, 0);
      } catch {
        rmSync(file, { force: true });
      }
      try {
        return [JSON.parse(readBounded(file).toString())];
      } catch {
        // The record is gone, or half written.
        return [];
      }
    });
}
