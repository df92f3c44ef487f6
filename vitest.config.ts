import { defineConfig } from "vitest/config";

// Tests drive the built programs in dist/. The time limits only end a test that hangs.
export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Slow, and need a registry: `npm run test:install` and `npm run test:gptme`.
    exclude: ["test/install/**", "test/gptme/**"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 90_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
