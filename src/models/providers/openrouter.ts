import type { Provider } from "./provider.ts";

export const openrouter: Provider = {
  name: "openrouter",
  label: "OpenRouter",
  keySetting: "OPENROUTER_API_KEY",
  defaultModel: "anthropic/claude-sonnet-5.5",
  address: "https://openrouter.ai/api/v1",
  proxyPath: "/messages",
  resells: true,
  dialect: (model) => ({
    effort: (effort) => ({ reasoning: { effort } }),
    // The others cache without being asked.
    cacheMarks: /^~?anthropic\//.test(model),
  }),
};
