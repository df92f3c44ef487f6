#!/usr/bin/env node
import type * as Terminal from "./bundles/terminal.ts";
import { loadBundle, runProgram } from "./load.ts";

runProgram("segue-tui", (argv) => loadBundle<typeof Terminal>("terminal").main("tui", argv, __dirname, loadBundle));
