import type { LoginVariables } from "../../protocol/login.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { guard } from "../guard.ts";
import { innerPid, startedBy } from "../shell/processes.ts";
import { Control, type Launch } from "./control.ts";
import { Session, USUAL_SIZE } from "./session.ts";

const MOST_SESSIONS = 16;

const OPTIONS = {
  status: "off",
  // Every system has a description of this terminal.
  "default-terminal": "screen-256color",
  "history-limit": "2000",
  "update-environment": "",
  // tmux would keep a log of its commands, and so of the keys that were typed.
  "message-limit": "0",
};

export interface Opening {
  /** The session is named `PREFIX_N`. */
  prefix: string;
  /** What lists show it as. */
  command: string;
  program: string[];
  cwd: string;
  variables: LoginVariables;
}

/** One tmux server with its sessions. It ends with the last of them, so that nothing idle is left. */
export class Server {
  sessions: Session[] = [];
  readonly #control: Control;
  readonly #onChange: () => void;
  #opening = 0;
  #lastEnding: Promise<unknown> = Promise.resolve();

  static async start(launch: Launch, onChange: () => void): Promise<Server> {
    const control = await Control.start(launch);
    await Promise.all(
      Object.entries(OPTIONS).map(([name, value]) => control.run("set-option", "-g", name, value)),
    ).catch((error) => control.end().then(() => Promise.reject(error)));
    return new Server(control, onChange);
  }

  private constructor(control: Control, onChange: () => void) {
    this.#control = control;
    this.#onChange = onChange;
    control.onSessionsChanged = () => void this.#dropEnded();
    void control.ended.then(() => this.#drop(this.sessions));
  }

  get isAlive(): boolean {
    return this.#control.isAlive;
  }

  /** One at a time. */
  async open({ prefix, command, program, cwd, variables }: Opening): Promise<Session> {
    if (this.sessions.length >= MOST_SESSIONS)
      throw new Refusal("tooLarge", `There are ${MOST_SESSIONS} terminals already. End one first.`);
    const control = this.#control;
    const name = `${prefix}_${Math.max(0, ...this.sessions.map((each) => Number(each.name.split("_")[1]))) + 1}`;
    this.#opening++;
    try {
      const [answer = ""] = await control.run(
        ...["new-session", "-d", "-P", "-F", "#{session_id} #{pane_pid}"],
        ...["-x", USUAL_SIZE.columns, "-y", USUAL_SIZE.rows],
        // tmux reads the directory as a format, in which `#(…)` runs a command.
        ...["-c", cwd.replaceAll("#", "##")],
        ...Object.entries(variables).flatMap(([key, value]) => ["-e", `${key}=${value}`]),
        ...["env", "-u", "TMUX", "-u", "TMUX_PANE", ...program],
      );
      const [target = "", inner] = answer.split(" ");
      // A hangup does not end what was started with nohup. The server is not trusted to name a process that is not its own.
      const shell = startedBy(control.pid).find(({ pid }) => innerPid(pid) === Number(inner));
      const sweep = shell ? guard(shell.pid) : async (): Promise<void> => {};
      const session: Session = new Session({
        control,
        target,
        name,
        command,
        sweep,
        drop: () => this.#drop([session]),
      });
      this.sessions = [...this.sessions, session];
      this.#onChange();
      return session;
    } finally {
      this.#opening--;
      void this.#dropEnded();
    }
  }

  async end(): Promise<void> {
    await Promise.all([this.#control.end(), this.#drop(this.sessions)]);
  }

  async #dropEnded(): Promise<void> {
    const known = this.sessions;
    const live = await this.#control.run("list-sessions", "-F", "#{session_id}").catch((): string[] => []);
    await this.#drop(known.filter(({ target }) => !live.includes(target)));
  }

  async #drop(ended: Session[]): Promise<void> {
    const before = this.sessions.length;
    this.sessions = this.sessions.filter((session) => !ended.includes(session));
    if (this.sessions.length < before) this.#onChange();
    const isUnused = this.sessions.length + this.#opening === 0;
    const endings = [...ended.map((session) => session.bury()), isUnused && this.#control.end()];
    this.#lastEnding = Promise.all([this.#lastEnding, ...endings]);
    await this.#lastEnding;
  }
}
