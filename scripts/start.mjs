// `npm start`: runs `segue` as if it were installed, in the user's directory and without what npm adds to a script's
// environment, which the agent's shell would inherit.
import "./prepare.mjs";

const { env } = process;
const directory = env.INIT_CWD ?? process.cwd();
const npmsOwn = /^(INIT_CWD|npm_(?!config_).*|npm_config_(local_|global_)?prefix)$/;
for (const name of Object.keys(env)) if (npmsOwn.test(name)) delete env[name];
// npm puts its folders in front, and node-gyp's is the last of them.
const path = env.PATH.split(":");
env.PATH = path.slice(path.findIndex((folder) => folder.endsWith("/node-gyp-bin")) + 1).join(":");
env.PWD = directory;
process.chdir(directory);

await import("../dist/segue.cjs");
