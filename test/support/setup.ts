import fc from "fast-check";

// Nothing of the developer's environment, such as a model key, reaches a test or what it starts.
const kept = /^(PATH|CI|CHROME_PATH|NODE_ENV|TEST|VITEST.*|SEGUE_TEST_.*|npm_config_.*)$/;
for (const name of Object.keys(process.env)) if (!kept.test(name)) delete process.env[name];
process.env.HOME = "/nonexistent";
process.env.LANG = "C.UTF-8";

fc.configureGlobal({ seed: 20261225 });
