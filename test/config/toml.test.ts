import { execFileSync } from "node:child_process";
import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readToml, subTable, updateToml } from "../../src/config/toml.ts";
import { python } from "../store/support.ts";
import { createSandbox } from "../support/sandbox.ts";

const HAND_WRITTEN = `# Settings, café
future = { big = 9223372036854775807, when = 1979-05-27T07:32:00.999999-07:00, one = 1.0 }

[chat] # the chat
name = 'old' # the title
system_prompt = """
two
lines"""
tools = [
  "shell",
  "save",
]

[env]
# none yet

[[other.list]]
a = 0xff # unknown
`;
const STARTS = [
  HAND_WRITTEN,
  `\ufeff${HAND_WRITTEN.replaceAll("\n", "\r\n")}`,
  HAND_WRITTEN.trimEnd(),
  "[chat]\nname = 'literal'\nsystem_prompt = '''\nliteral'''\n[env]\n[mcp]\nservers = []\n",
  'chat.name = "dotted" # dotted\n',
  'chat = { name = "inline" }\n[env.sub]\na = 1\n',
  '[[mcp.servers]]\nname = "a"\n[mcp.servers.env]\nA = "b"\n[[mcp.servers]]\nname = "b"\n',
  '[[mcp.servers]] # first\nname = "a"\nenv = { A = "b" }\n[[mcp.servers]]\nname = "b" # second\n[mcp.servers.env]\nA = "b"\n',
  "# only a comment",
  "",
];

const awkward = fc.constantFrom(
  "\n",
  "\rx",
  "\t",
  '"',
  '"""',
  "'",
  "'''",
  "\\",
  "#",
  " ",
  "\0",
  "\x1b",
  "\x7f",
  "\u2028",
  "🙂",
  "$&",
  "a",
);
const texts = fc.string({ unit: awkward, maxLength: 6 });
const servers = fc.array(
  fc.record({ name: texts, args: fc.array(texts, { maxLength: 2 }), env: fc.record({ K: texts }) }),
  { maxLength: 3 },
);
const edits = fc
  .oneof(
    fc.tuple(fc.constant("chat"), fc.constantFrom("name", "model", "system_prompt"), texts),
    fc.tuple(fc.constant("chat"), fc.constant("tools"), fc.array(fc.oneof(fc.constantFrom("shell", "save"), texts))),
    fc.tuple(fc.constant("chat"), fc.constant("temperature"), fc.constantFrom(0, 0.7, 1, 1e-7, 2)),
    fc.tuple(fc.constant("env"), fc.oneof(fc.constant("KEY"), texts), texts),
    fc.tuple(fc.constant("mcp"), fc.constant("servers"), servers),
  )
  .map((edit) => structuredClone(edit));

test("any edits to a hand-written file keep its comments and other keys, and Python reads the result alike", async () => {
  const sandbox = await createSandbox();
  const results = [];
  const check = (start, changes) => {
    const file = sandbox.write(`${results.length}.toml`, start);
    const expected = readToml(file);
    for (const [table, key, value] of changes) {
      updateToml(file, (whole) => Object.assign(subTable(whole, table), { [key]: value }));
      subTable(expected, table)[key] = value;
    }
    expect(readToml(file)).toEqual(expected);
    const text = readFileSync(file, "utf8");
    // A server that is replaced takes its comments with it.
    const lasting = changes.some(([table]) => table === "mcp") ? start.replace(/# (first|second)/g, "") : start;
    for (const [kept] of lasting.matchAll(/# [^\r\n]*|future = [^\r\n]*|a = 0xff/g)) expect(text).toContain(kept);
    results.push([file, { chat: expected.chat ?? null, env: expected.env ?? null, mcp: expected.mcp ?? null }]);
  };
  fc.assert(fc.property(fc.constantFrom(...STARTS), fc.array(edits, { minLength: 1, maxLength: 4 }), check), {
    numRuns: 60,
  });

  const script = `import json, sys, tomllib
tables = [tomllib.load(open(file, "rb")) for file in sys.argv[1:]]
print(json.dumps([{key: table.get(key) for key in ("chat", "env", "mcp")} for table in tables]))`;
  expect(JSON.parse(python(script, ...results.map(([file]) => file)))).toEqual(results.map(([, tables]) => tables));
});

test("a change too large to patch in has the file laid out afresh, with its comments on top", async () => {
  const file = (await createSandbox()).write("a.toml", 'a = "# no comment" # one\n[env] # two\n');
  const env = Object.fromEntries(Array.from({ length: 50_000 }, (_, n) => [`K${n}`, "v"]));
  updateToml(file, (table) => Object.assign(table, { env }));
  expect(readFileSync(file, "utf8")).toMatch(/^# one\n# two\na = "# no comment"\n/);
  expect(JSON.stringify(readToml(file).env)).toBe(JSON.stringify(env));
});

test("a file with a BOM, CRLF or no last newline reads like a clean one", async () => {
  const sandbox = await createSandbox();
  const [clean, ...others] = STARTS.slice(0, 3).map((text, at) => readToml(sandbox.write(`${at}.toml`, text)));
  expect(clean.chat).toEqual({ name: "old", system_prompt: "two\nlines", tools: ["shell", "save"] });
  expect(others).toEqual([clean, clean]);
});

test.each([
  ['[env]\nKEY = "sk-secret\n', /a\.toml, line 2: /],
  ['[env]\nKEY = "sk-secret"\nKEY = "b"\n', /a\.toml, line 3: .*redefine/],
  [Buffer.from('\ufeffKEY = "sk-secret"', "utf16le"), /a\.toml.*Save it as UTF-8/],
  [Buffer.from('KEY = "sk-secrét"', "latin1"), /a\.toml.*Save it as UTF-8/],
  [`KEY = ${"[".repeat(100_000)}`, /a\.toml, line 1: /],
  ["#".repeat(2_000_000), /a\.toml.*over 1 MB/],
])("an unreadable file (%#) is named without its contents, and is never replaced", async (bytes, fault) => {
  const file = (await createSandbox()).write("a.toml", bytes);
  expect(() => readToml(file)).toThrow(fault);
  expect(() => readToml(file)).not.toThrow(/sk-secr/);
  expect(() => updateToml(file, (table) => Object.assign(table, { a: 1 }))).toThrow(fault);
  expect(readFileSync(file).equals(Buffer.from(bytes))).toBe(true);
});

test("a pipe in a config's place is refused, and a link is written through", async () => {
  const sandbox = await createSandbox();
  const [pipe, link] = ["pipe.toml", "link.toml"].map((name) => join(sandbox.workspace, name));
  execFileSync("mkfifo", [pipe]);
  expect(() => readToml(pipe)).toThrow(/not a file/);
  const real = sandbox.write("dotfiles/config.toml", "a = 1\n");
  symlinkSync(real, link);
  updateToml(link, (table) => Object.assign(table, { a: 2 }));
  expect([lstatSync(link).isSymbolicLink(), readFileSync(real, "utf8")]).toEqual([true, "a = 2\n"]);
});
