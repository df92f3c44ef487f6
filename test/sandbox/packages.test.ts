import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needs } from "../support/needs.ts";
import { firstOf } from "../support/variants.ts";
import { createProject, needsSandbox, PROXIED, serve, USERS } from "./support.ts";

needsSandbox();

const args = ["--approvals", "sandbox", "--allow-hosts", PROXIED.host];

/** A registry that only the proxy reaches. `routes` is given its address. */
async function registry(routes) {
  const served = await serve(PROXIED, (response, { url }) => {
    const body = routes(served.url)[url];
    response.writeHead(body ? 200 : 404, { "content-type": "text/html" }).end(body);
  });
  return served;
}

function archive(sandbox, folder, files) {
  for (const [name, text] of Object.entries(files)) sandbox.write(`../packed/${folder}/${name}`, text);
  return execFileSync("tar", ["cz", "-C", join(sandbox.root, "packed"), folder]);
}

describe.each(firstOf(USERS))("as %s", (user) => {
  test("npm installs from the registry that .npmrc names, and does not get its token", async () => {
    needs("npm", "tar");
    const { run, sandbox, exists } = await createProject();
    const manifest = { name: "greet", version: "1.0.0" };
    const tarball = archive(sandbox, "package", {
      "package.json": JSON.stringify(manifest),
      "index.js": 'console.log("hello from npm")',
    });
    const { url, host, server } = await registry((url) => ({
      "/greet": JSON.stringify({
        name: "greet",
        "dist-tags": { latest: "1.0.0" },
        versions: { "1.0.0": { ...manifest, dist: { tarball: `${url}/greet.tgz` } } },
      }),
      "/greet.tgz": tarball,
    }));
    const logins = new Set();
    server.on("request", ({ headers }) => logins.add(headers.authorization));
    sandbox.write(
      "../home/.npmrc",
      `registry=${url}/\n//${host}/:_authToken=hush\naudit=false\nupdate-notifier=false\n`,
    );
    sandbox.write("package.json", "{}");
    const [result] = await run(["npm install greet && node -r greet -e 0"], { user, args });
    expect(result).toContain("hello from npm");
    expect([[...logins], exists("../home/.npm")]).toEqual([[undefined], false]);
  });

  test("pip installs into a new virtual environment", async () => {
    needs(["python3", "-c", "import ensurepip"]);
    const { run, sandbox } = await createProject();
    const wheel = "greet-1.0-py3-none-any.whl";
    const files = {
      "greet.py": 'print("hello from pip")',
      "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
      "greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "greet-1.0.dist-info/RECORD": "",
    };
    for (const [name, text] of Object.entries(files)) sandbox.write(`../packed/${name}`, text);
    const cwd = join(sandbox.root, "packed");
    execFileSync("python3", ["-m", "zipfile", "-c", wheel, "greet.py", "greet-1.0.dist-info"], { cwd });
    const { url, host } = await registry(() => ({
      "/simple/greet/": `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>`,
      [`/${wheel}`]: readFileSync(join(cwd, wheel)),
    }));
    sandbox.write(
      "../home/.config/pip/pip.conf",
      `[global]\nindex-url = ${url}/simple\ntrusted-host = ${host}\ndisable-pip-version-check = true\n`,
    );
    const steps = ["python3 -m venv .venv && . .venv/bin/activate", "pip install greet && python -m greet"];
    expect((await run(steps, { user, args }))[1]).toContain("hello from pip");
  });
});

// Rust is too large to install for one test, so this one is skipped without it in CI too.
const RUSTUP_HOME = join(userInfo().homedir, ".rustup");
const hasCargo =
  existsSync(RUSTUP_HOME) &&
  spawnSync("cargo", ["--version"], { env: { PATH: process.env.PATH, RUSTUP_HOME } }).status === 0;
test.runIf(hasCargo)("cargo builds with a crate from the registry that its config names", async () => {
  const { run, sandbox, exists } = await createProject({ RUSTUP_HOME });
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  const crate = archive(sandbox, "greet-1.0.0", {
    "Cargo.toml": manifest("greet"),
    "src/lib.rs": 'pub const TEXT: &str = "hello from cargo";',
  });
  const cksum = createHash("sha256").update(crate).digest("hex");
  const { url } = await registry((url) => ({
    "/config.json": JSON.stringify({ dl: `${url}/crates` }),
    "/gr/ee/greet": JSON.stringify({ name: "greet", vers: "1.0.0", deps: [], cksum, features: {}, yanked: false }),
    "/crates/greet/1.0.0/download": crate,
  }));
  sandbox.write(
    "../home/.cargo/config.toml",
    `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${url}/"\n`,
  );
  sandbox.write("Cargo.toml", `${manifest("app")}[dependencies]\ngreet = "1"\n`);
  sandbox.write("src/main.rs", 'fn main() { println!("{}", greet::TEXT); }');
  expect((await run(["cargo build && target/debug/app"], { args }))[0]).toContain("hello from cargo");
  expect(exists("../home/.cargo/registry")).toBe(false);
});
