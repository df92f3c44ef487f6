import { Refusal } from "../../protocol/refusal.ts";
import { Capture } from "../capture.ts";
import type { Bash } from "./bash.ts";

export interface Job {
  id: number;
  command: string;
  output: Capture;
  /** `running`, `killed` or `exited with code N`. */
  status: string;
}

const MOST_RUNNING = 32;

/** Commands started with `bg`. Each has a shell of its own, so that nothing in the main one can end it. */
export class Jobs {
  readonly all: Job[] = [];
  /** Set by the shell that counts the jobs. */
  onChange: () => void = () => {};
  readonly #shells = new Map<Job, Bash>();
  readonly #outputs: string;

  constructor(outputs: string) {
    this.#outputs = outputs;
  }

  get running(): number {
    return this.all.filter(({ status }) => status === "running").length;
  }

  async start(command: string, startBash: () => Promise<Bash>): Promise<Job> {
    if (this.running >= MOST_RUNNING) {
      throw new Refusal("tooLarge", `${MOST_RUNNING} background jobs are running. End one with \`kill N\` first.`);
    }
    const bash = await startBash();
    const job = { id: this.all.length + 1, command, output: new Capture(this.#outputs), status: "running" };
    this.all.push(job);
    this.#shells.set(job, bash);
    this.onChange();
    void this.#follow(job, bash);
    return job;
  }

  find(id: number): Job {
    const job = this.all[id - 1];
    if (job) return job;
    throw new Refusal("missing", `There is no job ${id}; \`jobs\` lists them. For a process, use \`kill -TERM PID\`.`);
  }

  async kill(job: Job): Promise<void> {
    if (job.status === "running") job.status = "killed";
    await this.#shells.get(job)?.end();
    this.onChange();
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((job) => this.kill(job)));
  }

  async #follow(job: Job, bash: Bash): Promise<void> {
    bash.onOutput = (bytes) => job.output.write(bytes);
    const { code } = await bash.run(job.command);
    // `bg server &` lasts as long as the server.
    await bash.run("wait");
    if (job.status === "running") job.status = `exited with code ${code}`;
    job.output.end();
    this.onChange();
    await bash.end();
    this.#shells.delete(job);
  }
}
