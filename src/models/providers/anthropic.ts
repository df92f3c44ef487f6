import type { ModelSpec } from "../spec.ts";
import { bearer } from "../wires/wire.ts";
import type { Provider } from "./provider.ts";

const TOKEN = "ANTHROPIC_AUTH_TOKEN";
/** Claude 4.5 and earlier take a thinking budget. */
const BUDGETED = /claude-3|-4(-[0-5])?(-\d{8})?$/;

export const anthropic: Provider = {
  name: "anthropic",
  label: "Anthropic",
  keySetting: "ANTHROPIC_API_KEY",
  spareKeySetting: TOKEN,
  keyHeaders: (key, setting) => (setting === TOKEN ? bearer(key) : { "x-api-key": key }),
  defaultModel: "claude-sonnet-5-5",
  address: "https://api.anthropic.com/v1",
  addressSetting: "ANTHROPIC_BASE_URL",
  proxyPath: "/v1",
  assume(model): Partial<ModelSpec> {
    const adaptive = !BUDGETED.test(model);
    // A Claude too new to be listed is like the newest that are: it always thinks, and takes no temperature.
    const isNew = adaptive && model.includes("claude");
    return {
      contextWindow: 200_000,
      maxOutput: model.includes("claude-3") ? 4096 : 32_000,
      adaptive,
      ...(isNew && { efforts: ["low", "medium", "high"], fixedSampling: true }),
    };
  },
  api: () => "messages",
};
