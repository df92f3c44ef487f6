import { scriptsOf } from "../config/hooks.ts";
import { pathsNamedBy } from "../config/mcp.ts";
import { newId } from "../protocol/id.ts";
import { NETWORK } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import { modeOf } from "../protocol/state.ts";
import type { Limits } from "../tools/limits.ts";
import { hostClearance, hostOf, requireAllowedHost } from "../tools/web/hosts.ts";
import { grantsOf, rulesOf } from "./grants.ts";
import { type Authority, judge, type Verdict } from "./policy.ts";
import type { Parts } from "./scope.ts";

/** More new hosts than this at once are refused, so that a command cannot bury the user in questions. */
const MOST_WAITING = 8;

/** A question about a host, which all connections to that host share. */
interface HostQuestion {
  /** Why the host may not be reached, or `null` if it may. */
  refusal: Promise<string | null>;
  waiting: number;
  withdraw: AbortController;
}

/** What a live conversation holds its tools to. */
export class LiveLimits implements Limits {
  readonly #parts: Parts;
  readonly #authority: () => Authority;
  readonly #questions = new Map<string, HostQuestion>();

  constructor(parts: Parts, authority: () => Authority) {
    this.#parts = parts;
    this.#authority = authority;
  }

  mode: Limits["mode"] = () => modeOf(this.#parts.journal.state);
  rules: Limits["rules"] = () => rulesOf(this.#parts);
  grants: Limits["grants"] = () => grantsOf(this.#parts);
  allowHosts: Limits["allowHosts"] = () =>
    (this.#parts.lineage?.rights ?? this.#parts.config.current.settings).allowHosts;
  tools: Limits["tools"] = () => this.#parts.lineage?.rights?.tools;
  skills: Limits["skills"] = () =>
    this.#parts.workspace.library.skills.flatMap(({ place, folder, isUsers }) =>
      [folder ?? place, place].map((each) => ({ place: each, isUsers })),
    );

  configured(): ReturnType<Limits["configured"]> {
    const { user, project, mcpServers, hooks } = this.#parts.config.current;
    return {
      keyNames: user.providers.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []),
      scripts: [project.contextCmd ?? "", ...mcpServers.flatMap(pathsNamedBy), ...hooks.flatMap(scriptsOf)],
    };
  }

  async admit(url: URL, signal: AbortSignal): Promise<void> {
    if (this.#parts.lineage) await this.#parts.lineage.refresh();
    requireAllowedHost(url, this);
    const host = hostOf(url);
    const verdict = this.#judge(url);
    if (verdict.kind === "run") return;
    if (verdict.kind === "refuse") throw new Refusal("denied", `${host} is a new host: ${verdict.reason}.`);
    const question = this.#questions.get(host) ?? this.#ask(url, host);
    const leave = (): void => {
      if (--question.waiting === 0) question.withdraw.abort();
    };
    question.waiting++;
    signal.addEventListener("abort", leave);
    const refusal = await question.refusal.finally(() => signal.removeEventListener("abort", leave));
    if (refusal !== null) throw new Refusal("denied", refusal);
  }

  /** A yes or a no for one time holds until the next call has ended, since one command makes many connections. */
  forgetAnswers(): void {
    const asked = this.#parts.journal.state.approvals.map(({ summary }) => summary);
    for (const host of this.#questions.keys()) if (!asked.includes(host)) this.#questions.delete(host);
  }

  #judge(url: URL): Verdict {
    // A job may outlive its mode by a little.
    return judge(hostClearance(url, this), { mode: "sandbox", grants: this.grants() }, this.#authority());
  }

  #ask(url: URL, host: string): HostQuestion {
    const { approvals, journal } = this.#parts;
    if (journal.state.approvals.length >= MOST_WAITING)
      throw new Refusal("denied", `Too many new hosts wait for the user, so ${host} was not asked for.`);
    const withdraw = new AbortController();
    const approval = {
      id: newId(),
      call: { form: "text", tool: NETWORK, argument: host, body: "" } as const,
      summary: host,
      question: `Let the sandbox reach ${host}?`,
      preview: {
        kind: "text",
        text: `${journal.state.running[0]?.summary ?? "A background job"}\nAnything that the sandbox can read could be sent there.`,
      } as const,
      editable: "",
      grant: hostClearance(url, this).grant,
      ofSandbox: true,
    };
    const refusal = approvals
      .ask({ approval, stillAsks: () => this.#judge(url).kind === "ask" }, withdraw.signal)
      .then((consent) => {
        if (consent?.kind === "yes") return null;
        if (consent?.kind === "no") return `The user declined ${host}${consent.reason ? `: ${consent.reason}` : "."}`;
        this.#questions.delete(host);
        return consent?.kind === "always" ? null : `The command gave up on ${host} before the user had answered.`;
      });
    const question = { refusal, waiting: 0, withdraw };
    this.#questions.set(host, question);
    return question;
  }
}
