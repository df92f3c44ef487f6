import type { MoveCalls } from "../client/far/move-calls.ts";
import type { Site } from "../config/site.ts";
import { Refusal } from "../protocol/refusal.ts";
import { Arriving } from "./arriving.ts";
import { finish } from "./finish.ts";
import { Leaving } from "./leaving.ts";

/** One machine's side of the moves that come over one link. */
export function moveSide(site: Site): { calls: MoveCalls; end(): Promise<void> } {
  const [leaving, arriving] = [new Map<string, Leaving>(), new Map<string, Arriving>()];
  const begun = <Side>(sides: Map<string, Side>, move: string): Side => {
    const side = sides.get(move);
    if (!side) throw new Refusal("missing", "That move is over.");
    return side;
  };
  const calls: MoveCalls = {
    describe({ move, conversation }) {
      leaving.set(move, new Leaving(site, conversation));
      return begun(leaving, move).describe();
    },
    assess({ move, offer, mode, typed }) {
      arriving.set(move, new Arriving(site, move, offer));
      return begun(arriving, move).assess(mode, typed);
    },
    pack: ({ move, need }) => begun(leaving, move).pack(need),
    read: ({ move, path, at }) => begun(leaving, move).read(path, at),
    write: ({ move, path, at, piece }) => begun(arriving, move).write(path, at, piece),
    check: ({ move, files, held }) => begun(arriving, move).check(files, held),
    noteLeft: ({ move }) => begun(leaving, move).noteLeft(),
    finish: ({ move, conversation }) => finish(site, conversation, move),
    async discard({ move }) {
      await Promise.all([leaving, arriving].map((sides) => sides.get(move)?.discard()));
      for (const sides of [leaving, arriving]) sides.delete(move);
    },
  };
  const end = async (): Promise<void> => {
    const unready = [...arriving.values()].filter(({ isReady }) => !isReady);
    await Promise.all([...leaving.values(), ...unready].map((side) => side.discard()));
  };
  return { calls, end };
}
