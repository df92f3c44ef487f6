import { anthropicWire } from "../wires/anthropic.ts";
import type { Provider } from "./provider.ts";

/** Claude 4.5 and earlier take a thinking budget. */
const BUDGETED = /^claude-3|-4(-[0-5])?(-\d{8})?$/;

export const anthropic: Provider = {
  name: "anthropic",
  label: "Anthropic",
  keySetting: "ANTHROPIC_API_KEY",
  defaultModel: "claude-sonnet-5-5",
  address: "https://api.anthropic.com/v1",
  addressSetting: "ANTHROPIC_BASE_URL",
  assume: (model) => ({
    contextWindow: 200_000,
    maxOutput: model.startsWith("claude-3") ? 4096 : 32_000,
    adaptive: !BUDGETED.test(model),
  }),
  wire: (_model, address) => anthropicWire(address),
};
