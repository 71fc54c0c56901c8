// Compiles dist/ when it is out of date. npm runs this before packing, and when a project depends
// on this folder or on the repository's git URL. It never runs for an installed tarball.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const sdk = fileURLToPath(new URL("..", import.meta.url));
const toolFolders = [sdk, join(sdk, "..")].map((root) => join(root, "node_modules/.bin"));
// The outer npm's settings would send a nested install to the outer project.
const outerSettings = /^npm_config_((local_|global_)?prefix|global|omit|dry_run)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !outerSettings.test(name)));
env.PATH = [...toolFolders, env.PATH].join(delimiter);

// Standard output belongs to `npm pack --json`.
const run = (program, ...args) => execFileSync(program, args, { cwd: sdk, env, stdio: ["ignore", 2, 2] });
const modified = (path) => statSync(join(sdk, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// npm does not install the dependencies of a linked folder.
if (!toolFolders.some((folder) => existsSync(join(folder, "tsc")))) {
  run("npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
}

const bin = "dist/bin/kodelet-extension-node.js";
const sources = readdirSync(join(sdk, "src"), { recursive: true }).map((path) => join("src", path));
if ([...sources, "tsconfig.build.json"].some((path) => modified(path) >= modified(bin))) {
  rmSync(join(sdk, "dist"), { recursive: true, force: true });
  run("tsc", "--project", "tsconfig.build.json", "--noEmitOnError");
  chmodSync(join(sdk, bin), 0o755);
}
