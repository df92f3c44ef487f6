import { Command, InvalidArgumentError, Option } from "commander";
import { build } from "../protocol/build.ts";

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT = 5700;

export interface ServerFlags {
  host?: string;
  port?: number;
  model?: string;
  tools?: string;
  corsOrigin?: string[];
  allowedHosts?: string[];
  exitOnParentDeath?: boolean;
  watchPid?: number;
  verbose?: boolean;
  /** A terminal started this server. It exits after this many seconds unused. */
  onDemand?: number;
}

export type Task = "serve" | "token" | "openapi";

const TASKS: Record<Task, string> = {
  serve: "serve the web UI and the API (the default)",
  token: "print the token",
  openapi: "print the OpenAPI document of /api/v2",
};

/** The server's one flag spec. Parsing fills it in, so each call makes a new one. */
export function serverSpec(onTask: (task: Task) => void = () => {}): Command {
  const program = new Command("segue-server")
    .description("Segue's web UI, and gptme's /api/v2.")
    .version(`segue-server ${build.version}`, "--version", "print the version")
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .helpCommand(false)
    .option("--host <address>", `the address to listen on (GPTME_SERVER_HOST, else ${DEFAULT_HOST})`)
    .option("--port <port>", `the port; 0 takes a free one (GPTME_SERVER_PORT, else ${DEFAULT_PORT})`, parsePort)
    .option("--model <model>", "the model of conversations that name none")
    .option("--tools <list>", "the tools of conversations that name none")
    .option("--cors-origin <origins>", "other sites whose pages may call the API, as https://a.example", addToList)
    .option("--allowed-hosts <names>", "more names to answer to (GPTME_SERVER_ALLOWED_HOSTS)", addToList)
    .option("--exit-on-parent-death", "exit when the process that started the server ends")
    .option("--watch-pid <pid>", "exit when this process ends", parsePid)
    .option("-v, --verbose", "log each request")
    .addOption(new Option("--on-demand <seconds>").argParser(Number).hideHelp())
    .addHelpText("after", EXAMPLES);
  for (const name of ["webui-dir", "default-profile", "debug"]) {
    program.addOption(new Option(`--${name} [value]`).hideHelp());
    program.on(`option:${name}`, () => program.error(`error: --${name} is a gptme-server flag that Segue lacks`));
  }
  for (const [task, summary] of Object.entries(TASKS)) {
    program
      .command(task)
      .description(summary)
      .action(() => onTask(task as Task));
  }
  return program.action(() => onTask("serve"));
}

export function parsePort(value: string): number {
  if (!/^\d{1,5}$/.test(value) || Number(value) > 65535) throw new InvalidArgumentError("Expected 0 to 65535.");
  return Number(value);
}

export function addToList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

function parsePid(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError("Expected a process id.");
  return Number(value);
}

const EXAMPLES = `
Examples:
  segue-server                                 prints a link that signs a browser in
  segue-server --allowed-hosts agent.example   behind a TLS reverse proxy
  curl -H "Authorization: Bearer $(segue-server token)" 127.0.0.1:5700/api/v2/conversations`;
