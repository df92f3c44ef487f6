#!/usr/bin/env node
import type * as Acp from "./bundles/acp.ts";
import { runProgram } from "./load.ts";

runProgram("segue-acp", (argv, bundles) => {
  const { main } = bundles.load<typeof Acp>("acp");
  if (argv.length === 0) bundles.cacheFor("serving");
  return main(argv, bundles.folder);
});
