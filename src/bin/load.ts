import { closeSync, existsSync, fstatSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { userTemporaryFolder } from "../config/private-folder.ts";
import { build } from "../protocol/build.ts";
import { CodeCache } from "./code-cache.ts";
import { YoungGeneration } from "./young-generation.ts";

/** By then start-up is over, and V8 has not yet dropped the code that ran only then. */
const CACHE_AFTER_MS = 2000;
/** Until then Node is loading its own modules, which is slower under changed flags. */
const CAP_AFTER_MS = 500;
/** Bundles that others require by `./NAME`, and that are read on first use. */
const LIBRARIES = ["js-yaml", "marked", "mcp-sdk", "toml-patch", "unbash"];

interface Loaded {
  script: Script;
  cache: CodeCache;
  uses: string[];
}

/** Evaluates the bundles that lie beside the programs, from V8's compiled code where an earlier run has left it. */
export class Bundles {
  readonly folder: string;
  readonly youngGeneration = new YoungGeneration();
  readonly #cacheFolder: string;
  readonly #loaded: Loaded[] = [];
  /** Each library's open file, and once it is evaluated its exports. */
  readonly #libraries = new Map<string, number | object>();

  /** The cache is not in `folder`, which may be read-only. */
  constructor(folder: string, cacheFolder: string = join(userTemporaryFolder(), "code")) {
    this.folder = folder;
    this.#cacheFolder = cacheFolder;
    // An open file outlasts an upgrade or a removal on disk.
    for (const name of LIBRARIES.filter((name) => existsSync(this.#fileOf(name))))
      this.#libraries.set(`./${name}`, openSync(this.#fileOf(name), "r"));
  }

  /**
   * A bundle is a function in ASCII, as scripts/build.mjs writes it. All cached code takes time to load, so a `variant`
   * that runs little of the bundle has a cache of its own.
   */
  load<Exports>(name: string, variant?: string): Exports {
    const { exports, ...loaded } = this.#evaluate(name, openSync(this.#fileOf(name), "r"), variant);
    this.#loaded.push(loaded);
    return exports as Exports;
  }

  /** Adds the code that runs for this use to each cache that lacks it: in a while, or on exit if that comes first. */
  cacheFor(use: string, bundles: Loaded[] = this.#loaded): void {
    const lacking = bundles.filter(({ uses }) => !uses.includes(use));
    if (lacking.length === 0) return;
    for (const { uses } of lacking) uses.push(use);
    const save = (): void => {
      for (const { script, cache, uses } of lacking.splice(0)) {
        cache.write({ uses, data: this.youngGeneration.withUsualFlags(() => script.createCachedData()) });
      }
    };
    setTimeout(save, CACHE_AFTER_MS).unref();
    process.once("exit", save);
  }

  #fileOf(name: string): string {
    return join(this.folder, `${name}.cjs`);
  }

  /** Closes the descriptor. */
  #evaluate(name: string, descriptor: number, variant?: string): Loaded & { exports: object } {
    const filename = this.#fileOf(name);
    const cache = new CodeCache(this.#cacheFolder, filename, variant, fstatSync(descriptor));
    const cached = cache.read();
    const source = readFileSync(descriptor, "latin1");
    closeSync(descriptor);
    const script = this.youngGeneration.withUsualFlags(
      () => new Script(source, { filename, cachedData: cached?.data }),
    );
    const bundle = { exports: {} };
    script.runInThisContext()(bundle, bundle.exports, (name: string) => this.#require(name), "file:///bundle.cjs");
    return { script, cache, uses: cached && !script.cachedDataRejected ? cached.uses : [], exports: bundle.exports };
  }

  #require(name: string): object {
    const library = this.#libraries.get(name);
    if (library === undefined && name.startsWith("./"))
      throw new Error(`${this.#fileOf(name)} is missing. Install Segue again.`);
    if (typeof library !== "number") return library ?? requireBuiltin(name);
    this.#libraries.delete(name);
    const { exports, ...loaded } = this.#evaluate(name, library);
    this.#libraries.set(name, exports);
    this.#loaded.push(loaded);
    this.cacheFor("library", [loaded]);
    return exports;
  }
}

/** A library that looks for an optional package must find none: loading one takes time. */
function requireBuiltin(name: string): object {
  // Many modules import this one, and few starts call it.
  if (name === "node:crypto")
    return new Proxy({}, { get: (_, key) => Reflect.get(process.getBuiltinModule(name), key) });
  const builtin = process.getBuiltinModule(name);
  if (!builtin) throw Object.assign(new Error(`Cannot find module '${name}'`), { code: "MODULE_NOT_FOUND" });
  return builtin;
}

/** Runs a program, and exits once its output is written. A lone `--version` loads nothing. */
export function runProgram(name: string, main: (argv: string[], bundles: Bundles) => Promise<number>): void {
  const argv = process.argv.slice(2);
  if (argv.length === 1 && argv[0] === "--version") {
    writeSync(1, `${name} ${build.version}\n`);
    return;
  }
  const bundles = new Bundles(__dirname);
  setTimeout(() => bundles.youngGeneration.cap(), CAP_AFTER_MS).unref();
  void main(argv, bundles).then((code) => {
    process.stdout.on("error", () => {}).write("", () => process.exit(code));
  });
}
