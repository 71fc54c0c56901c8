import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { createTestHarness, type TaskRunSnapshot } from "kodelet/core";
import extension from "./extension.js";

const cwd = mkdtempSync(join(tmpdir(), "run-script-"));
after(() => rmSync(cwd, { recursive: true }));
const scripts = { greet: "echo hello", fail: "echo broken >&2; exit 3", long: "seq 100000" };
writeFileSync(join(cwd, "package.json"), JSON.stringify({ scripts }));

const updates: unknown[] = [];
const harness = await createTestHarness(extension, { request: async (_, params) => void updates.push(params) });
const run = (script: string, args?: string[]) =>
  harness.executeTool({ name: "run_script", input: { script, args }, context: { cwd } });

test("runs a script with its arguments, and shows progress", async () => {
  const { content, error, data } = await run("greet", ["--you"]);
  assert.deepEqual([content, error], ["hello --you\n", undefined]);
  assert.equal((data?.taskRun as TaskRunSnapshot | undefined)?.title, "greet passed");
  assert.match(JSON.stringify(updates), /Running greet/);
});

test("reports a failure along with the output", async () => {
  const { content, error } = await run("fail");
  assert.deepEqual([content, error], ["broken\n", "the script ended with status 3"]);
});

test("keeps the end of a long output", async () => {
  assert.match((await run("long")).content ?? "", /^\[earlier output is left out\]\n9\d{4}\n.*100000\n$/s);
});

test("lists the scripts when the name is wrong", async () => {
  assert.match((await run("gret")).error ?? "", /greet, fail, long/);
});
