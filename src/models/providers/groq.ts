import type { Provider } from "./provider.ts";

export const groq: Provider = {
  name: "groq",
  label: "Groq",
  keySetting: "GROQ_API_KEY",
  defaultModel: "openai/gpt-oss-120b",
  address: "https://api.groq.com/openai/v1",
  dialect: () => ({ outputLimit: "max_completion_tokens" }),
};
