// Runs the import rules. dependency-cruiser passes when it can read nothing, so the module count is checked too.
import { execFileSync } from "node:child_process";

const output = execFileSync("npx", ["depcruise", "src", "--output-type", "json"], { maxBuffer: 1 << 28 });
const { modules, summary } = JSON.parse(output);
const seen = modules.filter(({ source }) => /^src\/.*\.tsx?$/.test(source)).length;
for (const { rule, from, to } of summary.violations) console.error(`${rule.name}: ${from} imports ${to}`);
console.log(`Import rules: ${seen} modules, ${summary.violations.length} violations.`);
process.exitCode = seen === 0 || summary.violations.length > 0 ? 1 : 0;
