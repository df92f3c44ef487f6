import type { AndOr, Command, CommandArgument, PipelineNode, parse, Redirection, Word, WordPart } from "unbash";

export interface PlainCommand {
  words: string[];
  /** False if the shell will expand a glob or a `~` in the words. */
  exact: boolean;
  /** The arguments as they are written, unless the shell will expand more in the words than the globs in these. */
  globbed?: string;
  /** The command reads the output of the one before. */
  piped: boolean;
  /** Where the command's words and redirections stand in the source. */
  spans: { pos: number; end: number }[];
}

/** A script that does nothing but run the commands that it shows, with the words that it shows. */
export interface PlainScript {
  /** Set if the whole script is `cd DIRECTORY && … && …`. That `cd` is not among the commands. */
  directory?: string;
  commands: PlainCommand[];
}

const LONGEST = 10_000;

/** `null` for a script with any substitution, variable, assignment, control flow, `&` or redirection to a file. */
export function plainScript(source: string, parser: typeof parse): PlainScript | null {
  // Parsers differ most easily over control characters, continued lines and the old `$[…]`.
  if (source.length > LONGEST || /[\x00-\x08\x0b-\x1f\x7f]|\S\\\n|\\$|\$\[/.test(source)) return null;
  const script = parser(source);
  if (script.errors?.length || script.commands.some(({ background }) => background)) return null;
  const commands = script.commands.flatMap(({ command }) => commandsIn(command));
  if (commands.length === 0 || !commands.every((command) => command !== null)) return null;
  if (!accountsFor(source, commands)) return null;

  const [first, second] = commands;
  const top = script.commands.length === 1 ? script.commands[0]?.command : undefined;
  const isChain = top?.type === "AndOr" && top.operators.every((operator) => operator === "&&");
  if (isChain && first?.exact && first.words[0] === "cd" && first.words.length === 2 && !second?.piped) {
    return { directory: first.words[1], commands: commands.slice(1) };
  }
  return { commands };
}

function commandsIn(node: PipelineNode | AndOr, piped = false): (PlainCommand | null)[] {
  if (node.type === "AndOr") return node.commands.flatMap((each) => commandsIn(each));
  if (node.type === "Pipeline" && node.prefixes.length === 0) {
    return node.commands.flatMap((each, at) => commandsIn(each, at > 0));
  }
  return [node.type === "Command" ? plainCommand(node, piped) : null];
}

function plainCommand({ name, prefix, args, redirects }: Command, piped: boolean): PlainCommand | null {
  if (!name || prefix.length > 0 || !redirects.every(writesNoFile)) return null;
  const all: CommandArgument[] = [name, ...args];
  if (!all.every((word) => word.type === "Word")) return null;
  const isPlain = (part: WordPart): boolean =>
    isText(part) || (part.type === "Glob" && (part.parts ?? []).every(isText));
  if (!all.every(({ parts = [] }) => parts.every(isPlain))) return null;
  const bare = all.map(unquotedText).join(" ");
  if (/[$`(){}]/.test(bare)) return null;
  const hasTilde = /(^|[ =:])~/.test(bare);
  const exact = !hasTilde && !/[*?[]/.test(bare);
  const written = all.slice(1).map(({ text }) => text);
  const globbed = hasTilde ? undefined : written.join(" ");
  return { words: all.map(({ value }) => value), exact, globbed, piped, spans: [...all, ...redirects] };
}

/** What is left of a word without its quoted and escaped characters. */
function unquotedText({ text, parts }: Word): string {
  const bare = parts?.map((part) => (part.type.endsWith("Quoted") ? "" : part.text)).join("") ?? text;
  return bare.replace(/\\./gs, "");
}

/** The parser is tolerant, and drops some malformed text with no error. Between words only separators may stand. */
function accountsFor(source: string, commands: PlainCommand[]): boolean {
  const spans = commands.flatMap((command) => command.spans).sort((a, b) => a.pos - b.pos);
  const gaps = [...spans, { pos: source.length }].map(({ pos }, at) => source.slice(spans[at - 1]?.end ?? 0, pos));
  return gaps.every((gap) => gap.replace(/[ \t\n;&|]|\\\n|#[^\n]*/g, "") === "");
}

function isText(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isText);
  return part.type === "Literal" || part.type === "SingleQuoted";
}

/** `2>&1`, `>/dev/null` and `2>/dev/null`. */
function writesNoFile(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect") return false;
  const { operator, descriptor, target } = redirect;
  if (descriptor && !(descriptor.type === "FileDescriptor" && [1, 2].includes(descriptor.value))) return false;
  return (operator === ">&" && target?.text === "1") || (operator === ">" && target?.text === "/dev/null");
}
