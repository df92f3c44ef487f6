import { join } from "node:path";
import * as z from "zod/mini";
import { APPROVAL_MODES, type ApprovalMode } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import { EFFORTS, type Effort } from "../protocol/state.ts";
import { type Hook, hooksIn } from "./hooks.ts";
import { type McpConfig, mcpTable } from "./mcp.ts";
import type { Places } from "./places.ts";
import { type Rule, rulesIn } from "./rules.ts";
import { checked, envTable, oneOf, overlay, text, texts } from "./schema.ts";
import { readToml, subTable, updateToml } from "./toml.ts";

export interface ProviderEntry {
  name: string;
  baseUrl: string;
  apiKey?: string;
  apiKeyEnv?: string;
  defaultModel?: string;
}

export const APIS = ["chat", "responses", "messages"] as const;
export type Api = (typeof APIS)[number];

/** `[plugin.segue.providers.NAME]`: what gptme's `[[providers]]` has no place for. */
export interface Gateway {
  api?: Api;
  headers?: Record<string, string>;
}

export interface UserConfig {
  env: Record<string, string>;
  user: { name?: string; about?: string; responsePreference?: string };
  prompt: { files: string[]; project: Record<string, string> };
  models: { default?: string; favorites: string[] };
  lessonFolders: string[];
  providers: ProviderEntry[];
  mcp: McpConfig;
  /** `[plugin.segue]`, with its times in seconds. */
  segue: {
    effort?: Effort;
    shellTimeout?: number;
    idleSeconds?: number;
    providers?: Record<string, Gateway>;
    approvals?: ApprovalMode;
    maxCost?: number;
    /** A secret: it is never shown. */
    notifyUrl?: string;
  };
  rules: Rule[];
  hooks: Hook[];
}

const positive = z.optional(z.number().check(z.positive()));
const gateway = z.object({ api: oneOf(APIS), headers: z.optional(z.record(z.string(), z.string())) });
const segue = z.object({
  effort: oneOf(EFFORTS),
  approvals: oneOf(APPROVAL_MODES),
  max_cost: positive,
  shell_timeout: positive,
  idle_seconds: positive,
  notify_url: text,
  providers: z.optional(z.record(z.string(), gateway)),
});
const provider = z.object({
  name: z.string(),
  base_url: z.string(),
  api_key: text,
  api_key_env: text,
  default_model: text,
});
const schema = z.object({
  env: envTable,
  user: z.optional(z.object({ name: text, about: text, response_preference: text })),
  prompt: z.optional(z.object({ files: texts, project: envTable })),
  models: z.optional(z.object({ default: text, favorites: texts })),
  lessons: z.optional(z.object({ dirs: texts })),
  providers: z.optional(z.array(provider)),
  mcp: mcpTable,
  plugin: z.optional(z.object({ segue: z.optional(segue) })),
});

export function loadUserConfig(places: Places): UserConfig {
  const [shared, local] = [join(places.config, "config.toml"), localFile(places)];
  const base = readToml(shared) ?? {};
  const sharedUrl = checked(schema, base, shared).plugin?.segue?.notify_url;
  const over = readToml(local) ?? {};
  const {
    env,
    user,
    prompt,
    models,
    lessons,
    providers = [],
    mcp,
    plugin,
  } = checked(schema, overlay(base, over), local);
  const notifyUrl = plugin?.segue?.notify_url;
  return {
    env,
    user: { name: user?.name, about: user?.about, responsePreference: user?.response_preference },
    prompt: { files: prompt?.files ?? [], project: prompt?.project ?? {} },
    models: { default: models?.default, favorites: models?.favorites ?? [] },
    lessonFolders: lessons?.dirs ?? [],
    providers: providers.map((entry) => ({
      name: entry.name,
      baseUrl: entry.base_url,
      apiKey: entry.api_key,
      apiKeyEnv: entry.api_key_env,
      defaultModel: entry.default_model,
    })),
    mcp,
    segue: {
      effort: plugin?.segue?.effort,
      shellTimeout: plugin?.segue?.shell_timeout,
      idleSeconds: plugin?.segue?.idle_seconds,
      providers: plugin?.segue?.providers,
      approvals: plugin?.segue?.approvals,
      maxCost: plugin?.segue?.max_cost,
      notifyUrl: checkedNotifyUrl(notifyUrl, notifyUrl === sharedUrl ? shared : local),
    },
    rules: [...rulesIn(base, shared), ...rulesIn(over, local)],
    hooks: hooksIn("user", [base, shared], [over, local]),
  };
}

/** An empty one is none, so that a local file can turn off the shared one's. */
function checkedNotifyUrl(written: string | undefined, file: string): string | undefined {
  if (!written?.trim()) return undefined;
  const url = URL.parse(written.trim());
  if (url && /^https?:$/.test(url.protocol)) return url.href;
  const expected = "an http or https address, such as https://ntfy.sh/TOPIC";
  throw new Refusal("invalid", `${file}: plugin.segue.notify_url must be ${expected}.`);
}

/** Saves settings, keys among them, in the file that is not meant to be shared. Returns its path. */
export function saveUserSettings(places: Places, env: Record<string, string>): string {
  updateToml(localFile(places), (table) => Object.assign(subTable(table, "env"), env), 0o600);
  return localFile(places);
}

/** Whether there is a sandbox depends on the machine, so this too goes in the file that is not shared. */
export function saveDefaultMode(places: Places, approvals: ApprovalMode): string {
  updateToml(localFile(places), (table) => Object.assign(subTable(subTable(table, "plugin"), "segue"), { approvals }));
  return localFile(places);
}

function localFile(places: Places): string {
  return join(places.config, "config.local.toml");
}
