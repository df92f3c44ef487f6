import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { Hosts } from "../client/hosts.ts";
import type { Machines } from "../client/machines.ts";
import type { Site } from "../config/site.ts";
import type { Completions, NamedFile } from "../protocol/outcome.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { Settings } from "../protocol/state.ts";
import type { Credentials } from "./credentials.ts";
import type { Lifetime } from "./lifetime.ts";

export interface KnownModel {
  id: string;
  provider: string;
  contextWindow: number;
  maxOutput: number | null;
  vision: boolean;
  reasoning: boolean;
  /** In US dollars for a million tokens. */
  price: { input: number; output: number } | null;
  configured: boolean;
}

export interface OwnCommand {
  name: string;
  aliases?: string[];
  usage: string;
  summary: string;
}

/** What only the agent's code knows. The entry point hands it in, so that the server cannot run a turn itself. */
export interface AgentFacts {
  /** With their aliases, and without the slash. */
  commands: string[];
  /** The user's and the project's skills and commands: in a conversation's folder, or else in a workspace. */
  ownCommands(where: { folder?: string; workspace?: string }): Promise<OwnCommand[]>;
  models(): KnownModel[];
  /** As `models`, with those that the user's own servers say they have. */
  servedModels(): Promise<KnownModel[]>;
  /** The default model of each provider. */
  recommendedModels: string[];
  /** What a host would make of the config files. With no folder, for a new conversation. */
  settings(folder?: string): Settings;
  /** Completes a `/NAME` of `ownCommands`, or the `@path` that a text ends in, as a host in that workspace would. */
  complete(workspace: string, text: string): Promise<Completions>;
  namedFiles(workspace: string, text: string): NamedFile[];
  /** Refuses a change that a new conversation would refuse. */
  check(change: SettingsChange): void;
}

/** What every route works with. */
export interface Services {
  site: Site;
  hosts: Hosts;
  machines: Machines;
  agent: AgentFacts;
  credentials: Credentials;
  lifetime: Lifetime;
}

export interface HttpEnv {
  Bindings: HttpBindings;
  /** The page that asks is allowed only by `--cors-origin '*'`. */
  Variables: { anyOrigin: boolean };
}

export type Exchange = Context<HttpEnv>;
