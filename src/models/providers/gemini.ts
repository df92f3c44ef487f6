import type { Provider } from "./provider.ts";

export const gemini: Provider = {
  name: "gemini",
  label: "Google Gemini",
  keySetting: "GEMINI_API_KEY",
  defaultModel: "gemini-3.8-flash",
  address: "https://generativelanguage.googleapis.com/v1beta/openai",
  dialect: () => ({
    // Gemini refuses a call with no signature. This is Google's stand-in for one that another model made.
    unsignedCall: { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } },
  }),
};
