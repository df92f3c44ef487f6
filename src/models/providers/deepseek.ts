import type { Provider } from "./provider.ts";

export const deepseek: Provider = {
  name: "deepseek",
  label: "DeepSeek",
  keySetting: "DEEPSEEK_API_KEY",
  defaultModel: "deepseek-flash",
  address: "https://api.deepseek.com/v1",
  dialect: () => ({
    effort: (effort) =>
      effort === "none"
        ? { thinking: { type: "disabled" } }
        : { thinking: { type: "enabled" }, reasoning_effort: effort },
    // With tools, every earlier reply must have this field, even one that another model wrote.
    everyReply: { reasoning_content: "" },
  }),
};
