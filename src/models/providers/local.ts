import type { Provider } from "./provider.ts";

/** Families that are trained for native calls. */
const NATIVE_CALLS = /claude|gpt-(oss|[4-9])|gemini|qwen-?3|devstral|glm-?[4-9]|kimi-k|minimax-m/i;

export const local: Provider = {
  name: "local",
  label: "Local server (Ollama, llama.cpp, vLLM)",
  keySetting: "LOCAL_API_KEY",
  // As in gptme, OPENAI_API_KEY goes with OPENAI_BASE_URL.
  spareKeySetting: "OPENAI_API_KEY",
  keyFollowsEntry: true,
  keyOptional: true,
  defaultModel: null,
  address: null,
  addressSetting: "OPENAI_BASE_URL",
  hasNativeCalls: (model) => NATIVE_CALLS.test(model),
};
