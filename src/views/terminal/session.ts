import type { TerminalEnd, TerminalStart } from "../../handover/terminal.ts";
import { Terminal } from "./device/terminal.ts";
import { Overview } from "./overview/overview.ts";
import type { ScreenLoaders } from "./stage.ts";
import { TerminalView } from "./view.ts";

/** Shows one conversation after another on the terminal, until the user leaves or restarts. */
export async function runTerminal(start: TerminalStart, screens: ScreenLoaders): Promise<TerminalEnd> {
  const terminal = new Terminal(start.site.env);
  const overview = new Overview(start.hosts);
  let next = { ...start, prompts: [...start.prompts] };
  let resumeKeys = terminal.keyboard.hold();
  try {
    terminal.acquire();
    for (;;) {
      const { end, heldKeys } = await new TerminalView(next, terminal, screens, overview).run(resumeKeys);
      if (end.kind !== "open") return end;
      next.link.close();
      next = { ...next, ...end.start };
      resumeKeys = heldKeys;
    }
  } finally {
    overview.close();
    terminal.close();
  }
}
