import { EventEmitter } from "node:events";
import { StringDecoder } from "node:string_decoder";
import { Refusal } from "../../protocol/refusal.ts";
import { Capture } from "../capture.ts";
import { endOf, oneLine } from "../text.ts";
import type { Bash } from "./bash.ts";
import { withoutColours } from "./live.ts";

const MOST_RUNNING = 32;
const LATEST_CHARACTERS = 4000;

export interface JobShell {
  bash: Bash;
  /** The job's status if Segue has ended the place that it ran in. */
  cutOff?(): string | undefined;
}

/** A command started with `bg`. It has a shell of its own, so that nothing in the main one can end it. */
export class Job {
  readonly id: number;
  readonly command: string;
  readonly startedAt = Date.now();
  /** `running`, `killed`, `killed by the user`, `exited with code N`, or what `cutOff` gave. */
  status = "running";
  /** The end of all that it has printed. */
  latest = "";
  /** Resolves once none of its processes is left. */
  readonly ended: Promise<void>;
  readonly #bash: Bash;
  readonly #outputs: () => string;
  readonly #events = new EventEmitter<{ text: [string]; over: [] }>();
  #unread: Capture;
  #reported = "running";

  constructor(id: number, command: string, { bash, cutOff }: JobShell, outputs: () => string, onExit: () => void) {
    this.id = id;
    this.command = command;
    this.#bash = bash;
    this.#outputs = outputs;
    this.#unread = new Capture(outputs());
    this.ended = this.#follow(onExit, cutOff);
  }

  get isRunning(): boolean {
    return this.status === "running";
  }

  /** The model does not know yet that the job has ended. */
  get hasNews(): boolean {
    return this.status !== this.#reported;
  }

  get line(): string {
    return `Job #${this.id} ${this.status}: \`${oneLine(this.command)}\``;
  }

  /** The job's line, for the model. */
  report(): string {
    this.#reported = this.status;
    return this.line;
  }

  /** What the job has printed since this was last called. */
  takeOutput(): string {
    const unread = this.#unread;
    unread.end();
    this.#unread = new Capture(this.#outputs());
    return withoutColours(unread.text());
  }

  /** Resolves when the job ends, `sought` is among its unread output, or `stop` is aborted. */
  wait(sought: string | undefined, stop: AbortSignal, onText: (text: string) => void): Promise<void> {
    return new Promise((resolve) => {
      let seen = this.#unread.text();
      const done = (): void => {
        this.#events.off("text", look).off("over", done);
        stop.removeEventListener("abort", done);
        resolve();
      };
      const look = (text: string): void => {
        onText(text);
        seen += text;
        if (sought !== undefined && withoutColours(seen).includes(sought)) done();
        seen = endOf(seen, LATEST_CHARACTERS);
      };
      this.#events.on("text", look).on("over", done);
      stop.addEventListener("abort", done);
      if (!this.isRunning || stop.aborted) done();
      else look("");
    });
  }

  async kill(status: string): Promise<void> {
    if (this.isRunning) this.status = status;
    await this.#bash.end();
    await this.ended;
  }

  async #follow(onExit: () => void, cutOff: JobShell["cutOff"]): Promise<void> {
    const decoder = new StringDecoder();
    this.#bash.onOutput = (bytes) => {
      const text = decoder.write(bytes);
      this.#unread.write(Buffer.from(text));
      this.latest = endOf(this.latest + text, LATEST_CHARACTERS);
      this.#events.emit("text", text);
    };
    const { code } = await this.#bash.run(this.command);
    // `bg server &` lasts as long as the server.
    await this.#bash.run("wait");
    if (this.isRunning) this.status = cutOff?.() ?? `exited with code ${code}`;
    this.#unread.end();
    this.#events.emit("over");
    onExit();
    await this.#bash.end();
  }
}

/** A conversation's jobs, by number. */
export class Jobs {
  readonly all: Job[] = [];
  /** Called when a job starts or ends. Set by the shell that counts the jobs. */
  onChange: (job: Job) => void = () => {};
  readonly #outputs: () => string;

  constructor(outputs: () => string) {
    this.#outputs = outputs;
  }

  get running(): number {
    return this.all.filter(({ isRunning }) => isRunning).length;
  }

  async start(command: string, startShell: () => Promise<JobShell>): Promise<Job> {
    if (this.running >= MOST_RUNNING) {
      throw new Refusal("tooLarge", `${MOST_RUNNING} background jobs are running. End one with \`kill N\` first.`);
    }
    const shell = await startShell();
    const job: Job = new Job(this.all.length + 1, command, shell, this.#outputs, () => this.onChange(job));
    this.all.push(job);
    this.onChange(job);
    return job;
  }

  find(id: number): Job {
    const job = this.all[id - 1];
    if (job) return job;
    throw new Refusal("missing", `There is no job ${id}; \`jobs\` lists them. For a process, use \`kill -TERM PID\`.`);
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((job) => job.kill("killed")));
  }
}
