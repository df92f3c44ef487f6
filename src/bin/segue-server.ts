#!/usr/bin/env node
import type * as Server from "./bundles/server.ts";
import { loadBundle, runProgram } from "./load.ts";

runProgram("segue-server", (argv) => loadBundle<typeof Server>("server").main(argv, __dirname));
