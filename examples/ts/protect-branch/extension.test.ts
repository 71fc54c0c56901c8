import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { createTestHarness } from "kodelet/test-harness";
import extension from "./extension.js";

const root = mkdtempSync(join(tmpdir(), "protect-branch-"));
after(() => rmSync(root, { recursive: true }));
for (const branch of ["main", "topic"]) execFileSync("git", ["init", "--quiet", "-b", branch, join(root, branch)]);

/** The question that `command` raises while `branch` is checked out. */
async function question(branch: string, command: string, config = {}): Promise<string | undefined> {
  const harness = await createTestHarness(extension);
  harness.initialize({ extension: { cwd: join(root, branch), config } });
  const payload = { tool: { name: "bash", input: { command } } };
  return (await harness.handleEvent({ event: "tool.call", payload })).ask?.reason;
}

test("asks before changing a protected branch", async () => {
  assert.equal(await question("main", "ls && git commit -m x"), "git commit would change the protected branch main");
  for (const command of [
    "git push origin main",
    "git push -f origin +HEAD:refs/heads/main",
    "git -C ../main merge x",
  ]) {
    assert.ok(await question("topic", command), command);
  }
});

test("lets other work through", async () => {
  assert.equal(await question("main", "git log"), undefined);
  assert.equal(await question("main", "git push origin topic"), undefined);
  assert.equal(await question("topic", "git commit -m x; git push"), undefined);
});

test("takes the branches from its settings, and refuses bad ones", async () => {
  assert.ok(await question("topic", "git commit", { branches: ["topic"] }));
  await assert.rejects(question("topic", "git commit", { branches: "topic" }), /branches/);
});
