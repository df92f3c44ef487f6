import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { FollowingHosts, Machines } from "../../src/client/machines.ts";
import { Mover } from "../../src/client/mover.ts";
import { openLink } from "../../src/client/open.ts";
import { Peer } from "../../src/protocol/peer.ts";
import { dist, killAll } from "../support/sandbox.ts";
import { converse, hostsOf, siteOf } from "../support/view.ts";
import { promptsIn } from "../support/world.ts";
import { needsSsh, twoMachines, workOn } from "./support.ts";

needsSsh();

const STEPS = ["describe", "assess", "hold", "pack", "write", "check", "noteLeft", "commit", "finish", "dial"];
/** A kill comes this many milliseconds after its step was asked for, or when that is answered if that is sooner. */
const DELAYS = fc.sample(fc.constantFrom(0, 2, 10, 40, 1000), { numRuns: 2 * STEPS.length });

/** The links that this process has started for its own machine's side of a move. */
function ownLinks() {
  const rows = `${execFileSync("ps", ["-ww", "-Ao", "ppid=,pid=,args="])}`
    .split("\n")
    .map((row) => row.trim().split(/ +/));
  return rows
    .filter(([parent, , , script]) => +parent === process.pid && script === `${dist}/segue-link.cjs`)
    .map(([, pid]) => +pid);
}

const kill = (pids) => killAll(pids.filter(Boolean));

test.each(["source", "target"])(
  "with the %s killed at each step of a move, one machine owns the conversation, with all its work",
  { timeout: 300_000 },
  async (victim) => {
    const { here, box, ssh } = await twoMachines();
    workOn(here, box);
    onTestFinished(() => kill(ownLinks()));
    const site = siteOf(here);
    const hosts = new FollowingHosts(new Machines(site), hostsOf(here));
    const open = () => openLink({ site, hosts }, { conversation: "c" }, "cli");
    const processesOf = (machine) => [machine.hostPid("c"), ...(machine === here ? ownLinks() : ssh.links().slice(-1))];
    const { request } = Peer.prototype;
    const prompts = [];
    let [source, target] = [here, box];
    let link = await open();
    onTestFinished(() => link.close());

    for (const [at, step] of STEPS.entries()) {
      source.write("new.txt", `before ${step}\n`);
      prompts.push(step);
      await converse(link, step);
      const work = source.work();
      const { action } = await link.submit(target === box ? `/move box:${box.workspace} --yes` : "/move here --yes");
      link.close();
      const mover = await Mover.open(hosts, "c", action.order);

      let killed = null;
      const spy = vi.spyOn(Peer.prototype, "request").mockImplementation(function (method, params) {
        const answer = request.call(this, method, params);
        if (killed || ![`move/${step}`, step].includes(params?.step ?? method)) return answer;
        const moment = Promise.race([
          answer.catch(() => {}),
          delay(DELAYS[at + (victim === "source" ? 0 : STEPS.length)]),
        ]);
        killed = moment.then(() => kill(processesOf(victim === "source" ? source : target)));
        return killed.then(() => answer);
      });
      await mover.run().catch(() => {});
      spy.mockRestore();
      expect(killed, step).not.toBeNull();
      await killed;

      expect([here, box].filter((machine) => machine.owns("c")).length, step).toBeLessThan(2);
      link = await vi.waitFor(open, { timeout: 30_000, interval: 10 });
      const [owner, ...others] = [here, box].filter((machine) => machine.owns("c"));
      expect([others, owner.hostPid("c") !== undefined, link.machine !== null], step).toEqual([
        [],
        true,
        owner === box,
      ]);
      for (const machine of new Set([source, owner])) expect(machine.work(), step).toBe(work);
      expect(promptsIn(owner.log("c")), step).toEqual(prompts);
      if (at > STEPS.indexOf("commit")) expect(owner === target, step).toBe(true);
      if (owner === target) [source, target] = [target, source];
    }
    expect(existsSync(`${source.places.logs}/.segue-arriving/c/ready.json`)).toBe(false);
  },
);
