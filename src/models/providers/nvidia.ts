import type { Provider } from "./provider.ts";

export const nvidia: Provider = {
  name: "nvidia",
  label: "NVIDIA",
  keySetting: "NVIDIA_API_KEY",
  keyFollowsEntry: true,
  defaultModel: null,
  address: "https://integrate.api.nvidia.com/v1",
};
