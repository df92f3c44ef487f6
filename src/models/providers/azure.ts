import { bearer } from "../wires/wire.ts";
import { openai } from "./openai.ts";
import type { Provider } from "./provider.ts";

/** Azure's v1 API, which takes no `api-version`. */
export const azure: Provider = {
  name: "azure",
  label: "Azure OpenAI",
  keySetting: "AZURE_OPENAI_API_KEY",
  keyHeaders: (key) => ({ "api-key": key, ...bearer(key) }),
  defaultModel: null,
  address: null,
  addressSetting: "AZURE_OPENAI_ENDPOINT",
  // The portal shows both the resource's address and that of a single deployment.
  apiAddress: (given) => given.replace(/(?<!\/)(\/openai([/?].*)?|\/?)$/, "/openai/v1"),
  resells: true,
  hasDeployments: true,
  api: (model, { pathname }) => (/^(gpt-\d|o\d|codex)/.test(model) && pathname.endsWith("/v1") ? "responses" : "chat"),
  dialect: openai.dialect,
};
