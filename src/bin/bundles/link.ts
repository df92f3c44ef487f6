import { findPlaces } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import { loginEnvironment } from "../../link/login-environment.ts";
import { serveLink } from "../../link/serve.ts";
import type { Bundles } from "../load.ts";
import type * as Host from "./host.ts";

export async function main(argv: string[], bundles: Bundles): Promise<number> {
  const isFar = argv[0] !== "--here";
  if (process.stdin.isTTY || (isFar && argv.length > 0)) {
    console.error(
      'segue-link is the far end of "segue --on HOST" and of /move, which run it over ssh. It takes no arguments.',
    );
    return argv[0] === "--help" ? 0 : 2;
  }
  const env = isFar ? loginEnvironment(process.env) : process.env;
  const places = findPlaces(env);
  const site: Site = { places, env, cwd: places.home, programs: bundles.folder };
  bundles.cacheFor("link");
  return serveLink(site, isFar, async () => {
    const side = await bundles.load<typeof Host>("host").openMoveSide(site);
    bundles.cacheFor("move");
    return side;
  });
}
