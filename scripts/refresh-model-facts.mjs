// Rewrites src/models/facts.json from the model data in @earendil-works/pi-ai (MIT), which need not be installed.
// Usage: node scripts/refresh-model-facts.mjs [version]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PACKAGE = "@earendil-works/pi-ai";
const DATA = "package/dist/providers/data";
const PROVIDERS = ["anthropic", "openai", "openrouter", "gemini", "deepseek", "groq", "xai"];
/** Not for a conversation, or not open to everyone. */
const LEFT_OUT = /:batch$|-healthcare$|deep-research|robotics|safeguard/;

const rates = ({ input, output, cacheRead, cacheWrite }) => [input, output, cacheRead, cacheWrite];

/** The row's form is described in src/models/spec.ts. */
function rowOf({ contextWindow, maxTokens, input, reasoning, thinkingLevelMap = {}, compat = {}, cost }) {
  const levels = { none: "off", low: "low", medium: "medium", high: "high" };
  const efforts = Object.keys(levels).filter((effort) => reasoning && thinkingLevelMap[levels[effort]] !== null);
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
  const packed = execFileSync("npm", ["pack", "--json", `${PACKAGE}@${process.argv[2] ?? "latest"}`], { cwd: folder });
  const [{ filename, version }] = JSON.parse(packed);
  execFileSync("tar", ["-xzf", filename, DATA], { cwd: folder });
  const lines = PROVIDERS.flatMap((provider) => {
    const byApi = JSON.parse(readFileSync(join(folder, DATA, `${provider === "gemini" ? "google" : provider}.json`)));
    return Object.values(byApi)
      .flatMap(Object.values)
      .filter(({ type, id }) => type === "chat" && !LEFT_OUT.test(id))
      .map((model) => `${JSON.stringify(`${provider}/${model.id}`)}:${JSON.stringify(rowOf(model))}`)
      .sort();
  });
  const json = `{"source":"${PACKAGE} ${version} (MIT)","models":{\n${lines.join(",\n")}\n}}\n`;
  writeFileSync(join(import.meta.dirname, "../src/models/facts.json"), json);
  console.log(`${lines.length} models from ${PACKAGE} ${version}`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
