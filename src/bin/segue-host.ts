import type * as Host from "./bundles/host.ts";
import { runProgram } from "./load.ts";

runProgram("segue-host", (_argv, bundles) => {
  const { main } = bundles.load<typeof Host>("host");
  return main(bundles.folder, () => bundles.cacheFor("detached"));
});
