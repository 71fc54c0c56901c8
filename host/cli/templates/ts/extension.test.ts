import assert from "node:assert/strict";
import { test } from "node:test";
import { createTestHarness } from "kodelet/test-harness";
import extension from "./extension.js";

test("counts words", async () => {
  const harness = await createTestHarness(extension);
  const result = await harness.executeTool({ name: "__TOOL__", input: { text: "small tools, useful workflows" } });
  assert.equal(result.content, "4 words");
});

test("blocks a force push, and only that", async () => {
  const harness = await createTestHarness(extension);
  const guard = (command: string) =>
    harness.handleEvent({ event: "tool.call", payload: { tool: { name: "bash", input: { command } } } });
  assert.ok((await guard("git push --force")).block);
  assert.deepEqual(await guard("git push --force-with-lease"), {});
});
