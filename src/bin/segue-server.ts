#!/usr/bin/env node
import type * as Server from "./bundles/server.ts";
import { runProgram } from "./load.ts";

runProgram("segue-server", (argv, bundles) => {
  const { main } = bundles.load<typeof Server>("server");
  // A run that ends at once, such as --help, has used too little to be worth keeping.
  setTimeout(() => bundles.cacheFor("serving"), 1000).unref();
  return main(argv, bundles.folder);
});
