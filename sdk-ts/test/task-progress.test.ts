import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { test } from "node:test";
import { formatTaskToolActivity, TaskProgress } from "kodelet/task-progress";

const titles = { runningTitle: "Running", completedTitle: "Done", failedTitle: "Failed", respondingDetail: "writing" };

function track(fails = false): { progress: TaskProgress; published: string[]; warnings: string[] } {
  const published: string[] = [];
  const warnings: string[] = [];
  const ctx = {
    update: async (content: string) => (fails ? Promise.reject(new Error("gone")) : void published.push(content)),
    log: { warn: (message: string) => void warnings.push(message) },
  };
  return {
    progress: new TaskProgress(ctx, { kind: "k", task: "the\ntask", cwd: "/project", ...titles }),
    published,
    warnings,
  };
}

test("changes are coalesced, and the last snapshot is returned but not published", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { progress, published } = track();
  await progress.start();
  for (const id of "ab") progress.startActivity(id, { label: id });
  t.mock.timers.tick(199);
  assert.equal(published.length, 1);
  t.mock.timers.tick(1);
  progress.markResponding();
  const { title, detail, counts, activities } = await progress.finish({ success: false, error: "broke" });
  t.mock.timers.tick(1000);
  assert.deepEqual(published, ["Running - the task", "Running - 2 actions running"]);
  assert.deepEqual([title, detail, counts.failed, activities[0]?.preview], ["Failed", "failed", 2, "broke"]);
});

test("a snapshot keeps to the host's limits", async () => {
  const { progress } = track();
  for (let index = 0; index < 20; index++) {
    progress.startActivity(`${index}`, { label: "🔧".repeat(200) });
    if (index < 10) progress.finishActivity(`${index}`, { success: index % 2 === 0, result: "out" });
  }
  const { activities, counts, omittedSucceeded, omittedFailed, omittedRunning } = progress.snapshot();
  assert.deepEqual(counts, { succeeded: 5, failed: 5, running: 10 });
  assert.deepEqual([activities.length, omittedSucceeded, omittedFailed, omittedRunning], [14, 2, 2, 2]);
  assert.equal(activities[0]?.label, `${"🔧".repeat(159)}…`);
  assert.deepEqual([activities[0]?.preview, activities[1]?.preview], [undefined, "out"]);
  await progress.finish({ success: true });
});

test("an attached session's calls become activities", async () => {
  const { progress, published } = track();
  const session = new EventEmitter();
  progress.attach(session);
  session.emit("tool.call", { data: { toolCallId: "c", toolName: "file_read", input: { file_path: "/project/a" } } });
  session.emit("tool.update", { data: { toolCallId: "c", result: "```\nlast line\n```\n" } });
  await progress.flush();
  assert.equal(progress.snapshot().activities[0]?.preview, "last line");
  session.emit("tool.result", { data: { toolCallId: "c", status: "completed" } });
  session.emit("assistant.message_delta", { data: { deltaContent: "So" } });
  await progress.flush();
  assert.deepEqual(published, ["Running - reading a", "Running - writing"]);
  assert.equal((await progress.finish({ success: true })).counts.succeeded, 1);
  assert.deepEqual(session.eventNames(), []);
});

test("a failure to publish is only logged", async () => {
  const { progress, warnings } = track(true);
  await progress.start();
  assert.equal(warnings.length, 1);
});

test("labels name the tool's object", () => {
  const label = (tool: string, input = {}): string => formatTaskToolActivity(tool, input, "/project")[0];
  assert.equal(label("file_edit", { file_path: "/elsewhere/a" }), "Edit /elsewhere/a");
  assert.equal(label("bash", { command: "ls", description: "" }), "Bash: ls");
  assert.equal(label("glob_tool", { pattern: "*.ts" }), 'Find files "*.ts" in .');
  assert.equal(label("get_weather"), "Get weather");
});
