import { readFileSync } from "node:fs";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const inMB = (value) => `${value.toFixed(value < 10 ? 1 : 0)} MB`;

export function memory(pid, field) {
  const kibibytes = new RegExp(`^${field}: +(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1];
  return (kibibytes * 1024) / 1e6;
}

/**
 * The PSS that these processes would have if no other Node ran. The benchmark's own would take a share of the pages
 * of Node's binary, so those count in full, once.
 */
export function pssAlone(pids) {
  const own = pids.map((pid) => memory(pid, "Anonymous"));
  return sum(own) + Math.max(...pids.map((pid, n) => memory(pid, "Rss") - own[n]));
}

/** The most that a process has had resident, in MB. */
export function peakMemory(pid) {
  return /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
}
