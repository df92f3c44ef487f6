import type { ScreenLoaders } from "../views/terminal/stage.ts";

export const screens: ScreenLoaders = {
  async cli() {
    const { CliScreen } = await import("../views/cli/screen.ts");
    return (stage, options) => new CliScreen(stage, options);
  },
  async tui() {
    const { TuiScreen } = await import("../views/tui/screen.ts");
    return (stage, options) => new TuiScreen(stage, options);
  },
};
