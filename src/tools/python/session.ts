import { join } from "node:path";
import type { Environment } from "../../config/places.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { startUnconfined } from "../guard.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { findPython, NO_PYTHON } from "./find.ts";
import type { Cell, Interpreter } from "./interpreter.ts";

export interface PythonOptions {
  workspace: string;
  /** For a Python outside the sandbox. */
  env(): Environment;
  /** The model has used a Python that this one replaces. */
  replacesAnother(): boolean;
}

export interface Evaluated {
  /** Set if Python ended during the cell. */
  exitCode: number | null;
  /** The end of what earlier cells' threads and processes have printed since the last one. */
  meanwhile: string;
  /** What the model should know about the interpreter itself. */
  notes: string[];
}

/** The conversation's Python. It starts at the first cell, and again after it has ended. */
export class PythonSession {
  readonly #options: PythonOptions;
  #interpreter: Interpreter | null = null;
  #confinement: Confinement | null = null;
  /** The sandbox that the interpreter runs in. */
  #sandbox: Sandbox | null = null;
  #replacesAnother = false;
  #wasFound = false;
  #closed = false;

  constructor(options: PythonOptions) {
    this.#options = options;
  }

  get isInstalled(): boolean {
    this.#wasFound ||= findPython(this.#options.workspace, this.#options.env()) !== null;
    return this.#wasFound;
  }

  /** Code may go on although no cell runs. */
  get isAtWork(): boolean {
    return this.#interpreter?.exitCode === null && !this.#interpreter.isPaused;
  }

  /** Nothing passes from a Python under one confinement to that under another. */
  async confine(confinement: Confinement | null): Promise<void> {
    this.#confinement = confinement;
    await this.#end();
  }

  /** `confinement` is the one under which the cell was cleared to run. */
  async run(cell: Cell, confinement: Confinement | null): Promise<Evaluated> {
    const sandbox = (await confinement?.running()) ?? null;
    if (sandbox !== this.#sandbox || this.#interpreter?.exitCode !== null) await this.#end();
    this.#sandbox = sandbox;
    const work = async (): Promise<Evaluated> => {
      const isNew = this.#interpreter === null;
      const interpreter = this.#interpreter ?? (await this.#start(cell.cwd));
      this.#interpreter = interpreter;
      if (this.#closed || confinement !== this.#confinement) {
        await this.#end();
        throw new Refusal("unavailable", "The approval mode or the workspace has changed. Make the call again.");
      }
      const meanwhile = interpreter.takeMeanwhile();
      if (!cell.stop.aborted) await interpreter.run(cell);
      else if (isNew) await this.#end();
      // The sandbox is watched only while something works in it.
      if (sandbox) interpreter.pauseIfIdle();
      return { exitCode: interpreter.exitCode, meanwhile, notes: isNew ? this.#newsOf(interpreter) : [] };
    };
    return confinement?.during(work) ?? work();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#end();
  }

  async #start(cwd: string): Promise<Interpreter> {
    const { Interpreter } = await import("./interpreter.ts");
    const sandbox = this.#sandbox;
    const env = sandbox ? withOwnSettings((await sandbox.environment).env) : this.#options.env();
    const python = findPython(this.#options.workspace, env);
    if (!python) throw new Refusal("missing", NO_PYTHON);
    return Interpreter.start(sandbox?.start ?? startUnconfined, python.program, cwd, { ...env, ...python.variables });
  }

  #newsOf({ about }: Interpreter): string[] {
    if (about === "") return [];
    const lost =
      this.#replacesAnother || this.#options.replacesAnother() ? " Earlier variables and imports are gone." : "";
    return [`This ran in a new ${about}.${lost}`];
  }

  async #end(): Promise<void> {
    const old = this.#interpreter;
    this.#interpreter = null;
    if (old?.about) this.#replacesAnother = true;
    await old?.end();
  }
}

/** In the sandbox, IPython and matplotlib cannot write to their folders in the home, and would warn of that. */
function withOwnSettings(env: Environment): Environment {
  const cache = env.XDG_CACHE_HOME ?? "/tmp";
  return { ...env, IPYTHONDIR: join(cache, "ipython"), MPLCONFIGDIR: join(cache, "matplotlib") };
}
