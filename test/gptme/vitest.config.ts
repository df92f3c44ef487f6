import { defineConfig } from "vitest/config";

// Runs gptme itself, from the virtual environment that SEGUE_TEST_GPTME names. `install` makes one.
export default defineConfig({
  test: {
    include: ["test/gptme/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    expect: { poll: { timeout: 60_000, interval: 20 } },
  },
});
