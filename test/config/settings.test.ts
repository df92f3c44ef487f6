import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isHostAllowed, parseAllowHosts } from "../../src/config/allow-hosts.ts";
import { settingLookup } from "../../src/config/lookup.ts";
import { activeMcpServers } from "../../src/config/mcp.ts";
import { isInside } from "../../src/config/paths.ts";
import { findPlaces } from "../../src/config/places.ts";
import { loadUserConfig, saveUserSettings } from "../../src/config/user.ts";
import { modeOf } from "../store/support.ts";
import { createSandbox } from "../support/sandbox.ts";

async function withUserConfig(shared, local) {
  const sandbox = await createSandbox();
  const files = [sandbox.write(join(sandbox.places.config, "config.toml"), shared)];
  if (local !== undefined) files.push(sandbox.write(join(sandbox.places.config, "config.local.toml"), local));
  return { places: sandbox.places, files };
}

test("the folders are gptme's", () => {
  expect(findPlaces({ HOME: "/h", XDG_DATA_HOME: "/d", XDG_CONFIG_HOME: "/c" })).toMatchObject({
    logs: "/d/gptme/logs",
    config: "/h/.config/gptme",
  });
  expect(findPlaces({ HOME: "/h", GPTME_LOGS_HOME: "~/chats/" }).logs).toBe("/h/chats");
});

test("a setting is looked up as GPTME_X and X in the environment, then in each table", () => {
  const lookup = settingLookup(
    { GPTME_A: "1", A: "no", B: "2", E: "" },
    { GPTME_B: "no", C: "3", E: "5" },
    { C: "no", D: "4" },
  );
  expect([..."ABCDEF"].map(lookup)).toEqual(["1", "2", "3", "4", "5", undefined]);
  expect(settingLookup({ ALLOW_HOSTS: "" }, { ALLOW_HOSTS: "a.example" })("ALLOW_HOSTS")).toBe("");
});

test("the local file overlays the user config key by key, and providers and servers by name", async () => {
  const { places } = await withUserConfig(
    `[user]\nname = "Zoë"\navatar = "unused"\n[env]\nA = "shared"\nSTEPS = 5\nLIST = ["a", "b"]\n[lessons]\ndirs = []
[[providers]]\nname = "p"\nbase_url = "http://p.invalid"\n[[mcp.servers]]\nname = "s"\ncommand = "run"\n[plugin.segue]\nidle_seconds = 9`,
    '[env]\nA = "local"\n[[providers]]\nname = "p"\napi_key = "dummy"\n[[mcp.servers]]\nname = "s"\nenv = { TOKEN = "dummy" }',
  );
  expect(loadUserConfig(places)).toMatchObject({
    user: { name: "Zoë" },
    env: { A: "local", STEPS: "5", LIST: "a,b" },
    providers: [{ name: "p", baseUrl: "http://p.invalid", apiKey: "dummy" }],
    mcp: { servers: [{ name: "s", command: "run", env: { TOKEN: "dummy" }, enabled: true }] },
    segue: { idleSeconds: 9 },
  });
});

test.each([
  ["[user]\nname = 5", "", 0, "user.name must be a string in quotes"],
  ["", '[prompt]\nfiles = "a.md"', 1, "prompt.files must be a list in brackets"],
  ['[[providers]]\nname = "p"', "", 0, "providers.0.base_url must be a string in quotes"],
  ["[plugin.segue]\nshell_timeout = 0", "", 0, "plugin.segue.shell_timeout must be above 0"],
])("a wrong value (%#) is named with the file that it is in", async (shared, local, blamed, fault) => {
  const { places, files } = await withUserConfig(shared, local);
  expect(() => loadUserConfig(places)).toThrow(`${files[blamed]}: ${fault}.`);
});

test("keys are saved in the local file, which becomes private and keeps what it had", async () => {
  const { places, files } = await withUserConfig("# shared\n", '# mine\n[env]\nA = "1"\n');
  expect(saveUserSettings(places, { KEY: "dummy" })).toBe(files[1]);
  expect(files.map((file) => readFileSync(file, "utf8"))).toEqual([
    "# shared\n",
    '# mine\n[env]\nA = "1"\nKEY = "dummy"\n',
  ]);
  expect(modeOf(files[1])).toBe(0o600);
});

test("a later layer's MCP server replaces or turns off an earlier one, and enabled = false covers its own layer only", () => {
  const server = (name, more) => ({ name, enabled: true, ...more });
  const active = activeMcpServers(
    { servers: [server("a"), server("b"), server("c")] },
    { servers: [server("a", { command: "later" }), server("b", { enabled: false })] },
    { enabled: false, servers: [server("d")] },
  );
  expect(active).toEqual([server("a", { command: "later" }), server("c")]);
});

test.each([
  [
    "Example.COM, b.org,",
    ["example.com", "EXAMPLE.com.", "b.org"],
    ["www.example.com", "badexample.com", "example.com.evil.org"],
  ],
  ["*.x.com", ["a.x.com", "a.b.x.com"], ["x.com", "ax.com"]],
  ["bücher.de", ["xn--bcher-kva.de"], ["bucher.de"]],
  ["127.0.0.1,::1", ["127.0.0.1", "[::1]"], ["localhost", "127.0.0.10"]],
  ["", [], ["example.com", ""]],
])("the allowed hosts %j allow %j and not %j", (text, allowed, refused) => {
  const list = parseAllowHosts(text);
  expect([...allowed, ...refused].filter((host) => isHostAllowed(host, list))).toEqual(allowed);
  expect(refused.every((host) => isHostAllowed(host, null))).toBe(true);
});

test.each([
  "*",
  "*.",
  "a.*.com",
  "*a.com",
  ".a.com",
  "a..com",
  "https://a.com",
  "a.com/b",
  "a.com\\b",
  "a.com:80",
  "u@a.com",
  "a.com b.com",
  "a.com;b.com",
  '"a.com"',
])("%j is no host name", (text) => expect(() => parseAllowHosts(text)).toThrow(/is not a host name/));

test("a path is inside a folder only if it still is once links are followed, also links to nothing", async () => {
  const { workspace, home } = await createSandbox();
  mkdirSync(join(workspace, "src"));
  const links = {
    out: home,
    in: "src",
    new: "../home/new.txt",
    chain: "new",
    back: "out/../secret",
    soon: "src/new.txt",
    loop: "loop",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(workspace, name));
  const inside = [".", "a/b/c", "in/a", "soon", "loop"];
  const outside = ["..", "../work-2/a", "out", "out/a/b", "new", "new/a", "chain", "back"];
  expect([...inside, ...outside].filter((path) => isInside(workspace, join(workspace, path)))).toEqual(inside);
});
