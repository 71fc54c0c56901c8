import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { wire } from "kodelet";
import { bundle, type Channel, frame, Host, run, SDK, scratch } from "./support.js";

const unruly = bundle("test/fixtures/unruly.ts");
const bin = join(SDK, "dist/bin/kodelet-extension-node.js");
const MIB = 1024 * 1024;

async function start(t: TestContext, channel: Channel = "pipes", capabilities?: wire.Capabilities): Promise<Host> {
  const host = new Host(["node", unruly], channel);
  t.after(() => host.child.kill());
  await host.initialize(capabilities);
  return host;
}

for (const channel of ["pipes", "sockets"] as const) {
  describe(`over ${channel}`, () => {
    test("printing and child processes go to stderr", async (t) => {
      const host = await start(t, channel);
      assert.equal((await host.callTool("print")).result?.content, "clean");
      host.request("extension.event.handle", { id: "the-event", event: "session.end" });
      await host.next();
      assert.equal(await host.end(), 0);
      for (const source of "console stdout early-stdout spawnSync execSync execFileSync spawn ctx".split(" ")) {
        assert.ok(host.stderr.includes(`from-${source}`), source);
      }
      assert.deepEqual(host.stderr.match(/ended by .*/g), ["ended by the-event"]);
    });

    test("large messages pass, and one over the limit fails only its call", async (t) => {
      const host = await start(t, channel);
      for (const text of ["x".repeat(60 * MIB), "é🔧".repeat(MIB)]) {
        assert.ok((await host.callTool("echo", { text })).result?.content === text);
      }
      assert.match((await host.callTool("repeat", { count: 64 * MIB })).error?.message ?? "", /64 MiB/);
      assert.equal((await host.callTool("echo", { text: "alive" })).result?.content, "alive");
    });

    test("answers stay whole and in order while the host is not reading", async (t) => {
      const host = await start(t, channel);
      host.child.stdout.pause();
      const counts = Array.from({ length: 600 }, (_, index) => (index % 20 === 0 ? MIB : index));
      for (const count of counts) host.startTool("repeat", { count });
      await sleep(200);
      host.child.stdout.resume();
      for (const count of counts) assert.equal(String((await host.next()).result?.content).length, count);
      assert.equal((await host.callTool("echo", { text: "alive" })).result?.content, "alive");
    });

    test("the end of input ends the process, even if a session.end handler hangs", async (t) => {
      const host = await start(t, channel);
      assert.equal(await host.end(), 0);
      assert.match(host.stderr, /ended by host-disconnected/);
    });
  });
}

if (process.platform === "linux") {
  test("with pipes on Linux, descriptor 1 itself is safe", async (t) => {
    const host = await start(t);
    assert.equal((await host.callTool("descriptor")).result?.content, "15");
  });
}

test("frames may be split anywhere, and their headers loosely written", async (t) => {
  const host = await start(t);
  const body = JSON.stringify({
    id: "a",
    method: "extension.tool.execute",
    params: { name: "echo", input: { text: "é🔧" } },
  });
  for (const byte of Buffer.from(`\nOther: 1\ncontent-LENGTH:${Buffer.byteLength(body)}\n\n${body}`)) {
    host.child.stdin.write(Buffer.of(byte));
    await sleep(1);
  }
  const { id, result } = await host.next();
  assert.deepEqual([id, result], ["a", { content: "é🔧" }]);
});

test("a header that cannot be followed ends the process with a reason", async (t) => {
  const headers = ["Content-Length: 99999999999\r\n\r\n", "Content-Length: -1\r\n\r\n", "x".repeat(10_000)];
  const refuse = async (header: string): Promise<void> => {
    const host = await start(t, "sockets");
    host.child.stdin.write(header);
    assert.equal(await host.exited, 1);
    assert.match(host.stderr, /cannot read the host's messages/);
  };
  await Promise.all(headers.map(refuse));
});

test("bad messages and careless handlers cost only themselves", async (t) => {
  const host = await start(t);
  for (const [body, code] of [
    ["{nope", -32700],
    ["", -32700],
    ["null", -32600],
    ["[]", -32600],
  ] as const) {
    host.send(body);
    assert.equal((await host.next()).error?.code, code);
  }
  host.send({ id: 999, result: {} });
  host.send({ method: "$/cancelRequest", params: null });
  assert.match((await host.callTool("circular")).error?.message ?? "", /circular/);
  assert.match((await host.callTool("echo", { text: { content: 1 } })).error?.message ?? "", /must return a string/);
  await host.callTool("forget");
  assert.equal((await host.callTool("echo", { text: "alive" })).result?.content, "alive");
});

test("updates that nobody awaits are bounded, end with the newest, and crash nothing", async (t) => {
  const host = await start(t);
  const parentId = host.startTool("flood");
  const updates = [];
  for (let message = await host.next(); message.method; message = await host.next()) updates.push(message);
  const steps = updates.map(({ params }) => Number(params?.content));
  assert.deepEqual(steps, [...Array.from({ length: 16 }, (_, index) => index + 1), 10_000]);
  assert.ok(updates.every((update) => update.parentId === parentId));
  for (const { id } of updates) host.send({ id, error: { code: -32602, message: "the call has ended" } });
  await sleep(50);
  assert.equal((await host.callTool("echo", { text: "alive" })).result?.content, "alive");
  assert.equal(host.stderr, "");
});

test("a cancelled call is never answered", async (t) => {
  const host = await start(t);
  const id = host.startTool("ask");
  const dialog = await host.next();
  host.send({ method: "$/cancelRequest", params: { id } });
  host.send({ id: dialog.id, result: { status: "submitted", value: "late" } });
  assert.equal((await host.callTool("echo", { text: "next" })).result?.content, "next");
});

test("widgets and surfaces outlive their call, and then name no parent", async (t) => {
  const host = await start(t, "pipes", {});
  host.send({ method: "kodelet.ui.capabilities", params: { widgets: true, surfaces: true } });
  const id = host.startTool("widget");
  const [during, result, later] = [await host.next(), await host.next(), await host.next()];
  assert.deepEqual([during.parentId, result.id, later.parentId], [id, id, undefined]);
  assert.deepEqual(later.params?.frame, { sequence: 2, lines: ["after"] });

  host.send({ id: (await host.callTool("surface")).id, result: { accepted: true } });
  await host.next();
  host.send({ method: "extension.ui.surface.input", params: { id: "s", sequence: 1, kind: "key", key: "a" } });
  const update = await host.next();
  assert.deepEqual([update.id, update.params?.frame], [undefined, { sequence: 2, lines: ["a"] }]);
});

test("long numbers survive a redactor and a rewrite", async (t) => {
  const host = await start(t);
  const answer = async (event: string, tool: string): Promise<string> => {
    host.send(`{"id":9,"method":"extension.event.handle","params":{"event":"${event}","payload":{"tool":${tool}}}}`);
    return (await host.next()).text;
  };
  const data = '{"ids":[9007199254740993,9007199254740992],"SECRET":-12345678901234567891,"a\\"":"9007199254740993"}';
  const redacted = data.replace("SECRET", "[hidden]");
  const reply = await answer("tool.result", `{"name":"t","output":{"data":${data},"metadata":{"data":${data}}}}`);
  assert.ok(reply.includes(`{"data":${redacted},"metadata":{"data":${redacted}}}`), reply);
  assert.ok((await answer("tool.call", `{"name":"t","input":${data}}`)).includes(`${data.slice(0, -1)},"added":true}`));
});

test("run by hand, it says what it is", async () => {
  const text = await run(SDK, "sh", "-c", 'node "$0" </dev/null 2>&1', unruly);
  assert.match(text, /is a kodelet extension.*tool +echo: echo.*event +tool\.call/s);
});

test("requests may come from a file, or from a pipe that has already closed", async () => {
  const folder = scratch();
  writeFileSync(
    join(folder, "in"),
    frame({ id: 1, method: "extension.initialize", params: { extension: { id: "x" } } }),
  );
  for (const script of ['"$0" <in >out; cat out', 'cat in | "$0" | cat']) {
    assert.match(
      await run(folder, "sh", "-c", script, join(SDK, "build/bench/kodelet-extension-echo.cjs")),
      /"lazy":true/,
    );
  }
});

test("kodelet-extension-node serves a module, and refuses anything else", async () => {
  const folder = scratch();
  writeFileSync(
    join(folder, "good.mjs"),
    'console.log("\\n"); export default (ext) => ext.setMetadata({ name: "good" });',
  );
  writeFileSync(join(folder, "bad.mjs"), "export default 1;");
  const host = new Host([bin, join(folder, "good.mjs")]);
  assert.equal((await host.initialize()).result?.name, "good");
  assert.equal(await host.end(), 0);
  for (const args of [[], ["bad.mjs"]]) assert.equal(spawnSync(bin, args, { cwd: folder }).status, 2);
});
