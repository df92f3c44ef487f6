import type { Writable } from "node:stream";
import type { WireChannel } from "../client/far/wire.ts";
import type { Site } from "../config/site.ts";
import { build } from "../protocol/build.ts";
import { tryJson } from "../protocol/json.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { loginVariablesOf } from "../protocol/login.ts";
import type { Params } from "../protocol/requests.ts";

/** Passes texts between a far view and its host. While the view or the network lags, the host sees a view that stalls. */
export function relay(
  view: WireChannel,
  host: LineChannel,
  output: Writable,
  site: Site,
  on?: string,
): (text: string) => void {
  let [isHeld, isFirst] = [false, true];
  const goOn = (): void => {
    if (!isHeld && !output.writableNeedDrain) host.resume();
  };
  view.onPause((paused) => {
    isHeld = paused;
    goOn();
  });
  output.on("drain", goOn);
  host.listen(
    (text) => {
      view.send(text);
      if (isHeld || output.writableNeedDrain) host.pause();
    },
    () => {
      output.off("drain", goOn);
      view.close();
    },
  );
  return (text) => {
    host.send(isFirst ? asFromHere(text, site, on) : text);
    isFirst = false;
  };
}

/** A view's directory, login and build are those of its own machine, and mean nothing on this one. */
function asFromHere(text: string, { cwd, env }: Site, on?: string): string {
  const request = tryJson(text) as { method?: string; params: Params<"view/attach"> } | undefined;
  if (request?.method !== "view/attach") return text;
  const hello = request.params;
  const login = hello.login && { ...hello.login, variables: loginVariablesOf(env) };
  return JSON.stringify({
    ...request,
    params: { ...hello, cwd, login, build: hello.build && build.time, far: true, on },
  });
}
