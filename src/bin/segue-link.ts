#!/usr/bin/env node
import type * as Link from "./bundles/link.ts";
import { runProgram } from "./load.ts";

runProgram("segue-link", (argv, bundles) => bundles.load<typeof Link>("link").main(argv, bundles));
