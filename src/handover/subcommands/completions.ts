import { Argument, type Command, type Option } from "commander";
import { shellQuote } from "../../protocol/command-lines.ts";
import { oneOf } from "../flags.ts";
import type { Subcommand } from "./subcommand.ts";

const writers: Record<string, (program: Command) => string> = { bash, zsh, fish };

export const completions: Subcommand = (command, { programs }) =>
  command
    .description("print shell completions for segue, segue-tui and segue-server")
    .addArgument(oneOf(Object.keys(writers), new Argument("<shell>")))
    .action(async (shell: string) => {
      for (const program of await programs()) process.stdout.write(`${writers[shell]?.(program)}\n`);
    });

const optionsOf = (command: Command): Option[] => command.createHelp().visibleOptions(command);
const spellings = ({ short, long }: Option): string[] => [short, long].filter((flag) => flag !== undefined);
const names = (commands: readonly Command[]): string[] => commands.map((command) => command.name());
const takesValue = (option: Option): boolean => option.required;

/** The flags of a command, and the fixed values of its arguments. */
function wordsOf(command: Command): string[] {
  return [
    ...optionsOf(command).flatMap(spellings),
    ...command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []),
  ];
}

function bash(program: Command): string {
  const name = `_${program.name().replaceAll("-", "_")}`;
  const valued = [program, ...program.commands].flatMap(optionsOf).filter(takesValue);
  return [
    `${name}() {`,
    `  local words=${shellQuote(wordsOf(program).join(" "))}`,
    `  [ "$COMP_CWORD" = 1 ] && words="$words ${names(program.commands).join(" ")}"`,
    `  [ "$COMP_CWORD" -gt 1 ] && case "\${COMP_WORDS[1]}" in`,
    ...program.commands.map((sub) => `    ${sub.name()}) words=${shellQuote(wordsOf(sub).join(" "))} ;;`),
    "  esac",
    `  case "\${COMP_WORDS[COMP_CWORD-1]}" in`,
    ...valued.map(
      (option) => `    ${spellings(option).join("|")}) words=${shellQuote(option.argChoices?.join(" ") ?? "")} ;;`,
    ),
    "  esac",
    `  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))`,
    "}",
    `complete -o default -F ${name} ${program.name()}`,
  ].join("\n");
}

function zsh(program: Command): string {
  return `autoload -Uz bashcompinit && bashcompinit\n${bash(program)}`;
}

function fish(program: Command): string {
  const complete = `complete -c ${program.name()}`;
  const flagLines = (command: Command, condition: string): string[] =>
    optionsOf(command).map((option) => {
      const flags = spellings(option).map((flag) =>
        flag.startsWith("--") ? `-l ${flag.slice(2)}` : `-s ${flag.slice(1)}`,
      );
      const value = option.argChoices
        ? ` -x -a ${shellQuote(option.argChoices.join(" "))}`
        : takesValue(option)
          ? " -r"
          : "";
      return `${complete}${condition} ${flags.join(" ")}${value} -d ${shellQuote(option.description)}`;
    });
  return [
    ...flagLines(program, ""),
    ...program.commands.flatMap((sub) => [
      `${complete} -n __fish_use_subcommand -a ${sub.name()} -d ${shellQuote(sub.description())}`,
      ...flagLines(sub, ` -n '__fish_seen_subcommand_from ${sub.name()}'`),
    ]),
  ].join("\n");
}
