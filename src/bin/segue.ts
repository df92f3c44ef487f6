#!/usr/bin/env node
import type * as Terminal from "./bundles/terminal.ts";
import { runProgram } from "./load.ts";

runProgram("segue", (argv, bundles) => bundles.load<typeof Terminal>("terminal").main("cli", argv, bundles));
