// `npm run record` makes the terminal pictures in docs/images, from the built programs and a scripted model.
// Vitest runs the scenes, so that they use the tests' scratch machines, pty and sshd.
import { startVitest } from "vitest/node";

await startVitest("test", [], {
  config: false,
  watch: false,
  include: ["scripts/record/scenes.ts"],
  setupFiles: ["test/support/setup.ts"],
  testTimeout: 180_000,
});
