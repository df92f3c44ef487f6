// Imports run downward only: each folder under src/ with the folders that it may import.
const foundation = ["store", "config", "protocol"];
const terminal = ["views/terminal", "handover", "client", "config", "protocol"];
const mayImport = {
  "views/cli": terminal,
  "views/tui": terminal,
  "views/terminal": terminal,
  "views/script": terminal,
  "views/acp": ["handover", "client", "config", "protocol"],
  "views/web": ["protocol"],
  server: ["client", "worktrees", ...foundation],
  handover: ["client", "config", "protocol"],
  link: ["client", ...foundation],
  move: ["client", "agent", "snapshots", "tools", "models", ...foundation],
  client: ["worktrees", ...foundation],
  host: ["commands", "client", "agent", "worktrees", "snapshots", "tools", "models", ...foundation],
  commands: ["client", "agent", "worktrees", "snapshots", "tools", "models", ...foundation],
  agent: ["client", "worktrees", "snapshots", "tools", "models", ...foundation],
  worktrees: ["snapshots", "tools", ...foundation],
  snapshots: ["tools", ...foundation],
  tools: foundation,
  models: foundation,
  store: foundation,
  config: ["protocol"],
  protocol: [],
};

module.exports = {
  forbidden: [
    ...Object.entries(mayImport).map(([folder, allowed]) => ({
      name: `imports-of-${folder.replace("/", "-")}`,
      severity: "error",
      from: { path: `^src/${folder}/` },
      to: { path: "^src/", pathNot: `^src/(${[folder, ...allowed].join("|")})/` },
    })),
    {
      name: "no-node-in-the-browser",
      severity: "error",
      from: { path: "^src/(protocol|views/web)/" },
      to: { dependencyTypes: ["core"] },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: { path: "^src/" },
      to: { circular: true },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
