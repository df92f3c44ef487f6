#!/usr/bin/env node
import type * as Host from "./bundles/host.ts";
import type * as Terminal from "./bundles/terminal.ts";
import { isSurelyScript, spareHostFor } from "./head-start.ts";
import { runProgram } from "./load.ts";

runProgram("segue", async (argv, bundles) => {
  if (isSurelyScript(argv)) return bundles.load<typeof Host>("host", "script").runScript(argv, bundles);
  const spare = await spareHostFor(argv, bundles.folder);
  return bundles.load<typeof Terminal>("terminal").main("cli", argv, bundles, spare);
});
