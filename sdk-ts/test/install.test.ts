// Each way of getting the SDK, from a clean copy of its sources, under the project template.

import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Host, REPOSITORY, run, SDK, scratch } from "./support.js";

const manifest = JSON.parse(readFileSync(join(SDK, "package.json"), "utf8"));
const INSTALL = ["install", "--prefer-offline", "--no-audit", "--no-fund"];

function cleanCheckout(): string {
  const root = scratch();
  const isSource = (path: string): boolean => !["node_modules", "dist", "build"].includes(basename(path));
  for (const path of ["sdk-ts", "package.json", ".gitignore"]) {
    cpSync(join(REPOSITORY, path), join(root, path), { recursive: true, filter: isSource });
  }
  return root;
}

function scaffold(sdk: string): string {
  const project = scratch();
  const template = join(REPOSITORY, "host/cli/templates/ts");
  for (const name of readdirSync(template)) {
    const text = readFileSync(join(template, name), "utf8");
    const filled = text.replaceAll("__NAME__", "my-kit").replaceAll("__TOOL__", "my_kit_count").replace("__SDK__", sdk);
    writeFileSync(join(project, name), filled);
  }
  return project;
}

async function buildAndCall(project: string): Promise<void> {
  await run(project, "npm", ...INSTALL);
  await run(project, "npm", "run", "build");
  assert.match(await run(project, "npm", "test"), /pass 2/);
  const executables = readdirSync(project).filter((name) => name.startsWith("kodelet-extension-"));
  assert.deepEqual(executables, ["kodelet-extension-my-kit.cjs"]);

  const alone = join(scratch(), "kodelet-extension-my-kit.cjs");
  cpSync(join(project, basename(alone)), alone);
  const host = new Host([alone], "pipes");
  assert.equal((await host.initialize()).result?.lazy, true);
  assert.equal((await host.callTool("my_kit_count", { text: "a b  c d" })).result?.content, "4 words");
  assert.equal(await host.end(), 0);
}

async function checkInstalledPackage(project: string): Promise<void> {
  const node = (code: string): Promise<string> => run(project, "node", "--input-type=module", "--eval", code);
  // Existing extensions find the bin from the entry file.
  const entry = await node('import "kodelet"; process.stdout.write(new URL(import.meta.resolve("kodelet")).pathname)');
  assert.ok(existsSync(join(entry, "../../dist/bin/kodelet-extension-node.js")));
  assert.ok(existsSync(join(project, "node_modules/.bin/kodelet-extension-node")));
  for (const name of ["zod", "mustache"]) rmSync(join(project, "node_modules", name), { recursive: true });
  await node(["core", "runtime", "task-progress", "test-harness"].map((name) => `import "kodelet/${name}";`).join(""));
}

test("from a tarball", async () => {
  const sdk = join(cleanCheckout(), "sdk-ts");
  await run(sdk, "npm", "pack");
  const project = scaffold(join(sdk, `kodelet-${manifest.version}.tgz`));
  await buildAndCall(project);
  await checkInstalledPackage(project);
});

test("from a git URL", async () => {
  const root = cleanCheckout();
  await run(root, "git", "init");
  await run(root, "git", "add", ".");
  const identity = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"].flatMap((pair) => [
    "-c",
    pair,
  ]);
  await run(root, "git", ...identity, "commit", "--message=Add the SDK");
  const project = scaffold(`git+file://${root}`);
  await buildAndCall(project);
  await checkInstalledPackage(project);
});

test("from a folder that has never been built", () => buildAndCall(scaffold(`file:${cleanCheckout()}/sdk-ts`)));

test("from vendored sources", async () => {
  const project = scaffold("file:vendor/kodelet");
  cpSync(join(SDK, "src"), join(project, "vendor/kodelet/src"), { recursive: true });
  const { name, version, type, sideEffects, dependencies, exports } = manifest;
  const vendored = JSON.stringify({ name, version, type, sideEffects, dependencies, exports });
  writeFileSync(join(project, "vendor/kodelet/package.json"), vendored.replace(/dist\/([\w-]+)\.js/g, "src/$1.ts"));
  await buildAndCall(project);
});

test("the manifest at the repository's root describes the same package", () => {
  const root = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8").replaceAll("sdk-ts/", ""));
  for (const key of [
    "name",
    "version",
    "private",
    "type",
    "sideEffects",
    "engines",
    "exports",
    "bin",
    "files",
    "dependencies",
  ]) {
    assert.deepEqual(root[key], manifest[key], key);
  }
  for (const [name, version] of Object.entries(root.devDependencies))
    assert.equal(version, manifest.devDependencies[name]);
});
