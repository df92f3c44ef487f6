// Keeps the libraries that most starts never use out of a bundle's top level. V8 loads each name and function that
// stands there at every start, and a library that is bundled apart stands there as one function.
import { build } from "esbuild";

const APART = /^(unbash|js-yaml|marked)$/;
/** These are so large that reading them slows a start, so each is a bundle of its own. src/bin/load.ts names them too. */
const BESIDE = { "mcp-sdk": /\/mcp-sdk\.ts$/, "toml-patch": /^@decimalturn\/toml-patch$/ };

/** An esbuild plugin. It adds the metafile of each library to `metafiles`. */
export function librariesApart(options, metafiles) {
  return {
    name: "libraries-apart",
    setup(main) {
      for (const [name, filter] of Object.entries(BESIDE))
        main.onResolve({ filter }, () => ({ path: `./${name}`, external: true }));
      main.onResolve({ filter: APART }, ({ path, resolveDir }) => ({
        path,
        namespace: "apart",
        pluginData: resolveDir,
      }));
      main.onLoad({ filter: /./, namespace: "apart" }, async ({ path, pluginData: folder }) => {
        const stdin = { contents: `export * from ${JSON.stringify(path)};`, resolveDir: folder };
        const { outputFiles, metafile } = await build({ ...options, stdin, minifyIdentifiers: true, write: false });
        metafiles.push(metafile);
        return { contents: outputFiles[0].text };
      });
    },
  };
}
