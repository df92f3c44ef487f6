import { defineConfig } from "vitest/config";

// There is no set-up file to empty the environment, because npm needs its settings. The tests pass on only those.
export default defineConfig({
  test: {
    include: ["test/install/*.test.ts"],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
