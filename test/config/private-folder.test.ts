import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openPrivateFolder, userTemporaryFolder } from "../../src/config/private-folder.ts";
import { createSandbox } from "../support/sandbox.ts";

async function scratchTmp() {
  const { home, workspace } = await createSandbox();
  return { tmp: workspace, usual: join(workspace, `segue-${process.getuid()}`), elsewhere: home };
}

test("with nothing in the way, the folder is the one that the first release uses", async () => {
  const { tmp, usual } = await scratchTmp();
  expect([userTemporaryFolder(tmp), lstatSync(usual).mode & 0o777]).toEqual([usual, 0o700]);
  mkdirSync(`${usual}.1`, { mode: 0o700 });
  expect(userTemporaryFolder(tmp)).toBe(usual);
});

test.each([
  ["a file", (path) => writeFileSync(path, "")],
  ["a link to a private folder", (path, elsewhere) => [chmodSync(elsewhere, 0o700), symlinkSync(elsewhere, path)]],
  ["a link to nothing", (path, elsewhere) => symlinkSync(join(elsewhere, "none"), path)],
  ["a folder that is open to all", (path) => [mkdirSync(path), chmodSync(path, 0o777)]],
])("with %s in the way, a spare folder serves, and still does once the way is clear", async (_, take) => {
  const { tmp, usual, elsewhere } = await scratchTmp();
  for (const path of [usual, `${usual}.1`]) take(path, elsewhere);
  const spare = userTemporaryFolder(tmp);
  expect(openPrivateFolder(join(spare, "code"))).toBe(`${usual}.2/code`);
  expect(readdirSync(elsewhere)).toEqual([]);
  for (const path of [usual, `${usual}.1`]) rmSync(path, { recursive: true });
  expect(userTemporaryFolder(tmp)).toBe(spare);
});

test("a folder of mode 0700 that belongs to another user is never opened", async () => {
  const { tmp } = await scratchTmp();
  const theirs = userTemporaryFolder(tmp);
  const uid = vi.spyOn(process, "getuid").mockReturnValue(process.getuid() + 1);
  onTestFinished(() => uid.mockRestore());
  expect(() => openPrivateFolder(join(theirs, "code"))).toThrow("is not a private folder of yours");
  expect(readdirSync(theirs)).toEqual([]);
});
