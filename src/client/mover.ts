import { abbreviateHome } from "../config/places.ts";
import type { Held, MoveOrder, MoveStep } from "../protocol/moves.ts";
import { shortSize } from "../protocol/named-files.ts";
import { ConnectionCut, Peer } from "../protocol/peer.ts";
import type { ApprovalMode, Permissions } from "../protocol/permissions.ts";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";
import type { Call } from "./far/calls.ts";
import type { FarHosts } from "./far/hosts.ts";
import { type MoveCalls, type Parcel, PIECE_BYTES } from "./far/move-calls.ts";
import type { FollowingHosts } from "./machines.ts";

const PIECES_AT_ONCE = 8;

export interface MoverOptions {
  /** A failure is shown in every view, for a mover that has no screen of its own. */
  announces?: boolean;
  /** The approval mode that the target must give, if not the conversation's. */
  mode?: ApprovalMode;
  /** Runs a login on the terminal, where ssh can ask for a password. */
  onTerminal?(logIn: () => Promise<unknown>): Promise<unknown>;
}

type Step = MoveStep extends infer Each ? (Each extends MoveStep ? Omit<Each, "move"> : never) : never;

/**
 * Makes a move: check, copy to a stage, verify, commit at the source, finish at the target. It runs in a view, which has
 * the user's ssh. If it dies before the commit nothing has changed, and after it whoever follows the conversation finishes.
 */
export class Mover {
  readonly #hosts: FollowingHosts;
  readonly #conversation: string;
  readonly #order: MoveOrder;
  readonly #options: MoverOptions;
  readonly #host: Peer;
  readonly #there: string;
  /** The sides that hold something of this move, and may drop it. */
  #sides: Call<MoveCalls>[] = [];

  private constructor(
    hosts: FollowingHosts,
    conversation: string,
    order: MoveOrder,
    options: MoverOptions,
    host: Peer,
  ) {
    this.#hosts = hosts;
    this.#conversation = conversation;
    this.#order = order;
    this.#options = options;
    this.#host = host;
    this.#there = order.machine ?? "this machine";
  }

  static async open(
    hosts: FollowingHosts,
    conversation: string,
    order: MoveOrder,
    options: MoverOptions = {},
  ): Promise<Mover> {
    const channel = await hosts.dial({ conversation, expect: "existing" }, "join");
    return new Mover(hosts, conversation, order, options, new Peer(channel, {}));
  }

  /** Resolves with whether the conversation has moved. */
  async run(): Promise<boolean> {
    try {
      return await this.#move();
    } catch (error) {
      const problem = this.#options.announces ? messageOf(error) : undefined;
      await this.#step({ step: "abandon", problem }).catch(() => {});
      throw error;
    } finally {
      this.#host.close();
      await Promise.allSettled(this.#sides.map((side) => side("discard", { move: this.#order.move })));
    }
  }

  async #move(): Promise<boolean> {
    const { move, machine, folder: typed, yes } = this.#order;
    const [conversation, there, here] = [this.#conversation, this.#there, this.#hosts.machine?.name ?? null];
    const permissions = await this.#step<Permissions>({ step: "begin" });
    const mode = this.#options.mode ?? permissions.mode;
    if (machine === here) throw new Refusal("invalid", `${conversation} is on ${there} already.`);
    await this.#show(`Checking ${there}…`);
    const [from, far] = await Promise.all([this.#hosts.machines.reach(here), this.#reachTarget()]);
    const [source, target] = [await this.#sideOf(from), await this.#sideOf(far, `On ${there}: `)];
    const offer = await source("describe", { move, conversation });
    const { to, folder, need } = await target("assess", { move, offer, mode, typed });
    const place = `${there}:${abbreviateHome(folder, far.home)}`;
    const summary = (parcel: Parcel): string => `${conversation} to ${place}\n${describe(parcel)}`;
    if (!yes && !(await this.#confirm(`Move ${summary(await source("pack", { move, need }))}`, "Yes, move"))) {
      await this.#step({ step: "tell", text: "Not moved." });
      await this.#step({ step: "abandon" });
      return false;
    }

    await this.#show(`Moving to ${there} at the next step…`);
    const held = await this.#step<Held>({ step: "hold" });
    await this.#show(`Moving to ${there}: packing…`);
    const parcel = await source("pack", { move, need });
    if (yes) await this.#step({ step: "tell", text: `Moving ${summary(parcel)}` });
    await this.#copy(parcel, source, target);
    await this.#show(`Moving to ${there}: verifying…`);
    await target("check", { move, files: parcel.files, held });
    await source("noteLeft", { move });
    await this.#commit({ step: "commit", to: { ...to, ssh: machine }, left: offer.root, folder }, source);

    try {
      await target("finish", { move, conversation });
      (await far.dial({ conversation, expect: "existing" }, "recover")).close();
      return true;
    } catch (error) {
      const text = `${conversation} now belongs to ${there}, but has not started there. Opening it finishes the move.`;
      throw new Refusal("unavailable", `${text} ${messageOf(error)}`);
    }
  }

  /** Only a refusal shows that the source has not committed. After any other outcome the target keeps its stage. */
  async #commit(step: Step, source: Call<MoveCalls>): Promise<void> {
    const both = this.#sides;
    this.#sides = [source];
    try {
      await this.#step(step);
    } catch (error) {
      if (isRefusal(error, "conflict")) this.#sides = both;
      if (!(error instanceof ConnectionCut)) throw error;
      throw new Refusal(
        "unavailable",
        `The host was lost at the last step. Opening ${this.#conversation} finds where it is.`,
      );
    }
  }

  async #reachTarget(): Promise<FarHosts> {
    const { machines } = this.#hosts;
    const { machine, yes } = this.#order;
    const { onTerminal } = this.#options;
    const mayInstall = async (question: string): Promise<boolean> => {
      const agreed = yes || (await this.#confirm(question, "Yes, install it"));
      if (agreed) await this.#show(`Installing Segue on ${machine}…`);
      return agreed;
    };
    try {
      return await machines.reach(machine, { mayInstall });
    } catch (error) {
      if (!onTerminal || !isRefusal(error, "denied")) throw error;
      const failure = await onTerminal(() => machines.reach(machine, { prompts: true }).catch((refusal) => refusal));
      if (failure instanceof Error) throw failure;
      return machines.reach(machine, {});
    }
  }

  async #sideOf(hosts: FarHosts, prefix = ""): Promise<Call<MoveCalls>> {
    const session = await hosts.connect();
    const side: Call<MoveCalls> = (name, params) =>
      session.call<never>(`move/${name}`, params).catch((error) => {
        throw isRefusal(error) ? new Refusal(error.kind, prefix + error.message) : error;
      });
    this.#sides.push(side);
    return side;
  }

  async #copy({ files }: Parcel, source: Call<MoveCalls>, target: Call<MoveCalls>): Promise<void> {
    const { move } = this.#order;
    const total = sizeOf(files);
    const pieces = files.flatMap(({ path, bytes }) =>
      Array.from({ length: Math.ceil(bytes / PIECE_BYTES) || 1 }, (_, count) => ({ path, at: count * PIECE_BYTES })),
    );
    let [done, shown] = [0, -1];
    const waiting = pieces.values();
    const carry = async (): Promise<void> => {
      for (const piece of waiting) {
        await target("write", { move, ...piece, piece: await source("read", { move, ...piece }) });
        const percent = Math.floor((50 * ++done) / pieces.length) * 2;
        if (percent === shown) continue;
        shown = percent;
        await this.#show(`Moving to ${this.#there}: ${percent}% of ${shortSize(total)}`);
      }
    };
    const carriers = Array.from({ length: PIECES_AT_ONCE }, carry);
    await Promise.all(carriers).catch(async (error) => {
      // Nothing may still be writing when the stage is cleared.
      pieces.length = 0;
      await Promise.allSettled(carriers);
      throw error;
    });
  }

  #confirm(text: string, yes: string): Promise<boolean> {
    return this.#step({ step: "confirm", text, yes });
  }

  #show(text: string): Promise<void> {
    return this.#step({ step: "show", text });
  }

  #step<Answer = void>(step: Step): Promise<Answer> {
    return this.#host.request("host/move", { ...step, move: this.#order.move });
  }
}

const sizeOf = (files: Parcel["files"]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

function describe({ files, travels, stays }: Parcel): string {
  return `Travels (${shortSize(sizeOf(files))}): ${travels.join("; ")}.\nStays: ${stays.join("; ")}.`;
}
