import { defineConfig } from "vitest/config";

/** These replace modules, so they need a process each. The others share what they have loaded, which saves a minute. */
const ALONE = ["test/store/sync.test.ts"];
/** Slow, and need a registry: `npm run test:install` and `npm run test:gptme`. */
const APART = ["test/install/**", "test/gptme/**"];
/** These would take CI past fifteen minutes on a slow machine, so they run only with SEGUE_TEST_ALL. */
const SLOW = process.env.SEGUE_TEST_ALL
  ? []
  : [
      "test/eval/eval.test.ts",
      "test/handover/lost-server.test.ts",
      "test/move/work.test.ts",
      "test/sandbox/packages.test.ts",
      "test/store/shown.test.ts",
      "test/web/{in-sight,listing,look,modes}.test.ts",
    ];

// Tests drive the built programs in dist/. The time limits only end a test that hangs.
export default defineConfig({
  test: {
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 90_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    restoreMocks: true,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    projects: [
      {
        extends: true,
        test: { name: "segue", include: ["test/**/*.test.ts"], exclude: [...ALONE, ...APART, ...SLOW], isolate: false },
      },
      { extends: true, test: { name: "alone", include: ALONE } },
    ],
  },
});
