import { chatWire } from "../wires/chat.ts";
import type { Provider } from "./provider.ts";

/** Families that are trained for native calls. */
const NATIVE_CALLS = /claude|gpt-(oss|[4-9])|gemini|qwen-?3|devstral|glm-?[4-9]|kimi-k|minimax-m/i;

/** It takes no key: OPENAI_API_KEY is OpenAI's, and whatever answers at this address need not be. */
export const local: Provider = {
  name: "local",
  label: "Local server (Ollama, llama.cpp, vLLM)",
  keySetting: null,
  defaultModel: null,
  address: null,
  addressSetting: "OPENAI_BASE_URL",
  hasNativeCalls: (model) => NATIVE_CALLS.test(model),
  wire: () => chatWire({}),
};
