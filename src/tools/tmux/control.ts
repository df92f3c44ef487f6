import type { Environment } from "../../config/places.ts";
import { type LineChannel, lineChannel, type TextStream } from "../../protocol/lines.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { RUN_SCRIPT, type Started, type Starter } from "../guard.ts";
import { endOf } from "../text.ts";

/**
 * Starts a server that reads no config and stays a child (-D), and its one client, in control mode on descriptor 3. The
 * client needs a session to be attached to. That one removes the socket, so that no other client can ever connect.
 */
const LAUNCH = `
exec 2>&1
unset SEGUE_SCRIPT
folder=$(mktemp -d "$2/segue-tmux.XXXXXX") || exit
trap 'rm -rf "$folder"' EXIT
trap exit TERM
"$1" -S "$folder/socket" -f /dev/null -u -D 3<&- &
until "$1" -S "$folder/socket" -N start-server 2>/dev/null; do
  kill -0 $! 2>/dev/null || exit
  sleep 0.01
done
"$1" -S "$folder/socket" -N -u -C new-session -s segue sh -c 'rm -r "$0"; read -r _' "$folder" <&3 >&3
`;

/** Whatever runs in a session can stop the server, so no command waits for ever. */
const ANSWER_MS = 20_000;
const LONGEST_ANSWER = 16 * 1024 * 1024;

export interface Launch {
  start: Starter;
  program: string;
  env: Environment;
  /** Where the socket's folder is made. */
  temporary: string;
}

/**
 * A tmux server, and the only way to it. The client runs where the server does, since a client obeys its server: one
 * outside the sandbox would run what `detach-client -E` or a lock command told it to. The host takes only text from it.
 */
export class Control {
  onSessionsChanged: () => void = () => {};
  /** Resolves once the server and all that it started have ended. */
  readonly ended: Promise<void>;
  isAlive = true;
  readonly #process: Started;
  readonly #channel: LineChannel;
  readonly #waiting: { resolve(lines: string[]): void; reject(error: Refusal): void }[] = [];
  /** The answer that is coming. Its `mark` is repeated by the line that ends it, which a screen's text cannot know. */
  #block: { mark: string; lines: string[]; size: number } | null = null;
  #complaint = "";

  static async start({ start, program, env, temporary }: Launch): Promise<Control> {
    const args = ["-c", RUN_SCRIPT, "segue-tmux", program, temporary];
    const control = new Control(await start("/bin/sh", args, { cwd: "/", env: { ...env, SEGUE_SCRIPT: LAUNCH } }));
    try {
      // The answer to the client's own command comes first.
      await control.#answer();
      return control;
    } catch {
      await control.end();
      const cause = control.#complaint.trim() || "It gave no cause.";
      throw new Refusal("unavailable", `${program} does not start, or is older than tmux 3.2: ${cause}`);
    }
  }

  private constructor(started: Started) {
    this.#process = started;
    started.output.on("data", (bytes) => {
      this.#complaint = endOf(`${this.#complaint}${bytes}`, 1000);
    });
    this.#channel = lineChannel(started.channel as unknown as TextStream);
    this.#channel.listen(
      (line) => this.#receive(line),
      () => void this.end(),
    );
    this.ended = started.exited.then(async () => {
      this.isAlive = false;
      await started.end();
      for (const stream of [started.output, started.channel]) stream.destroy();
      for (const { reject } of this.#waiting.splice(0)) reject(gone());
    });
  }

  /** As the host sees it. The server and its sessions descend from this process. */
  get pid(): number {
    return this.#process.pid;
  }

  /** Runs one tmux command, and gives the lines that it printed. The words are on no command line. */
  run(...words: (string | number)[]): Promise<string[]> {
    if (!this.isAlive) return Promise.reject(gone());
    this.#channel.send(words.map((word) => quoted(`${word}`)).join(" "));
    return this.#answer();
  }

  async end(): Promise<void> {
    this.isAlive = false;
    await this.#process.end();
    await this.ended;
  }

  #answer(): Promise<string[]> {
    const late = setTimeout(() => void this.end(), ANSWER_MS);
    return new Promise<string[]>((resolve, reject) => this.#waiting.push({ resolve, reject })).finally(() =>
      clearTimeout(late),
    );
  }

  #receive(line: string): void {
    const block = this.#block;
    if (!block) {
      if (line.startsWith("%begin ")) this.#block = { mark: line.slice("%begin ".length), lines: [], size: 0 };
      else if (line === "%sessions-changed") this.onSessionsChanged();
    } else if (line === `%end ${block.mark}`) {
      this.#block = null;
      this.#waiting.shift()?.resolve(block.lines);
    } else if (line === `%error ${block.mark}`) {
      this.#block = null;
      this.#complaint = endOf(block.lines.join(" "), 1000);
      this.#waiting.shift()?.reject(new Refusal("invalid", `tmux says: ${this.#complaint}.`));
    } else {
      block.size += line.length + 1;
      if (block.size <= LONGEST_ANSWER) block.lines.push(line);
    }
  }
}

function gone(): Refusal {
  return new Refusal("missing", "tmux has ended, with all its sessions.");
}

/** One word for tmux's parser, with nothing in it that would be expanded or would end the line. */
function quoted(word: string): string {
  const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${word.replace(/[\0-\x1f\x7f"\\$~]/g, octal)}"`;
}
