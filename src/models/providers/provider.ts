import type { ModelSpec } from "../spec.ts";
import type { Wire } from "../wires/wire.ts";

export interface Provider {
  name: string;
  label: string;
  /** The setting that holds its key. */
  keySetting: string;
  keyOptional?: boolean;
  defaultModel: string | null;
  /** `null` if the address must be set. */
  address: string | null;
  /** The setting that overrides the address. */
  addressSetting?: string;
  /** Whether a model is known to make native calls. They all are, unless this says otherwise. */
  hasNativeCalls?(model: string): boolean;
  /** What to assume of a model that is not listed. */
  assume?(model: string): Partial<ModelSpec>;
  wire(model: string, address: URL): Wire;
}
