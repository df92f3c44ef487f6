import { defineConfig } from "vitest/config";

/** These replace modules, so they need a process each. The others share what they have loaded, which saves a minute. */
const ALONE = ["test/store/sync.test.ts"];
/** Slow, and need a registry: `npm run test:install` and `npm run test:gptme`. */
const APART = ["test/install/**", "test/gptme/**"];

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
        test: { name: "segue", include: ["test/**/*.test.ts"], exclude: [...ALONE, ...APART], isolate: false },
      },
      { extends: true, test: { name: "alone", include: ALONE } },
    ],
  },
});
