import { writeSync } from "node:fs";
import { join } from "node:path";
import { build } from "../protocol/build.ts";

/** Evaluates a bundle that lies beside the programs. */
export function loadBundle<Exports>(name: string): Exports {
  return require(join(__dirname, `${name}.cjs`));
}

/** Runs a program, and exits once its output is written. A lone `--version` loads nothing. */
export function runProgram(name: string, main: (argv: string[]) => Promise<number>): void {
  const argv = process.argv.slice(2);
  if (argv.length === 1 && argv[0] === "--version") {
    writeSync(1, `${name} ${build.version}\n`);
    return;
  }
  void main(argv).then((code) => {
    process.stdout.on("error", () => {}).write("", () => process.exit(code));
  });
}
