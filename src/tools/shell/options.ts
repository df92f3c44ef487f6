import { parseArgs } from "node:util";

export interface Option {
  /** With its dashes. */
  name: string;
  value?: string;
}

export interface Arguments {
  options: Option[];
  operands: string[];
  /** The first operand and all after it. BSD's programs take each of these for an operand. */
  rest: string[];
}

/**
 * Reads arguments as getopt does, and gives `null` if there is an option that is not listed.
 * In `letters` and in `long`, a colon follows an option that takes the next word as its value.
 */
export function optionReader(letters: string, long = ""): (args: string[]) => Arguments | null {
  const short = (letters.match(/.:?/g) ?? []).map((letter) => `-${letter}`);
  const listed = [...short, ...(long.match(/\S+/g) ?? []).map((name) => `--${name}`)];
  const known = new Set(listed.map((name) => name.replace(":", "")));
  const valued = listed.filter((name) => name.endsWith(":")).map((name) => name.replace(/^-+|:/g, ""));
  const types = Object.fromEntries(valued.map((name) => [name, { type: "string" as const }]));

  return (args) => {
    const read: Arguments = { options: [], operands: [], rest: [] };
    for (const token of parseArgs({ args, options: types, strict: false, tokens: true }).tokens) {
      if (token.kind === "option") {
        if (!known.has(token.rawName)) return null;
        read.options.push({ name: token.rawName, value: token.value });
      } else if (token.kind === "positional") {
        if (read.operands.push(token.value) === 1) read.rest = args.slice(token.index);
      } else if (args[token.index] !== "--") return null;
    }
    return read;
  };
}

export function has(options: Option[], names: string): boolean {
  return options.some(({ name }) => names.split(" ").includes(name));
}

export function written({ name, value }: Option): string[] {
  if (value === undefined) return [name];
  return name.startsWith("--") ? [`${name}=${value}`] : [name, value];
}
