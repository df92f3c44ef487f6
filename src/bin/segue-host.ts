import type * as Host from "./bundles/host.ts";
import { loadBundle, runProgram } from "./load.ts";

runProgram("segue-host", () => loadBundle<typeof Host>("host").main());
