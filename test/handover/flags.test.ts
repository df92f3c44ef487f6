import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { commandLineFor, readCommandLine } from "../../src/handover/command-line.ts";
import { createSandbox } from "../support/sandbox.ts";

const value = fc.constantFrom("x", "-v", "--verbose", "--inline", "--show-hidden", "-n", "a b", "--name=z", "é", "-");
const name = fc.constantFrom("chat", "-v", "--inline", "a b", "a=b", "名前");

/** Each piece is a run of arguments, with the view flags that it really sets. */
const valued = (long, short) =>
  value.chain((text) =>
    fc
      .constantFrom([long, text], [`${long}=${text}`], ...(short ? [[short, text], [`${short}${text}`]] : []))
      .map((argv) => ({ argv, sets: [] })),
  );
const plain = (argv, ...sets) => fc.constant({ argv, sets });
const shared = [
  valued("--model", "-m"),
  valued("--workspace", "-w"),
  valued("--tools", "-t"),
  plain(["--no-confirm"]),
  plain(["-v"], "verbose"),
];
const pieces = {
  cli: fc.oneof(
    ...shared,
    valued("--name"),
    valued("--system"),
    plain(["--show-hidden"], "showHidden"),
    plain(["-yv"], "verbose"),
    plain(["-rn"]),
    plain(["-ymv"]),
    plain(["a prompt"]),
    plain(["-"]),
  ),
  tui: fc.oneof(
    ...shared,
    valued("--name", "-n"),
    plain(["--inline"], "inline"),
    plain(["-vn", "--inline"], "verbose"),
    plain(["-nv"]),
    plain(["-r"]),
  ),
};
const ownFlags = { cli: ["verbose", "showHidden"], tui: ["verbose", "inline"] };

test.each([
  ["cli", "cli"],
  ["cli", "tui"],
  ["tui", "cli"],
  ["tui", "tui"],
])("from %s to %s, only the name and the view flags of both are carried, and never a prompt", (source, target) => {
  fc.assert(
    fc.property(fc.array(pieces[source]), fc.array(value), name, (given, afterDashes, conversation) => {
      const argv = [...given.flatMap((piece) => piece.argv), "--", ...afterDashes];
      const kept = given.flatMap(({ sets }) => sets).filter((flag) => ownFlags[target].includes(flag));

      expect(readCommandLine(target, commandLineFor(target, conversation, source, argv))).toEqual({
        flags: { name: conversation, confirm: true, ...Object.fromEntries(kept.map((flag) => [flag, true])) },
        prompts: [],
      });
    }),
  );
});

test("-n means non-interactive in the CLI and the name in the TUI", () => {
  expect(readCommandLine("cli", ["-n", "hello"])).toMatchObject({
    flags: { nonInteractive: true },
    prompts: ["hello"],
  });
  expect(readCommandLine("tui", ["-n", "hello"]).flags).toEqual({ name: "hello", confirm: true });
});

test("the TUI takes -y and prompts", () => {
  expect(readCommandLine("tui", ["-y", "one", "-", "two"])).toEqual({
    flags: { confirm: false },
    prompts: ["one", "two"],
  });
});

test("letter case does not matter in a flag's choices", () => {
  const { flags } = readCommandLine("cli", ["--effort", "High", "--tool-format=XML", "--output-format", "JSON"]);
  expect(flags).toMatchObject({ effort: "high", toolFormat: "xml", outputFormat: "json" });
});

test("only a lone dash chains prompts, and neighbouring arguments join", () => {
  expect(readCommandLine("cli", ["a", "b", "-", "one - two", "-", "-"]).prompts).toEqual(["a\n\nb", "one - two"]);
});

test.each([
  [["--modle", "x"], /Did you mean --model/],
  [["--architect"], /--architect is a gptme flag that Segue lacks/],
  [["--tool-format", "yaml"], /markdown, xml, tool/],
  [["ps", "aux"], /segue -- ps/],
  [["ls", "the", "files"], /segue -- ls/],
  [["stop", "the", "server"], /segue -- stop/],
  [["stop", "it"], /segue -- stop/],
  [["-n", "--name", "../up", "hi"], /\.\.\/up/],
  [["-n", "-m", "nope/x", "hi"], /nope/],
  [["-n", "-t", "nope", "hi"], /nope/],
  [["-n", "-w", "missing", "hi"], /missing is not a directory/],
  [["-n", "--allow-hosts", "*", "hi"], /\*/],
  [["-n", "-r", "hi"], /no conversation to resume/],
])("segue %j exits 2 with one message, and makes no conversation", async (args, message) => {
  const sandbox = await createSandbox();
  const { code, stdout, stderr } = await sandbox.run("segue", args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect((await sandbox.run("segue", ["ls"])).stdout).toBe("There are no conversations yet.\n");
});

test("the bash completions offer each program's own flags, their values and the subcommands", async () => {
  const sandbox = await createSandbox();
  const script = sandbox.write("completions", (await sandbox.run("segue", ["completions", "bash"])).stdout);
  const offered = (...words) => {
    const call = `. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); "_\${1//-/_}"; echo "\${COMPREPLY[@]}"`;
    return execFileSync("bash", ["-c", call, script, ...words], { encoding: "utf8" }).trim();
  };
  expect(offered("segue", "--tool-format", "")).toBe("markdown xml tool");
  expect(offered("segue", "--show")).toBe("--show-hidden");
  expect(offered("segue", "st")).toBe("stop");
  expect(offered("segue", "stop", "--a")).toBe("--all");
  expect(offered("segue-tui", "--in")).toBe("--inline");
  expect(offered("segue-server", "--cors")).toBe("--cors-origin");
});

test("--version and --version-json give the package's version", async () => {
  const sandbox = await createSandbox();
  expect((await sandbox.run("segue", ["--version"])).stdout).toBe(`segue ${version}\n`);
  expect(JSON.parse((await sandbox.run("segue", ["--version-json"])).stdout)).toEqual({ name: "segue", version });
});
