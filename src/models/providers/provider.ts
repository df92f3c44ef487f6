import type { Api } from "../../config/user.ts";
import type { ModelSpec } from "../spec.ts";
import type { Dialect } from "../wires/chat.ts";

export interface Provider {
  name: string;
  label: string;
  /** The setting that holds its key. */
  keySetting: string;
  /** Read when `keySetting` is unset. */
  spareKeySetting?: string;
  keyOptional?: boolean;
  /** A `[[providers]]` entry of this name reads `keySetting`, as an entry of any other name reads its own. */
  keyFollowsEntry?: boolean;
  /** The headers that carry a key from that setting, if not the usual ones of the API. */
  keyHeaders?(key: string, setting: string): Record<string, string>;
  defaultModel: string | null;
  /** `null` if the address must be set. */
  address: string | null;
  /** The setting that overrides the address. */
  addressSetting?: string;
  /** The API's address, from what `addressSetting` holds. */
  apiAddress?(given: string): string;
  /** Where a proxy made for gptme serves this provider, if one does. */
  proxyPath?: "/v1" | "/messages";
  /** A header that names the conversation, so that its requests reach the server that has them cached. */
  conversationHeader?: string;
  /** It serves Anthropic's or OpenAI's models, and what is known of those holds here too. */
  resells?: boolean;
  /** Models go by the names of the user's deployments, which the API does not list. */
  hasDeployments?: boolean;
  /** Whether a model is known to make native calls. They all are, unless this says otherwise. */
  hasNativeCalls?(model: string): boolean;
  /** What to assume of a model that is not listed. */
  assume?(model: string): Partial<ModelSpec>;
  /** Chat completions, unless this or the user says otherwise. */
  api?(model: string, address: URL): Api;
  dialect?(model: string): Dialect;
}
