import type { Environment } from "../../config/places.ts";

/** A stream between the host and the sandbox is a connection to the host's door that opens with the stream's id. */
export const STREAM_ID_LENGTH = 36;

/** What the host asks of the program inside. That program is as confined as any command, and trusted no further. */
export interface Orders {
  /** `door` and `proxy` are the paths of the host's sockets. `links` are made if they lead somewhere. */
  begin(order: {
    door: string;
    proxy: string;
    links: [target: string, path: string][];
  }): Promise<{ proxyPort: number }>;
  /** Its output and its descriptor 3 are the streams with these ids. `ended` is sent with `output` when it exits. */
  start(order: {
    command: string;
    args: string[];
    cwd: string;
    env: Environment;
    output: string;
    channel: string;
  }): Promise<{ pid: number }>;
  write(order: { path: string; text: string }): void;
  /** Those that commands listen on. */
  ports(order: object): number[];
  /** Joins a stream to a port that something inside listens on. */
  connect(order: { port: number; stream: string }): void;
}

export interface Ended {
  output: string;
  code: number;
}
