import { Refusal } from "../protocol/refusal.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { Settings } from "../protocol/state.ts";
import type { Parts } from "./scope.ts";

/**
 * What must hold before any turn, whoever starts it and however. Takes up what has changed on disk, and refuses if no
 * turn can run. `needsModel` is for a turn that first removes messages: nothing is dropped for a turn that cannot be had.
 */
export function passGate({ journal, config, models }: Parts, options: TurnOptions, needsModel: boolean): void {
  journal.catchUp();
  config.reload();
  requireWorkspace(config.current.settings);
  if (needsModel) models.get(options.model);
  config.pin(models.usable()?.id);
}

export function requireWorkspace(settings: Settings, cure = "Choose another with /workspace DIR."): void {
  if (settings.workspaceMissing) throw new Refusal("invalid", `The workspace ${settings.workspace} is gone. ${cure}`);
}
