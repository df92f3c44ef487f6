import type { Provider } from "./provider.ts";

export const mistral: Provider = {
  name: "mistral",
  label: "Mistral",
  keySetting: "MISTRAL_API_KEY",
  keyFollowsEntry: true,
  defaultModel: "mistral-medium-latest",
  address: "https://api.mistral.ai/v1",
  conversationHeader: "x-affinity",
  dialect: () => ({ callId: /^[a-z\d]{9}$/i, repliesToResults: true, usageUnasked: true }),
};
