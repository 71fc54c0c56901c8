import assert from "node:assert/strict";
import { test } from "node:test";
import { createTestHarness } from "kodelet/test-harness";
import extension from "./extension.js";

test("counts concurrent calls, lists the busiest tool first, and resets", async () => {
  const harness = await createTestHarness(extension);
  const observe = (name: string, output: object) =>
    harness.handleEvent({ event: "tool.result", observe: true, payload: { tool: { name, input: {}, output } } });
  await Promise.all([
    observe("file_read", { success: true }),
    observe("bash", { success: true }),
    observe("bash", { success: false }),
    observe("bash", { success: false, metadataType: "blocked" }),
  ]);
  assert.deepEqual(await harness.executeCommand({ name: "calls" }), {
    action: "respond",
    response: "bash: 3 called, 1 failed, 1 blocked\nfile_read: 1 called, 0 failed, 0 blocked",
  });
  assert.deepEqual(await harness.executeCommand({ name: "calls", input: { text: "reset" } }), {
    action: "respond",
    response: "No calls yet.",
  });
});
