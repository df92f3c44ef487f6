import { existsSync } from "node:fs";
import { join } from "node:path";
import { deleteCookie, setCookie } from "hono/cookie";
import { CHALLENGE_HEADER, proofOf } from "../../client/server-record.ts";
import { abbreviateHome } from "../../config/places.ts";
import { loadProjectConfig } from "../../config/project.ts";
import { loadUserConfig } from "../../config/user.ts";
import { build } from "../../protocol/build.ts";
import { folderOf } from "../../store/ids.ts";
import { orElse } from "../../store/list.ts";
import { readLog } from "../../store/read.ts";
import type { KnownModel } from "../context.ts";
import { AUTH_COOKIE } from "../guards.ts";
import type { Api, Route } from "./route.ts";

const CONTRACT = { api_version: 2, contract_revision: 2 };
const COOKIE = { path: "/api/", sameSite: "Lax" } as const;
const COOKIE_SECONDS = 24 * 60 * 60;

const get = (path: string, summary: string, handle: Route["handle"]): Route => ({
  method: "GET",
  path: `/api/v2${path}`,
  summary,
  handle,
});
const open = (route: Route): Route => ({ ...route, open: true });

/** The routes about the server and its user. */
export const aboutRoutes: Route[] = [
  open(
    get("/version", "The API's version. The field segue tells this server from gptme's", ({ credentials }, { c }) => {
      const challenge = c.req.header(CHALLENGE_HEADER);
      return {
        ...CONTRACT,
        segue: { version: build.version, proof: challenge && proofOf(credentials.key, challenge) },
      };
    }),
  ),
  open(
    get("", "What this server is", ({ agent }) => ({
      ...CONTRACT,
      version: build.version,
      message: "Segue, serving gptme's v2 API",
      documentation: "/api/docs/openapi.json",
      capabilities: { external_session_catalog: false, external_session_transcript: false },
      provider_configured: orElse(false, () => agent.settings().model !== null),
    })),
  ),
  open(
    get("/config", "The agent of the server's directory", ({ site }) => ({
      agent: { name: orElse(undefined, () => loadProjectConfig(site.places, site.cwd).agentName) },
    })),
  ),
  {
    method: "POST",
    path: "/api/v2/auth/cookie",
    summary: "Keep the token in a cookie for a day, for EventSource",
    handle({ credentials }, { c }) {
      const secure = c.req.header("origin")?.startsWith("https:");
      setCookie(c, AUTH_COOKIE, credentials.token, { ...COOKIE, httpOnly: true, secure, maxAge: COOKIE_SECONDS });
      return { ok: true, message: "Auth cookie set" };
    },
  },
  open({
    method: "DELETE",
    path: "/api/v2/auth/cookie",
    summary: "Clear the cookie",
    handle(_, { c }) {
      deleteCookie(c, AUTH_COOKIE, COOKIE);
      return { ok: true, message: "Auth cookie cleared" };
    },
  }),
  get(
    "/commands",
    "The slash commands, with the skills and commands of the user and of the server's directory",
    async ({ agent }) => {
      // A broken config takes no built-in command away.
      const own = await agent.ownCommands({}).catch(() => []);
      return { commands: [...agent.commands, ...own.map(({ name }) => name)].map((name) => `/${name}`) };
    },
  ),
  get("/models", "The models that Segue knows", ({ agent, site }) => ({
    models: agent.models().map(apiModel),
    default: agent.settings().model,
    recommended: agent.recommendedModels,
    favorites: loadUserConfig(site.places).models.favorites,
  })),
  get("/providers/health", "The providers that are set up. None is contacted", (api) => {
    const health = { status: "configured", latency_ms: null, error: null };
    return { providers: Object.fromEntries(configuredProviders(api).map((name) => [name, health])) };
  }),
  get("/user", "The user's name", ({ site }) => ({
    name: loadUserConfig(site.places).user.name ?? "User",
    avatar: null,
  })),
  get("/user/settings", "The default model, and where the user's config is", userSettings),
  get("/tasks", "Always empty: Segue has no task queue", () => ({ tasks: [] })),
  get("/sessions", "The API sessions", describeSessions),
  get("/server/health", "How many sessions generate", async (api) => {
    const slots = await describeSessions(api);
    const generating = slots.filter((slot) => slot.generating).length;
    const counts = { session_count: slots.length, generating_count: generating, idle_count: slots.length - generating };
    return { health: "green", ...counts, slots };
  }),
];

function apiModel({ id, provider, contextWindow, maxOutput, vision, reasoning, price }: KnownModel): object {
  return {
    ...{ id, provider, model: id.slice(provider.length + 1), context: contextWindow, max_output: maxOutput },
    ...{ price_input: price?.input ?? 0, price_output: price?.output ?? 0, deprecated: false },
    ...{ supports_streaming: true, supports_vision: vision, supports_reasoning: reasoning },
  };
}

function configuredProviders({ agent }: Api): string[] {
  return [...new Set(agent.models().flatMap(({ provider, configured }) => (configured ? [provider] : [])))];
}

function userSettings(api: Api): object {
  const { places, env } = api.site;
  const [shared, local] = [join(places.config, "config.toml"), join(places.config, "config.local.toml")];
  const { model } = api.agent.settings();
  return {
    default_model: model,
    default_model_source: model && (env.GPTME_MODEL || env.MODEL ? "env" : "config"),
    providers_configured: configuredProviders(api),
    provider_sources: {},
    config_files: {
      config_path: abbreviateHome(shared, places.home),
      local_config_path: abbreviateHome(local, places.home),
      local_config_exists: existsSync(local),
      local_overrides_main: true,
      write_target: abbreviateHome(local, places.home),
    },
  };
}

async function describeSessions({ site: { places }, hosts, agent, sessions }: Api): Promise<{ generating: boolean }[]> {
  const live = await hosts.list();
  const all = sessions.all();
  const factsOf = (id: string): { generating: boolean } & Record<string, unknown> => ({
    conversation_id: id,
    generating: live.some(({ conversation, status }) => conversation === id && status?.activity === "working"),
    message_count: orElse(0, () => readLog(folderOf(places, id)).messages.length),
    model: orElse(null, () => agent.settings(folderOf(places, id)).model),
  });
  const facts = new Map([...new Set(all.map(({ conversation }) => conversation))].map((id) => [id, factsOf(id)]));
  return all.map(({ id, conversation, createdAt, usedAt }) => ({
    ...(facts.get(conversation) ?? factsOf(conversation)),
    id,
    created_at: new Date(createdAt).toISOString(),
    last_activity: new Date(usedAt).toISOString(),
    elapsed_seconds: null,
  }));
}
