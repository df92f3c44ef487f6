import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lockHolder } from "../../src/store/lock.ts";
import { createSandbox } from "../support/sandbox.ts";
import { holdLock, linesOf, logFile, openStore, python, storeWith, treeOf, user } from "./support.ts";

/** Takes the lock as gptme does, and lets go of it. */
const TRY_LOCK = `
import fcntl, sys
file = open(sys.argv[1] + "/.lock")
try:
    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("taken")
except BlockingIOError:
    print("held by", file.read())
`;

test("Python's flock is refused while Segue holds the lock, finds Segue's PID, and gets the lock afterwards", async () => {
  const { store } = await storeWith();
  expect(python(TRY_LOCK, store.folder)).toBe(`held by ${process.pid}`);
  store.close();
  expect(python(TRY_LOCK, store.folder)).toBe("taken");
});

test("a store holds the lock until it is closed, and then writes nothing", async () => {
  const { store } = await storeWith();
  expect(lockHolder(store.folder)).toBe(process.pid);
  store.close();
  expect(lockHolder(store.folder)).toBeNull();
  expect(() => store.append(user("late"))).toThrow(/closed/);
});

test("while another program holds the lock Segue names its PID and writes nothing, and opens once it is free", async () => {
  const sandbox = await createSandbox();
  sandbox.write(logFile(sandbox), `${linesOf(user("a"))}{"torn`);
  const holder = holdLock(sandbox.folder("c"));
  const before = treeOf(sandbox.places.logs);
  expect(() => openStore(sandbox)).toThrow(
    expect.objectContaining({ kind: "locked", message: expect.stringContaining(`PID ${holder.pid}`) }),
  );
  expect(lockHolder(sandbox.folder("c"))).toBe(holder.pid);
  expect(treeOf(sandbox.places.logs)).toEqual(before);
  holder.release();
  expect(openStore(sandbox).store.messages).toEqual([user("a")]);
});

test("a PID in the file is no lock, and is replaced whole", async () => {
  const sandbox = await createSandbox();
  const lock = sandbox.write(join(sandbox.folder("c"), ".lock"), `${process.ppid}`.padStart(12, "0"));
  expect(lockHolder(sandbox.folder("c"))).toBeNull();
  openStore(sandbox);
  expect(readFileSync(lock, "utf8")).toBe(`${process.pid}`);
});

test.each([
  ["removed", () => {}],
  ["replaced", (lock) => writeFileSync(lock, "1")],
])("a lock file that was %s is locked again before the next write", async (_, replace) => {
  const { store, notices } = await storeWith();
  rmSync(join(store.folder, ".lock"));
  replace(join(store.folder, ".lock"));
  store.append(user("a"));
  expect(notices).toEqual([expect.stringContaining("lock was taken again")]);
  expect(lockHolder(store.folder)).toBe(process.pid);
});

test("once another program holds a new lock file every kind of write is refused, until it lets go", async () => {
  const { store, sandbox, file } = await storeWith(linesOf(user("a")));
  const picture = sandbox.write("a.png", "picture");
  rmSync(join(store.folder, ".lock"));
  const holder = holdLock(store.folder);
  appendFileSync(file, linesOf(user("theirs")));
  const before = treeOf(store.folder);
  for (const write of [
    () => store.reconcile(),
    () => store.append(user("b")),
    () => store.rewrite([], "undo"),
    () => store.updateConfig({ name: "n" }),
    () => store.patchConfig({ chat: { name: "n" } }),
    () => store.save({ draft: "d", queue: [], reply: null, running: null }),
    () => store.attach(picture),
    () => store.saveUpload("a.png", Buffer.from("x")),
    () => store.remove(),
  ]) {
    expect(write).toThrow(`PID ${holder.pid}`);
  }
  expect(treeOf(store.folder)).toEqual(before);
  holder.release();
  expect(store.reconcile()).toBe("grew");
});
