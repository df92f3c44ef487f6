// Applies a staged parcel, and is killed just before its nth rename, removal or run of git.
import processes from "node:child_process";
import fs from "node:fs";
import { findPlaces } from "../../src/config/places.ts";
import { applyWork } from "../../src/move/work/apply.ts";

const [staged, folder, step] = process.argv.slice(2);
let left = Number(step);
for (const [module, name] of [
  [fs, "renameSync"],
  [fs, "unlinkSync"],
  [processes, "spawn"],
] as [object, string][]) {
  const real = module[name];
  module[name] = (...args) => {
    if (--left === 0) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
void applyWork({ places: findPlaces(process.env), env: process.env, cwd: "/", programs: "/" }, staged, folder);
