import type { Provider } from "./provider.ts";

export const requesty: Provider = {
  name: "requesty",
  label: "Requesty",
  keySetting: "REQUESTY_API_KEY",
  keyFollowsEntry: true,
  defaultModel: null,
  address: "https://router.requesty.ai/v1",
  proxyPath: "/messages",
  resells: true,
};
