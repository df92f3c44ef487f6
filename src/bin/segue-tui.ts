#!/usr/bin/env node
import type * as Terminal from "./bundles/terminal.ts";
import { runProgram } from "./load.ts";

runProgram("segue-tui", (argv, bundles) => bundles.load<typeof Terminal>("terminal").main("tui", argv, bundles));
