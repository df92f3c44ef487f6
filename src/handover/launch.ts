import { resolve } from "node:path";
import { isatty } from "node:tty";
import { type Choice, chooseConversation } from "../client/choice.ts";
import type { Hosts, Launch } from "../client/hosts.ts";
import { FollowingHosts, type Machines } from "../client/machines.ts";
import { openLink } from "../client/open.ts";
import { expandHome } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import { build } from "../protocol/build.ts";
import type { Link } from "../protocol/link.ts";
import { isCommand, shellCommandOf } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { TerminalKind } from "../protocol/views.ts";
import { commandLineFor, readCommandLine, settingsFrom } from "./command-line.ts";
import type { Flags } from "./flags.ts";
import { readPiped } from "./piped.ts";
import { requestRestart, supervise, takeSupervision } from "./supervisor.ts";
import type { LaunchPrompt, TerminalEnd, TerminalStart } from "./terminal.ts";
import { tuiObstacle } from "./tui-check.ts";

export interface ScriptStart {
  site: Site;
  machines: Machines;
  launch: Launch;
  prompts: LaunchPrompt[];
  flags: Flags;
}

/** The interfaces, loaded only when they are needed. */
export interface Views {
  /** `conversation` is the one that will be shown, if it is on this machine. */
  loadTerminal(conversation?: string): Promise<(start: TerminalStart) => Promise<TerminalEnd>>;
  runScript(start: ScriptStart): Promise<number>;
}

/** From a command line to an exit code. */
export async function launch(
  kind: TerminalKind,
  argv: string[],
  machines: Machines,
  local: Hosts,
  views: Views,
): Promise<number> {
  const { site } = machines;
  const supervised = takeSupervision();
  const { flags, prompts: typed } = readCommandLine(kind, argv);
  if (flags.versionJson) {
    console.log(JSON.stringify({ name: "segue", version: build.version }));
    return 0;
  }
  const obstacle = kind === "tui" ? tuiObstacle(site.env) : null;
  if (obstacle) throw new Refusal("unavailable", obstacle);

  if (flags.confirm === false && (flags.approvals ?? "auto") !== "auto")
    throw new Refusal("invalid", `-y runs every call unconfined, so it cannot go with --approvals ${flags.approvals}.`);

  const unattended = !isatty(0) && !supervised;
  if (flags.stdin && !unattended)
    throw new Refusal("invalid", '--stdin needs piped input, as in: make 2>&1 | segue --stdin "why did it fail?"');
  const patient = flags.stdin === true || (flags.nonInteractive === true && typed.length === 0);
  const piped = unattended ? await readPiped(patient) : "";
  const prompts = withPiped(typed, piped);
  const script = flags.nonInteractive || (unattended && piped === "" && prompts.length > 0);
  if (script && prompts.length === 0)
    throw new Refusal("conflict", '-n needs a prompt, as in: segue -n "fix the test"');
  if (!script && (flags.outputFormat ?? "text") !== "text")
    throw new Refusal("conflict", `--output-format ${flags.outputFormat} needs -n.`);
  if (!script && flags.maxSteps)
    throw new Refusal("invalid", "--max-steps needs -n. GPTME_MAX_STEPS limits every turn.");

  const [choice, settings] = [choiceOf(kind, flags, site), settingsFrom(flags, site, script)];
  const near = flags.on ? null : await chooseConversation(site.places, choice);
  const loading = script ? null : new Promise(setImmediate).then(() => views.loadTerminal(near?.conversation));
  const target: Launch = near
    ? { ...near, settings }
    : await (await import("./far.ts")).farLaunch(machines, flags, choice, settings);
  target.worktree = flags.worktree ? "commit" : undefined;
  // Here -w only chose the conversation, which may work in a worktree of that directory.
  if (kind === "cli" && flags.resume && flags.name === undefined) delete target.settings?.workspace;
  if (!loading)
    return views.runScript({ site, machines, launch: { ...target, comingMode: flags.approvals }, prompts, flags });

  // The host starts while the view loads.
  const hosts = new FollowingHosts(machines, local, flags.on);
  const [link, runTerminal] = await Promise.all([
    openLink({ site, hosts }, target, kind, supervised ? "recover" : "open"),
    loading,
  ]);
  machines.manner = {};
  let shown = link;
  let line = { kind, argv };
  const follow = (followed: Link): Link => {
    shown = followed;
    followed.subscribe(() => {
      const now = followed.view.kind;
      if (now === line.kind || (now !== "cli" && now !== "tui")) return;
      line = { kind: now, argv: commandLineFor(now, followed.state.id, line.kind, line.argv) };
    });
    return followed;
  };
  const end = await runTerminal({
    site,
    hosts,
    link: follow(link),
    kind,
    flags,
    prompts,
    openConversation: async (id) =>
      follow(await openLink({ site, hosts }, { conversation: id, expect: "existing" }, shown.view.kind)),
  });
  shown.close();
  if (end.kind === "exit") return end.code;
  const far = shown.machine?.name;
  const restart = {
    kind: end.interface,
    argv: [...commandLineFor(end.interface, end.conversation, line.kind, line.argv), ...(far ? [`--on=${far}`] : [])],
    cwd: far ? site.cwd : shown.state.settings.workspace,
  };
  return supervised ? requestRestart(restart) : supervise(site.programs, restart);
}

/** Piped text joins the first prompt that is for the model. */
function withPiped(typed: string[], piped: string): LaunchPrompt[] {
  const prompts: LaunchPrompt[] = typed.map((text) => ({ text }));
  if (piped.trim() === "") return prompts;
  const forModel = typed.findIndex((text) => !isCommand(text) && shellCommandOf(text) === null);
  const at = Math.max(0, forModel);
  return prompts.toSpliced(at, 1, { text: typed[at] ?? "", piped });
}

function choiceOf(kind: TerminalKind, flags: Flags, { places, cwd }: Site): Choice {
  return {
    name: typeof flags.resume === "string" ? flags.resume : flags.name,
    resume: Boolean(flags.resume),
    workspace: kind === "cli" ? resolve(cwd, expandHome(flags.workspace ?? ".", places.home)) : undefined,
  };
}
