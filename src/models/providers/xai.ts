import type { Provider } from "./provider.ts";

export const xai: Provider = {
  name: "xai",
  label: "xAI",
  keySetting: "XAI_API_KEY",
  defaultModel: "grok-4.7",
  address: "https://api.x.ai/v1",
  conversationHeader: "x-grok-conv-id",
  assume: (model) => (model.includes("non-reasoning") ? { efforts: [] } : {}),
  api: () => "responses",
  dialect: () => ({ outputLimit: "max_completion_tokens" }),
};
