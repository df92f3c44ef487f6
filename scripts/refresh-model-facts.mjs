// Rewrites src/models/facts.json from the model data in @earendil-works/pi-ai (MIT), which need not be installed.
// Usage: node scripts/refresh-model-facts.mjs [version]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PACKAGE = "@earendil-works/pi-ai";
const DATA = "package/dist/providers/data";
const PROVIDERS = [
  "anthropic",
  "openai",
  "openrouter",
  "gemini",
  "deepseek",
  "groq",
  "xai",
  "mistral",
  "moonshot",
  "nvidia",
];
const DATA_NAMES = { gemini: "google", moonshot: "moonshotai" };
/** Models that the package may lack, each with the one whose window, prices and settings it has. */
const LIKE = {
  "anthropic/claude-opus-5-6": "anthropic/claude-opus-5-5",
  "anthropic/claude-sonnet-5-6": "anthropic/claude-sonnet-5-5",
};
/** Not for a conversation, or not open to everyone. */
const LEFT_OUT = /:batch$|-healthcare$|deep-research|robotics|safeguard|voxtral/;

const rates = ({ input, output, cacheRead, cacheWrite }) => [input, output, cacheRead, cacheWrite];

/** The row's form is described in src/models/spec.ts. */
function rowOf({ contextWindow, maxTokens, input, reasoning, thinkingLevelMap = {}, compat = {}, cost }) {
  const levels = { none: "off", low: "low", medium: "medium", high: "high" };
  const takesEffort = reasoning && (compat.supportsReasoningEffort !== false || compat.thinkingFormat);
  const efforts = Object.keys(levels).filter((effort) => takesEffort && thinkingLevelMap[levels[effort]] !== null);
  const traits = [
    input.includes("image") && "vision",
    compat.forceAdaptiveThinking && "adaptive",
    compat.supportsTemperature === false && "fixed",
  ];
  const tiers = Object.values(cost).find(Array.isArray) ?? [];
  const prices = [[0, ...rates(cost)], ...tiers.map((tier) => [tier.inputTokensAbove, ...rates(tier)])];
  return [contextWindow, maxTokens, [...efforts, ...traits.filter(Boolean)].join(" "), cost.input > 0 ? prices : []];
}

const folder = mkdtempSync(join(tmpdir(), "model-facts-"));
try {
  // Asked for "latest", npm packs the latest version that runs on this Node, which may be far older.
  const wanted = process.argv[2] ?? `${execFileSync("npm", ["view", PACKAGE, "dist-tags.latest"])}`.trim();
  const packed = execFileSync("npm", ["pack", "--json", `${PACKAGE}@${wanted}`], { cwd: folder });
  const [{ filename, version }] = JSON.parse(packed);
  execFileSync("tar", ["-xzf", filename, DATA], { cwd: folder });
  const lines = PROVIDERS.flatMap((provider) => {
    const byApi = JSON.parse(readFileSync(join(folder, DATA, `${DATA_NAMES[provider] ?? provider}.json`)));
    const rows = Object.values(byApi)
      .flatMap(Object.values)
      .filter(({ type, id }) => type === "chat" && !LEFT_OUT.test(id))
      .map((model) => [`${provider}/${model.id}`, rowOf(model)]);
    const byId = new Map(rows);
    for (const [id, like] of Object.entries(LIKE)) if (!byId.has(id) && byId.has(like)) byId.set(id, byId.get(like));
    return [...byId].map(([id, row]) => `${JSON.stringify(id)}:${JSON.stringify(row)}`).sort();
  });
  const json = `{"source":"${PACKAGE} ${version} (MIT)","models":{\n${lines.join(",\n")}\n}}\n`;
  writeFileSync(join(import.meta.dirname, "../src/models/facts.json"), json);
  console.log(`${lines.length} models from ${PACKAGE} ${version}`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
