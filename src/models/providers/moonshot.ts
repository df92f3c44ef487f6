import type { Provider } from "./provider.ts";

export const moonshot: Provider = {
  name: "moonshot",
  label: "Moonshot (Kimi)",
  keySetting: "MOONSHOT_API_KEY",
  keyFollowsEntry: true,
  defaultModel: "kimi-k3",
  address: "https://api.moonshot.ai/v1",
  dialect: (model) => ({
    // Kimi K2 has a switch where later models have levels.
    effort: model.startsWith("kimi-k2")
      ? (effort) => ({ thinking: { type: effort === "none" ? "disabled" : "enabled" } })
      : undefined,
    fixedSampling: model.startsWith("kimi"),
    everyReply: { reasoning_content: "" },
  }),
};
