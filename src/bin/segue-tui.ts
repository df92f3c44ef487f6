#!/usr/bin/env node
import type * as Terminal from "./bundles/terminal.ts";
import { spareHostFor } from "./head-start.ts";
import { runProgram } from "./load.ts";

runProgram("segue-tui", async (argv, bundles) => {
  const spare = await spareHostFor(argv, bundles.folder);
  return bundles.load<typeof Terminal>("terminal").main("tui", argv, bundles, spare);
});
