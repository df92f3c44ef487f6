#!/usr/bin/env node
import type * as Terminal from "./bundles/terminal.ts";
import { loadBundle, runProgram } from "./load.ts";

runProgram("segue", (argv) => loadBundle<typeof Terminal>("terminal").main("cli", argv, __dirname, loadBundle));
