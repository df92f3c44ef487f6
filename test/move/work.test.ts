import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { applyWork, checkWork, describeWork } from "../../src/move/work/index.ts";
import { portableUrl } from "../../src/move/work/remotes.ts";
import { isRefusal } from "../../src/protocol/refusal.ts";
import { needsGit } from "../rewind/support.ts";
import { machine, move, pack, pair, prepare, TEXT } from "./work-support.ts";

needsGit();

const edit = (side, path, line, text) => side.write(path, side.read(path).replace(`line ${line}\n`, `${text}\n`));

function expectSame(one, other) {
  expect(other.files()).toEqual(one.files());
  expect(other.state()).toBe(one.state());
}

async function expectRefusal(from, to, message) {
  const before = to.files(true);
  await expect(move(from, to)).rejects.toThrow(message);
  expect(to.files(true)).toEqual(before);
}

describe("what travels", () => {
  test.each([
    ["an absent folder", false],
    ["a clone", true],
  ])("the repository as it stands arrives in %s, and the source is untouched", async (_, clone) => {
    const [here, there] = pair({ clone });
    here.sh(`git remote add origin https://me:token@example.invalid/x.git; git update-ref refs/remotes/origin/main HEAD
      git checkout -qb topic --track origin/main; echo new > new.txt; git add .; git commit -qm second
      echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; rm b.txt; git mv src/c.txt src/d.txt
      ln -s /etc/hostname link; printf 'x' > "$(printf 'caf\\351\\n.txt')"; : > empty; chmod +x new.txt`);
    here.write("deep/er/private.bin", Buffer.from([0, 255, 13, 10]), 0o600);
    const before = here.files(true);
    const { manifest, offer } = await move(here, there, join(here.root, "src"));
    expect(offer).toMatchObject({ root: here.root, below: "src" });
    expect(here.files(true)).toEqual(before);
    expectSame(here, there);
    expect(there.sh("git fsck --no-dangling 2>&1; git remote get-url origin")).toBe("https://example.invalid/x.git\n");
    expect(manifest.travels).toEqual([
      "branch topic",
      "1 unpushed commit",
      "3 staged files",
      "2 changed files",
      "1 deleted file",
      "4 untracked files",
    ]);
    expect(manifest.stays).toEqual(["other branches: main", "the credentials of remotes: origin"]);
  });

  test("ignored files, keys, stashes, hooks and other repositories stay, and are named", async () => {
    const [here, there] = pair({ clone: false });
    here.sh(`echo PRIVATE >> a.txt; git stash -q; git tag v1; git init -q inner; mkdir -p node_modules sub ../.config/git
      echo '*.mine' > ../.config/git/ignore; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub
      git update-index --assume-unchanged b.txt
      for f in x.log .env my.mine inner/f node_modules/f b.txt .git/hooks/pre-commit; do echo PRIVATE > $f; done`);
    const { manifest } = await move(here, there);
    expect(manifest.stays).toEqual([
      "ignored files: my.mine, node_modules/, x.log",
      "secrets files: .env",
      "nested repositories: inner/",
      "the content of submodules: sub",
      "changes that git is told to overlook: b.txt",
      "1 stash",
      "tags: v1",
    ]);
    expect(JSON.stringify(there.files(true)) + there.sh("git cat-file --batch-all-objects --batch")).not.toContain(
      "PRIVATE",
    );
    expect(there.sh("git status --short")).toBe("A  sub\n");
  });

  test.each([
    ["a detached HEAD", "git checkout -q --detach; git commit -qm loose --allow-empty"],
    ["no commit yet", "rm -rf .git; git init -qb fresh; git add a.txt"],
    ["a split index", "git update-index --split-index; echo more >> a.txt; git add a.txt"],
    [
      "a shallow clone",
      "git commit -qm two --allow-empty; git clone -q --depth 1 file://$PWD ../s; rm -rf .git; mv ../s/.git .",
    ],
    ["a linked worktree", "cd ..; mv project main; git -C main worktree add -q ../project"],
  ])("%s goes there and back", async (_, script) => {
    const [here, there] = pair({ clone: false });
    here.sh(script);
    edit(here, "b.txt", 1, "here");
    await move(here, there);
    expectSame(here, there);
    there.sh("git add .; git commit -qm there; echo more >> b.txt; git fsck");
    await move(there, here);
    expectSame(there, here);
  });

  test("a sparse checkout's missing files are not taken for deleted", async () => {
    const [here, there] = pair({ clone: false });
    here.sh("git sparse-checkout set --sparse-index other");
    await move(here, there);
    expect(there.read("src/c.txt")).toBe(TEXT);
    edit(there, "a.txt", 1, "there");
    there.sh("git add .");
    await move(there, here);
    expect(here.sh("git status -s; ls")).toBe("M  a.txt\na.txt\nb.txt\n");
  });

  test("a folder that is no repository travels as plain files, and may come back as one", async () => {
    const [here, there] = [machine(), machine()];
    here.write("notes/a.txt", TEXT);
    expect((await move(here, there)).manifest.travels).toEqual(["1 file"]);
    expect(there.files(true)).toEqual(here.files(true));
    there.sh("git init -q; git add .; git commit -qm first");
    await move(there, here);
    expectSame(there, here);
  });

  test("only the difference is sent", async () => {
    const [here, there] = pair({ clone: false });
    here.sh(
      "head -c 300000 /dev/urandom > old.bin; git add .; git commit -qm big; head -c 300000 /dev/urandom > new.bin",
    );
    expect((await move(here, there)).manifest.bytes).toBeGreaterThan(600_000);
    there.sh("echo more >> a.txt; git commit -qam more");
    expect((await move(there, here)).manifest.bytes).toBeLessThan(2000);
    expectSame(there, here);
  });

  test("line ends are the target's in unchanged files, and exact in changed ones", async () => {
    const [here, there] = pair();
    there.sh("git config core.autocrlf true; rm *.txt; git checkout -q .");
    here.sh("echo more >> a.txt; git commit -qam more; printf 'mixed\\r\\nends\\n' > b.txt");
    await move(here, there);
    expect(there.read("a.txt")).toBe(`${TEXT}more\n`.replaceAll("\n", "\r\n"));
    expect(there.read("b.txt")).toBe("mixed\r\nends\n");
  });

  test("no filter, hook or monitor runs, and filtered content goes only where its filter is", async () => {
    const [here, there, bare] = [...pair(), machine()];
    const filter =
      "git config --global filter.up.clean 'touch ~/ran; tr A-Z a-z'; git config --global filter.up.smudge 'touch ~/ran; tr a-z A-Z'";
    here.sh(
      `${filter}; echo '*.up filter=up' > .gitattributes; echo LOUD > x.up; touch -d 2020-01-01 x.up; git add .; git commit -qm up; rm ~/ran`,
    );
    here.sh(`git init -q sub; git -C sub commit -qm sub --allow-empty; git add sub; git commit -qm sub
      git -C sub config core.fsmonitor 'touch ~/ran; false'; rm -f ~/ran`);
    there.sh(filter);
    for (const side of [here, there]) {
      side.write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch ~/ran\n", 0o755);
      side.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ~/ran\n", 0o755);
      side.sh("git config core.fsmonitor 'touch ~/ran; false'");
    }
    await move(here, there);
    expect(there.read("x.up")).toBe("LOUD\n");
    expect((await move(here, bare)).manifest.stays).toContain("what a git filter makes of: x.up");
    expect(bare.read("x.up")).toBe("loud\n");
    await move(there, here);
    expect([here, there].filter(({ home }) => existsSync(join(home, "ran")))).toEqual([]);
    expect(there.sh("git status --short")).toBe("");
  });

  test.each([
    ["https://token@example.invalid/a.git?key=1", "https://example.invalid/a.git"],
    ["https://me:p/a@ss@example.invalid/a", "https://example.invalid/a"],
    ["ssh://git:word@example.invalid:22/a", "ssh://git@example.invalid:22/a"],
    ["git@example.invalid:a/b.git", "git@example.invalid:a/b.git"],
    ["ext::sh -c x", null],
    ["../beside", null],
  ])("the remote %s travels as %s", (url, sent) => expect(portableUrl(url)).toBe(sent));
});

describe("refusals", () => {
  test("at the source", async () => {
    const [here] = pair({ clone: false });
    await expect(describeWork(here.site, here.home)).rejects.toThrow("home folder");
    await expect(describeWork({ ...here.site, env: { PATH: "" } }, here.root)).rejects.toThrow("needs git");
    here.write("huge.bin", "");
    truncateSync(join(here.root, "huge.bin"), 101 * 2 ** 20);
    await expect(describeWork(here.site, here.root)).rejects.toThrow(/over 100 MB: huge.bin/);
    here.sh(
      "rm huge.bin; git checkout -qb x; git commit -qm x --allow-empty; git checkout -q main; git merge -q --no-ff --no-commit x",
    );
    await expect(describeWork(here.site, here.root)).rejects.toThrow("A merge is in progress");
  });

  test.each([
    ["rm -rf .git", "is not empty, and is not a clone"],
    ["rm -rf .git; git init -q; git commit -qm other --allow-empty", "clone of another repository"],
    ["echo own >> b.txt", "uncommitted changes of its own: b.txt"],
    ["echo own > new.txt", "clash with this work: new.txt"],
    ["echo own > forced.log", "clash with this work: forced.log"],
    ["mkdir new.txt; echo own > new.txt/x.log", "clash with this work: new.txt/x.log"],
    ["ln -s .. dir", "clash with this work: dir"],
    ["git update-index --assume-unchanged a.txt; echo own > a.txt", "clash with this work: a.txt"],
    ["git commit -qm 'its own' --allow-empty", /main in .* has diverged.* its own/],
    ["git checkout -q --detach; git commit -qm loose --allow-empty", /commits on no branch: \w+ loose/],
    ["git checkout -qb x; git worktree add -q ../other main", "has main checked out in"],
  ])("at a target after `%s`", async (script, message) => {
    const [here, there] = pair();
    here.sh(
      "mkdir dir; for f in a.txt new.txt forced.log dir/x; do echo sent > $f; done; git add -f forced.log; git commit -qm two",
    );
    there.sh(script);
    await expectRefusal(here, there, message);
  });

  test("a parcel cannot reach outside its folder, into .git or through a link, nor be damaged unnoticed", async () => {
    const [here, there] = pair();
    here.sh("ln -s .. link; echo content > file");
    const { staged } = await pack(here, there);
    const list = join(staged, "work.json");
    const [good, before] = [JSON.parse(readFileSync(list, "utf8")), there.files(true)];
    const version = new Map(good.changed).get("file");
    const refuses = async (change, message) => {
      writeFileSync(list, JSON.stringify({ ...good, ...change }));
      await expect(checkWork(there.site, staged, there.root)).rejects.toThrow(message);
    };
    for (const path of ["../out", "/out", "src/../../out", ".git/config", "src/.GIT/config", "\u012e\u012e/out"])
      await refuses({ changed: [[path, version]] }, "is not valid");
    await refuses({ changed: [...good.changed, ["link/out", version]] }, "link");
    await refuses({ branch: "../../x" }, "branch is not valid");
    await refuses({ remotes: [["origin", "ext::sh -c x"]] }, "is not valid");
    await refuses({ commit: "1".repeat(40) }, "some of its history");
    const tree = there.sh("printf '100644 blob %s\\t..\\n' $(git rev-parse :a.txt) | git mktree").trim();
    await refuses({ commit: there.sh(`git commit-tree -p HEAD -m up ${tree}`).trim() }, "would lead out");
    const bytes = join(staged, "work.bytes");
    writeFileSync(bytes, readFileSync(bytes, "utf8").replace("content", "CONTENT"));
    await refuses({}, "does not match its hash");
    appendFileSync(bytes, "x");
    await refuses({}, "cut off");
    expect(there.files(true)).toMatchObject(before);
  });
});

describe("a clone that is elsewhere", () => {
  test("on another branch keeps that branch and its untracked files", async () => {
    const [here, there] = pair();
    there.sh("git checkout -qb own; echo own > own.txt; git add .; git commit -qm own; echo note > note.txt");
    edit(here, "a.txt", 1, "sent");
    const { notes } = await move(here, there);
    expect(there.sh("git status -sb; git show own:own.txt")).toBe("## main\n M a.txt\n?? note.txt\nown\n");
    expect(notes).toEqual([
      `${there.root} was on own, and is now on main.`,
      `Kept as they are in ${there.root}: note.txt`,
    ]);
  });

  test("ahead gets the changes on top of its commits", async () => {
    const [here, there] = pair();
    edit(there, "a.txt", 1, "ahead");
    there.sh("git commit -qam ahead");
    edit(here, "a.txt", 9, "sent");
    here.sh("git add a.txt");
    expect((await move(here, there)).notes[0]).toContain("was 1 commit ahead");
    expect(there.sh("git status -s; git diff --cached --numstat; git log -1 --format=%s")).toBe(
      "M  a.txt\n1\t1\ta.txt\nahead\n",
    );
    await move(there, here);
    expectSame(there, here);
  });

  test("shallow gets a branch that forked before its first commit", async () => {
    const [here, there] = pair({ clone: false });
    here.sh("git branch old; git rm -q b.txt; git commit -qm two");
    there.sh(`git clone -q --depth 1 file://${here.root} .`);
    here.sh("git checkout -q old; git commit -qm three --allow-empty; git remote add origin file://$PWD");
    await move(here, there);
    there.sh("git fsck");
    expectSame(here, there);
  });
});

describe("coming back", () => {
  async function moved() {
    const [here, there] = pair();
    edit(here, "a.txt", 5, "left");
    here.write("new.txt", TEXT);
    await move(here, there);
    return [here, there];
  }

  test("edits made meanwhile are merged, on each trip", async () => {
    const [here, there] = await moved();
    for (const path of ["a.txt", "b.txt", "new.txt"]) edit(here, path, 1, "here");
    for (const path of ["a.txt", "new.txt"]) edit(there, path, 9, "there");
    there.sh("git commit -qam there");
    expect((await move(there, here)).notes).toEqual([
      `Merged with changes made in ${here.root}: a.txt, new.txt`,
      `Kept as they are in ${here.root}: b.txt`,
    ]);
    expect(here.read("a.txt")).toMatch(/^here\n.*left\n.*there\n$/s);
    expect(here.sh("git status -s")).toBe(" M a.txt\n M b.txt\n?? new.txt\n");
    edit(there, "new.txt", 4, "later");
    await move(here, there);
    expect(there.read("new.txt")).toMatch(/^here\n.*later\n.*there\n$/s);
  });

  test("a clash is named before anything changes", async () => {
    const [here, there] = await moved();
    edit(here, "a.txt", 1, "here");
    edit(there, "a.txt", 1, "there");
    edit(here, "new.txt", 1, "here");
    there.sh("rm new.txt");
    await expectRefusal(there, here, "clash with this work: a.txt, new.txt");
  });

  test("history that was rewritten there replaces what was left", async () => {
    const [here, there] = await moved();
    there.sh("git commit -q --amend -am again");
    await move(there, here);
    expectSame(there, here);
  });

  test("commits that both sides have by now are no clash", async () => {
    const [here, there] = await moved();
    there.sh("echo one > b.txt; git commit -qm one b.txt");
    here.sh(`git pull -q --ff-only ${there.root} main`);
    there.sh("echo two > b.txt");
    await move(there, here);
    expectSame(there, here);
  });

  test("commits made here stay on their branch when the work comes back on another", async () => {
    const [here, there] = await moved();
    here.sh("echo here > b.txt; git commit -qm here b.txt");
    there.sh("git checkout -qb topic; git add .; git commit -qm there");
    await move(there, here);
    expectSame(there, here);
    expect(here.sh("git show main:b.txt")).toBe("here\n");
  });

  test("a file that has become ignored there is not deleted here", async () => {
    const [here, there] = await moved();
    there.sh("echo new.txt >> .gitignore");
    await move(there, here);
    expect(here.read("new.txt")).toBe(TEXT);
  });

  test("by way of a third machine, or with a second conversation, the base is still found", async () => {
    const [[here, there], third] = [await moved(), machine()];
    edit(there, "a.txt", 1, "there");
    edit(here, "a.txt", 9, "second");
    await move(here, there);
    await move(there, third);
    await move(third, here);
    expect(here.read("a.txt")).toMatch(/^there\n.*left\n.*second\n$/s);
  });

  test("work counts as left behind only if it did arrive, and in the folder that now sends", async () => {
    const [here, there] = pair();
    edit(here, "a.txt", 5, "only here");
    await prepare(here, there);
    await expectRefusal(there, here, "uncommitted changes of its own: a.txt");
    await move(here, there);
    rmSync(there.root, { recursive: true });
    there.sh(`git clone -q ${here.root} .`);
    await expectRefusal(there, here, "uncommitted changes of its own: a.txt");
  });
});

test("what changes after the check is kept, with what arrives beside it", async () => {
  const [here, there] = pair();
  here.sh("mkdir dir; for f in a.txt dir/x; do echo sent > $f; done; git commit -qam sent; rm b.txt");
  const { staged } = await prepare(here, there);
  there.sh("echo late > a.txt; git commit -qam late; echo late > b.txt; ln -s .. dir");
  const notes = await applyWork(there.site, staged, there.root);
  const suffix = /moved-\w+/.exec(notes.join())?.[0];
  expect(there.files()).toMatchObject({
    "a.txt": "644 late\n",
    "b.txt": "644 late\n",
    [`a.txt.${suffix}`]: "644 sent\n",
    [`dir.${suffix}/x`]: "644 sent\n",
  });
  expect(there.sh("git log -1 --format=%s main; git log -1 --format=%s")).toBe("late\nsent\n");
  expect(notes).toHaveLength(5);
  there.sh("echo later > src/c.txt; rm a.txt");
  const before = there.files(true);
  expect(await applyWork(there.site, staged, there.root)).toEqual(notes);
  expect(there.files(true)).toEqual(before);
});

test("applying is repeated after a kill part of the way, with the same result", async () => {
  const [here, there] = pair({ clone: false });
  here.sh(
    "git rm -rq src; echo file > src; git add src; echo more >> a.txt; rm b.txt; mkdir b.txt; ln -s .. b.txt/link",
  );
  there.sh(`git clone -q ${here.root} .; git checkout -qb own`);
  const { staged } = await prepare(here, there);
  there.sh("echo late > a.txt; mkdir ../saved; cp -a ../project ../parcel-* ../saved");
  const program = join(here.home, "cut.cjs");
  buildSync({ entryPoints: ["test/move/work-cut.ts"], bundle: true, platform: "node", outfile: program });
  const result = async () => [await applyWork(there.site, staged, there.root), there.files(), there.state()];
  const whole = await result();
  // The wait for another git to let go of its lock.
  let now = Date.now();
  vi.spyOn(Date, "now").mockImplementation(() => (now += 500));
  for (let step = 1; ; step += process.env.SEGUE_TEST_ALL ? 1 : 3) {
    there.sh("cd ..; rm -rf project parcel-* .local; cp -a saved/* .");
    const run = spawnSync(process.execPath, [program, staged, there.root, `${step}`], { env: there.site.env });
    expect(await result(), `step ${step}`).toEqual(whole);
    if (run.signal !== "SIGKILL") return expect([run.status, step > 8]).toEqual([0, true]);
  }
});

test("whatever both sides do, there and back, no line is lost, and a refusal changes nothing", async () => {
  const path = fc.constantFrom("a.txt", "b.txt", "src/c.txt", "new.txt", "src", "new.txt/deep");
  const kind = fc.constantFrom("edit", "edit", "edit", "edit", "delete", "stage", "commit", "branch");
  const acts = (maxLength) => fc.array(fc.tuple(kind, path, fc.nat(8)), { maxLength, size: "max" });
  const marksIn = (text) => new Set(text.match(/mark-\d+-/g));
  const held = (side) => JSON.stringify(side.files()) + side.sh("git diff --cached; git log --all -p");
  let [count, arrivals] = [0, 0];
  const act = (side, [kind, path, line]) => {
    const old = side.files()[path]?.slice(4);
    if (kind === "edit") {
      if (old === undefined) side.sh(`rm -rf ${path}; test -d $(dirname ${path}) || rm -f $(dirname ${path})`);
      side.write(path, (old ?? TEXT).split(/^/m).toSpliced(line, 1, `mark-${++count}-\n`).join(""));
    } else if (kind === "delete") side.sh(`rm -rf ${path}`);
    else if (kind === "stage") side.sh(`git add -A ${path} || true`);
    else side.sh(kind === "commit" ? `git commit -qam c${++count} --allow-empty` : `git checkout -qb b${++count}`);
  };
  await fc.assert(
    fc.asyncProperty(
      acts(5),
      fc.array(fc.tuple(acts(4), acts(3)), { minLength: 2, maxLength: 2 }),
      async (first, trips) => {
        let [from, to] = pair();
        for (const each of first) act(from, each);
        await move(from, to);
        expectSame(from, to);
        for (const [withWork, leftBehind] of trips) {
          [from, to] = [to, from];
          const since = count;
          const isNew = (mark) => Number(mark.slice(5, -1)) > since;
          const wasSame = from.state() === to.state() && JSON.stringify(from.files()) === JSON.stringify(to.files());
          for (const each of withWork) act(from, each);
          for (const each of leftBehind) act(to, each);
          const [before, files] = [to.files(true), [from, to].map((side) => JSON.stringify(side.files()))];
          const made = [...marksIn(held(from) + held(to))].filter(isNew);
          const refusal = await move(from, to).then(
            () => null,
            (error) => error,
          );
          if (refusal) {
            expect(isRefusal(refusal, "conflict") && !(wasSame && leftBehind.length === 0), refusal.stack).toBe(true);
            expect(to.files(true)).toEqual(before);
            return;
          }
          arrivals++;
          expect([...marksIn(held(to))]).toEqual(expect.arrayContaining(made));
          expect([...marksIn(JSON.stringify(to.files()))]).toEqual(
            expect.arrayContaining([...marksIn(files[0])].filter(isNew)),
          );
          if (wasSame && leftBehind.length === 0) expectSame(from, to);
        }
      },
    ),
    { numRuns: Number(process.env.SEGUE_TEST_RUNS ?? 5), endOnFailure: true },
  );
  expect(arrivals).toBeGreaterThan(2);
});
