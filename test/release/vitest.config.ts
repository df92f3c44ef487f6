import { defineConfig } from "vitest/config";

// `record.ts` is no test, but it needs the tests' sandbox, scripted model and ssh.
export default defineConfig({
  test: {
    include: ["test/release/record.ts"],
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
  },
});
