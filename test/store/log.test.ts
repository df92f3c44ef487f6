import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeLine } from "../../src/store/line.ts";
import { LogFile } from "../../src/store/log-file.ts";
import { parseLog, readBranches, readLog } from "../../src/store/read.ts";
import { createSandbox } from "../support/sandbox.ts";
import {
  canLimitFiles,
  contents,
  linesOf,
  logFile,
  openStore,
  python,
  storeWith,
  user,
  withFileSizeLimit,
} from "./support.ts";

const awkward = fc.constantFrom(
  "\n",
  "\r\n",
  "\u2028",
  "\u0085",
  "\0",
  "\x7f",
  '"',
  "\\",
  "é",
  "日本",
  "🙂",
  "\ud83d",
  "\ufeff",
  '": NaN,',
);
const texts = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })) });
const messages = fc
  .record(
    {
      role: fc.constantFrom("user", "assistant", "system", "tool"),
      content: texts,
      timestamp: fc.constantFrom("2026-12-25T16:21:17.865315", "2026-12-25T16:21:17+00:00", "2026-12-25T16:21:17Z"),
      files: fc.array(texts, { maxLength: 2 }),
      pinned: fc.constant(true),
      hide: fc.constant(true),
      call_id: texts,
      metadata: fc.record({ model: texts, other: fc.jsonValue({ maxDepth: 2 }) }),
    },
    { requiredKeys: ["role", "content", "timestamp"] },
  )
  .map((message) => JSON.parse(JSON.stringify(message)));

const rawUtf8 = [user("héllo 日本 🙂"), { role: "assistant", content: 'a\u2028"b"\n', hide: true }, user("🙂")];

test("any message is written as one ASCII line, and is read back the same", () => {
  fc.assert(
    fc.property(fc.array(messages), (log) => {
      const text = log.map(encodeLine).join("");
      expect(text).toMatch(/^[ -~\n]*$/);
      expect(text.split("\n")).toHaveLength(log.length + 1);
      expect(parseLog(Buffer.from(text))).toMatchObject({ messages: log, damaged: [] });
    }),
  );
});

test("Python reads what was appended, and what Python writes back is read the same", async () => {
  const { store, file } = await storeWith();
  const log = fc.sample(messages, 60);
  for (const message of log) store.append(message);
  python(
    `import json, sys
log = [json.loads(line) for line in open(sys.argv[1], encoding="ascii")]
open(sys.argv[1], "w").writelines(json.dumps(message) + "\\n" for message in log)`,
    file,
  );
  expect(readLog(store.folder).messages).toEqual(log);
  expect(store.reconcile()).toBe("same");
});

test("after any run of appends, undos, edits and reopenings the log is as expected, with a backup of each rewrite", async () => {
  const sandbox = await createSandbox();
  const steps = fc.tuple(fc.constantFrom("append", "append", "undo", "edit", "reopen"), messages, fc.nat());
  let run = 0;
  const check = (actions) => {
    const folder = sandbox.folder(`c${run++}`);
    const open = () => new LogFile(folder, expect.unreachable);
    let [log, expected] = [open(), []];
    const backups = {};
    const counts = { undo: 0, edit: 0 };
    for (const [action, message, number] of actions) {
      if (action === "reopen") log = open();
      else if (action === "append") {
        log.append(message);
        expected = [...expected, message];
      } else {
        const at = number % (expected.length + 1);
        const change = (old) => (action === "undo" ? old.slice(0, at) : old.toSpliced(at, 1, message));
        backups[`main-${action}-${counts[action]++}`] = expected;
        log.rewrite(change(log.messages), action);
        expected = change(expected);
      }
      expect([log.messages, readLog(folder).messages]).toEqual([expected, expected]);
    }
    expect(readBranches(folder)).toEqual(backups);
  };
  fc.assert(fc.property(fc.array(steps, { minLength: 5 }), check), { numRuns: 25 });
});

test("a log cut at any byte keeps every whole record, and loses no byte of the rest", () => {
  fc.assert(
    fc.property(fc.array(messages, { minLength: 1, maxLength: 3 }), fc.boolean(), (log, escaped) => {
      const lines = log.map((message) => Buffer.from(escaped ? encodeLine(message) : linesOf(message)));
      const whole = Buffer.concat(lines);
      const starts = lines.map((_, at) => Buffer.concat(lines.slice(0, at)).length).concat(whole.length);
      for (let cut = 0; cut <= whole.length; cut++) {
        // A record is whole without its line feed.
        const kept = starts.findLastIndex((start) => start - 1 <= cut);
        const read = parseLog(whole.subarray(0, cut));
        expect(JSON.stringify(read.messages)).toBe(JSON.stringify(parseLog(whole).messages.slice(0, kept)));
        expect(read.damaged.map(({ bytes }) => bytes.toString("hex")).join()).toBe(
          whole.subarray(starts[kept], cut).toString("hex"),
        );
      }
    }),
    { numRuns: 20 },
  );
});

test("a file cut at every byte offset opens, sets the torn bytes aside, and takes the next record on a line of its own", async () => {
  const sandbox = await createSandbox();
  const whole = Buffer.from(linesOf(...rawUtf8));
  for (let cut = 0; cut <= whole.length; cut++) {
    const folder = sandbox.folder(`c${cut}`);
    const file = sandbox.write(join(folder, "conversation.jsonl"), whole.subarray(0, cut));
    const notices = [];
    new LogFile(folder, (text) => notices.push(text)).append(user("next"));

    const kept = rawUtf8.filter((_, at) => Buffer.byteLength(linesOf(...rawUtf8.slice(0, at + 1))) - 1 <= cut);
    const intact = Buffer.from(linesOf(...kept));
    expect(readFileSync(file).subarray(0, intact.length)).toEqual(intact);
    expect(contents(sandbox.log(`c${cut}`))).toEqual([...contents(kept), "next"]);
    const torn = whole.subarray(intact.length, cut);
    expect(notices).toEqual(torn.length > 0 ? [expect.stringContaining(`line ${kept.length + 1} `)] : []);
    if (torn.length > 0) expect(readFileSync(join(folder, "damaged-0.txt")).subarray(0, -1)).toEqual(torn);
  }
});

test.each([
  ['{"role":"us', "not a whole JSON object"],
  [Buffer.from('{"role":"user","content":"日').subarray(0, -1), "not UTF-8"],
  [Buffer.from('{"role":"user","content":"é"}', "latin1"), "not UTF-8"],
  ["\0\0\0\0", "not a whole JSON object"],
  ["<<<<<<< HEAD", "not a whole JSON object"],
  ["[1]", "not a whole JSON object"],
  ['{"content":"x"}', "no role"],
  ['{"role":"user","content":[{"text":"x"}]}', "content is not text"],
  [`{"role":"user","content":"x","metadata":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "nested too deeply"],
])("damage in the middle (%#) costs only its line, which is named and set aside", async (bad, fault) => {
  const [before, after] = ['{"role": "user", "content": "a"}\n', '{"role": "user",   "content": "b"}\n'];
  const line = Buffer.concat([Buffer.from(bad), Buffer.from("\n")]);
  const { sandbox, store, notices, file } = await storeWith(
    Buffer.concat([Buffer.from(before), line, Buffer.from(after)]),
  );
  expect(contents(store.messages)).toEqual(["a", "b"]);
  expect(notices).toEqual([expect.stringMatching(new RegExp(`line 2 \\(.*${fault}.*damaged-0.txt`))]);
  expect(readFileSync(join(store.folder, "damaged-0.txt")).equals(line)).toBe(true);
  expect(readFileSync(file, "utf8")).toBe(before + after);
  store.close();
  expect(openStore(sandbox).notices).toEqual([]);
});

test("later damage is set aside beside the earlier, and a reader leaves it where it is", async () => {
  const { sandbox, store, file } = await storeWith(`${linesOf(user("a"))}first`);
  store.close();
  appendFileSync(file, "second");
  expect(readLog(store.folder).damaged).toMatchObject([{ line: 2 }]);
  expect(readFileSync(file, "utf8")).toMatch(/second$/);
  openStore(sandbox);
  const aside = [0, 1].map((count) => readFileSync(join(store.folder, `damaged-${count}.txt`), "utf8"));
  expect(aside).toEqual(["first\n", "second\n"]);
});

test.each([
  ["a BOM", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["blank lines", (text) => `\n${text.replaceAll("\n", "\n \t\n\r\n")}`],
  ["no last newline", (text) => text.trimEnd()],
  ["indented lines", (text) => text.replaceAll("}\n", "} \n  ")],
  ["a BOM on each line, as of joined files", (text) => text.replaceAll('{"role"', '\ufeff{"role"')],
])("a log saved with %s reads like a clean one, and going on leaves its bytes", async (_, resave) => {
  const saved = resave(linesOf(...rawUtf8));
  const { store, notices, file } = await storeWith(saved);
  expect([store.messages, notices]).toEqual([rawUtf8, []]);
  store.append(user("next"));
  expect(readFileSync(file, "utf8").slice(0, saved.length)).toBe(saved);
  expect(readLog(store.folder)).toMatchObject({ messages: [...rawUtf8, user("next")], damaged: [] });
  store.rewrite(store.messages.slice(1, 3), "edit");
  expect(readLog(store.folder).messages).toEqual(rawUtf8.slice(1));
});

test.each([
  ["as UTF-16", Buffer.from(`\ufeff${linesOf(...rawUtf8)}`, "utf16le")],
  ["with bare CR line ends", Buffer.from(linesOf(...rawUtf8).replaceAll("\n", "\r"))],
  ["pretty-printed", Buffer.from(JSON.stringify(rawUtf8, null, 2))],
])("a log saved %s is refused with the cause, and left as it is", async (_, bytes) => {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), bytes);
  // The second try would be refused for the lock, had the first one kept it.
  for (const _ of [1, 2])
    expect(() => openStore(sandbox)).toThrow(/conversation.jsonl.*UTF-8 text, with one JSON message on each line/);
  expect(readFileSync(file)).toEqual(bytes);
});

test("old and loose fields are read", () => {
  const { messages: read, damaged } = parseLog(
    Buffer.from(
      '{"role": "assistant", "content": "a", "quiet": true, "pinned": false, "metadata": {"input_tokens": 3, "output_tokens": 4}}\n' +
        '{"role": "user", "content": "b", "files": null, "timestamp": null, "metadata": {"cost": NaN, "usage": {"input_tokens": "7"}}}\n',
    ),
  );
  expect(damaged).toEqual([]);
  expect(read[0].metadata.usage).toEqual({ input_tokens: 3, output_tokens: 4 });
  expect(read[1]).toEqual({ role: "user", content: "b", metadata: { usage: {} } });
});

test("an edit keeps the bytes of the other lines, and the unknown fields of its own", async () => {
  const lines = [
    '{"role": "user", "content": "é", "big": 12345678901234567890}\n',
    '{"role": "user", "content": "b", "x": 1, "metadata": {"y": null}}\n',
  ];
  const { sandbox, store, file } = await storeWith(lines.join(""));
  store.rewrite([store.messages[0], { ...store.messages[1], content: "edited" }], "edit");
  expect(readFileSync(file, "utf8").startsWith(lines[0])).toBe(true);
  expect(sandbox.log("c")[1]).toEqual({ role: "user", content: "edited", x: 1, metadata: { y: null } });
  expect(readFileSync(join(store.folder, "branches/main-edit-0.jsonl"), "utf8")).toBe(lines.join(""));
});

test("a message is stamped in local time with no zone, and one that could not be read back is refused", async () => {
  const { store, sandbox } = await storeWith();
  process.env.TZ = "Asia/Kathmandu";
  const before = Date.now();
  const { timestamp } = store.append(user("a"));
  delete process.env.TZ;
  expect(timestamp).toMatch(/^[\d-]{10}T[\d:]{8}\.\d{6}$/);
  expect(Date.parse(`${timestamp}+05:45`)).toSatisfy((time) => time >= before && time <= Date.now());

  expect(() => store.append({ ...user("b"), timestamp: "yesterday" })).toThrow(/timestamp must have the form/);
  const deep = JSON.parse(`${"[".repeat(70)}${"]".repeat(70)}`);
  expect(() => store.append({ ...user("c"), metadata: { deep } })).toThrow(/nested over 64/);
  expect(contents(sandbox.log("c"))).toEqual(["a"]);
});

test.runIf(existsSync("/proc/self/io"))(
  "an append to a long log reads and writes only about its own bytes",
  async () => {
    const { store, file } = await storeWith(linesOf(user("x".repeat(100))).repeat(20_000));
    const traffic = () =>
      [...readFileSync("/proc/self/io", "utf8").matchAll(/^[rw]char: (\d+)/gm)].reduce(
        (sum, [, n]) => sum + Number(n),
        0,
      );
    const [before, { ino }] = [traffic(), statSync(file)];
    store.reconcile();
    store.append(user("next"));
    expect(traffic() - before).toSatisfy((bytes) => bytes > 0 && bytes < 20_000);
    expect(statSync(file).ino).toBe(ino);
  },
);

test.runIf(canLimitFiles)(
  "on a full disk no append, rewrite, fork or config write leaves a part of itself",
  async () => {
    const log = linesOf(user("a".repeat(300)), user("b".repeat(300)));
    const { store, file, sandbox } = await storeWith(log);
    store.updateConfig({ name: "before" });
    const writes = [
      () => store.append(user("c".repeat(300))),
      () => store.rewrite([store.messages[0], user("d".repeat(900))], "edit"),
      () => store.updateConfig({ systemPrompt: "e".repeat(900) }),
      () => store.saveUpload("f.txt", Buffer.alloc(900)),
      () => store.save({ draft: "g".repeat(900), queue: [], reply: null, running: null }),
    ];
    const full = expect.objectContaining({ kind: "storage", message: expect.stringMatching(/size limit.*try again/) });
    for (const write of writes) withFileSizeLimit(log.length + 50, () => expect(write).toThrow(full));
    withFileSizeLimit(100, () => expect(() => store.fork("copy")).toThrow(full));

    expect([readFileSync(file, "utf8"), store.messages.length]).toEqual([log, 2]);
    expect(readFileSync(join(store.folder, "config.toml"), "utf8")).toBe('[chat]\nname = "before"\n');
    expect(readdirSync(sandbox.places.logs, { recursive: true }).sort()).toEqual(
      [
        "",
        "/.lock",
        "/attachments",
        "/branches",
        "/branches/main-edit-0.jsonl",
        "/config.toml",
        "/conversation.jsonl",
      ].map((name) => `c${name}`),
    );
    for (const write of writes) write();
    expect(contents(sandbox.log("c"))).toEqual(["a".repeat(300), "d".repeat(900)]);
  },
);

test("a log that another program only extended is adopted, even when it spelled every line afresh", async () => {
  const { store, file, notices, sandbox } = await storeWith();
  store.append(user("ours"));
  writeFileSync(file, '{"role": "user", "content": "ours"}\n{"role": "assistant", "content": "theirs"}\n');
  expect([store.reconcile(), store.reconcile(), notices]).toEqual(["grew", "same", []]);
  store.append(user("next"));
  store.rewrite(store.messages.slice(1), "edit");
  expect(contents(sandbox.log("c"))).toEqual(["theirs", "next"]);
});

test.each([
  ["edited to the same length", [user("a"), user("x")]],
  ["shortened", [user("a")]],
  ["given a hidden message", [user("a"), { ...user("b"), hide: true }]],
])("a log that another program has %s is followed, and this side is saved as a branch", async (_, theirs) => {
  const { store, file, notices } = await storeWith(linesOf(user("a"), user("b")));
  writeFileSync(file, linesOf(...theirs));
  expect([store.reconcile(), store.reconcile(), store.messages]).toEqual(["replaced", "same", theirs]);
  expect(readBranches(store.folder)).toEqual({ "main-conflict-0": [user("a"), user("b")] });
  expect(notices).toEqual([expect.stringContaining("main-conflict-0.jsonl")]);
});

test.each([
  ["the log is removed", (file) => rmSync(file)],
  ["the log is emptied", (file) => writeFileSync(file, "")],
  ["the whole folder is removed", (file) => rmSync(join(file, ".."), { recursive: true })],
])("when %s the log is written again", async (_, harm) => {
  const { store, file, notices, sandbox } = await storeWith(linesOf(user("a")));
  harm(file);
  store.reconcile();
  store.append(user("b"));
  expect(contents(sandbox.log("c"))).toEqual(["a", "b"]);
  expect(notices.at(-1)).toContain("written again");
});

test("a write from outside just before an append or a rewrite is neither hidden nor overwritten", async () => {
  const { store, file, sandbox } = await storeWith(linesOf(user("a")));
  appendFileSync(file, linesOf(user("theirs")));
  store.append(user("b"));
  expect(() => store.rewrite(store.messages.slice(0, 1), "undo")).toThrow(/just changed the log/);
  store.reconcile();
  for (const log of [store.messages, sandbox.log("c")]) expect(contents(log)).toEqual(["a", "theirs", "b"]);
});
