import type { Provider } from "./provider.ts";

const RESPONSES_ONLY = /^(gpt|o\d|codex).*(codex|-pro\b)|^codex-/;

export const openai: Provider = {
  name: "openai",
  label: "OpenAI",
  keySetting: "OPENAI_API_KEY",
  defaultModel: "gpt-6.2-sol",
  address: "https://api.openai.com/v1",
  addressSetting: "OPENAI_BASE_URL",
  proxyPath: "/messages",
  assume: (model) => (/^(chat)?gpt-[34]/.test(model) ? { efforts: [] } : {}),
  // Only Responses carries reasoning from one step to the next, but many proxies know only chat completions.
  api: (model, address) =>
    /(^|\.)api\.openai\.com$/.test(address.hostname) || RESPONSES_ONLY.test(model) ? "responses" : "chat",
  dialect: () => ({ outputLimit: "max_completion_tokens", reasoningFixesSampling: true }),
};
