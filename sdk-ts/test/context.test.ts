import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ConversationForkUnavailableError, HostRPCError } from "kodelet";
import { FakeClient, inTool } from "./support.js";

test("storage is private, temporary in tests, and never seen half written", () =>
  inTool(async ({ storage }) => {
    assert.ok(storage.dataDir.startsWith(join(tmpdir(), "kodelet-test-")));
    assert.equal(await storage.readJson("missing.json"), undefined);
    await assert.rejects(storage.writeText("../outside", ""), /outside/);
    await storage.writeJson("a/b.json", { n: 1 });
    assert.equal(await storage.readText("a/b.json"), '{\n  "n": 1\n}\n');

    const texts = [..."abcdefgh"].map((letter) => letter.repeat(500_000));
    const writes = texts.map((text) => storage.writeText("big", text));
    for (const write of writes) {
      await write;
      assert.ok(texts.includes((await storage.readText("big")) ?? ""));
    }
    assert.ok((await storage.readText("big")) === texts.at(-1));
    assert.deepEqual(readdirSync(storage.dataDir), ["a", "big"]);
  }));

test("relative paths stay in the workspace", () =>
  inTool(async ({ fs, path, cwd, storage }) => {
    await fs.writeText("..a/b", "text");
    assert.equal(await fs.readText(join(cwd, "..a/b")), "text");
    assert.deepEqual(await fs.list("."), [{ name: "..a", path: join(cwd, "..a"), type: "dir" }]);
    assert.deepEqual([await fs.exists("no"), await fs.exists(storage.dataDir)], [false, true]);
    await assert.rejects(fs.readText("../x"), /outside/);
    assert.throws(() => path.resolveWorkspacePath(`${cwd}-sibling`), /outside/);
    assert.deepEqual([cwd, "../x"].map(path.relativeToWorkspace), [".", "../x"]);
  }));

test("exec never rejects, and spawn does", () =>
  inTool(async ({ process: { exec, spawn }, cwd }) => {
    assert.deepEqual(await exec("sh", ["-c", "cat; pwd; echo e >&2; exit 3"]), {
      stdout: `${cwd}\n`,
      stderr: "e\n",
      exitCode: 3,
    });
    const failures = [
      exec("no-such-program"),
      exec("sleep", ["30"], { timeoutMs: 20 }),
      exec("yes"),
      exec("true", [], { cwd: ".." }),
    ];
    for (const failure of failures) assert.equal((await failure).exitCode, 1);
    await spawn("true", [], { detach: true });
    await assert.rejects(spawn("false"), /status 1/);
    await assert.rejects(spawn("no-such-program", [], { detach: true }), /ENOENT/);
  }));

test("cancelling a call stops its program", async () => {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 100);
  const { exitCode } = await inTool((ctx) => ctx.process.exec("sleep", ["30"]), { signal: controller.signal });
  assert.equal(exitCode, 1);
});

test("a log entry is one line of JSON, whatever its fields", async (t) => {
  const write = t.mock.method(process.stderr, "write", () => true);
  await inTool(({ log }) => log.warn("a\nb", { level: "debug", size: 1n, cause: new Error("why") }));
  const entry = { level: "warn", extension: "test-extension", message: "a\nb", size: "1", cause: "Error: why" };
  assert.deepEqual(write.mock.calls[0]?.arguments, [`${JSON.stringify(entry)}\n`]);
});

test("once its handler has ended, a context is aborted and opens no dialog", async () => {
  const client = new FakeClient();
  const ctx = await inTool((ctx) => ctx, { client, capabilities: { toolUpdates: true }, context: { model: "m" } });
  assert.deepEqual([ctx.signal.aborted, ctx.model], [true, "m"]);
  await assert.rejects(ctx.update("late"), /ended/);
  await assert.rejects(ctx.ui.confirm({ title: "late" }), /ended/);
  assert.deepEqual(client.sent, []);
});

test("a fork needs support, and says when there is nothing to fork", async () => {
  const fork = (reply: unknown, asChild?: boolean) =>
    inTool((ctx) => ctx.forkConversation({ asChild }), {
      client: new FakeClient({ "kodelet.conversation.fork": reply }),
      capabilities: { conversations: { fork: true } },
    });
  assert.equal(await fork({ conversationId: "c" }), "c");
  await assert.rejects(fork({}, true), /child/);
  await assert.rejects(fork(new HostRPCError({ code: -32004, message: "unsaved" })), ConversationForkUnavailableError);
  await assert.rejects(
    inTool((ctx) => ctx.forkConversation()),
    ConversationForkUnavailableError,
  );
});

test("a background lease is released once, even after its handler", async () => {
  const client = new FakeClient({ "kodelet.runtime.background.acquire": { leaseId: "l" } });
  const acquire = () =>
    inTool((ctx) => ctx.acquireBackgroundTask(), { client, capabilities: { runtime: { backgroundTasks: true } } });
  const lease = await acquire();
  await Promise.all([lease.close(), lease.close()]);
  assert.deepEqual(client.sent.slice(1), [["kodelet.runtime.background.release", { leaseId: "l" }]]);
  client.replies["kodelet.runtime.background.acquire"] = new HostRPCError({ code: -32601, message: "unknown" });
  assert.equal((await acquire()).id, undefined);
});

test("a browser is lent only by a host that has one", async () => {
  const lease = { leaseId: "l", sessionId: "s", cdpUrl: "url", pageTargetId: "p" };
  const client = new FakeClient({ "kodelet.browser.acquire": lease });
  await inTool(async ({ browser }) => (await browser.acquire()).release(), {
    client,
    capabilities: { browser: { version: 1 } },
  });
  assert.deepEqual(client.sent.at(-1), ["kodelet.browser.release", { leaseId: "l" }]);
  await assert.rejects(
    inTool(({ browser }) => browser.acquire(), { client }),
    /no browser/,
  );
});
