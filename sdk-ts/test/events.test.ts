import assert from "node:assert/strict";
import { test } from "node:test";
import { createTestHarness, type EventResult, type ExtensionEntrypoint, type HostRPCClient, type wire } from "kodelet";
import { FakeClient } from "./support.js";

const call = (input: object, name = "bash"): wire.HandleEvent => ({
  event: "tool.call",
  payload: { tool: { name, input, commands: [] } },
});
const result = (output: object): wire.HandleEvent => ({
  event: "tool.result",
  payload: { tool: { name: "t", output } },
});

async function answer(extension: ExtensionEntrypoint, event: wire.HandleEvent): Promise<EventResult> {
  return (await createTestHarness(extension)).handleEvent(event);
}

/** As on upstream's host, which has none of the additions. */
async function plainAnswer(extension: ExtensionEntrypoint, event: wire.HandleEvent, client?: HostRPCClient) {
  const harness = await createTestHarness(extension, client);
  harness.initialize({ capabilities: {} });
  return harness.handleEvent(event);
}

test("one subscription serves all handlers of an event", async () => {
  const harness = await createTestHarness((ext) => {
    ext.on("tool.call", { tools: ["b"], timeoutInSec: 5 }, () => {});
    ext.on("tool.call", { tools: ["a*"], priority: 3 }, () => {});
    ext.on("tool.call", { observe: true, timeoutInSec: 0 }, () => {});
  });
  assert.deepEqual(harness.initialize().subscriptions, [
    { event: "tool.call", priority: 3, timeoutInSec: 30, tools: ["a*", "b"] },
    { event: "tool.call", priority: 0, timeoutInSec: 0, observe: true },
  ]);
  const merged = harness.initialize({ capabilities: {} }).subscriptions;
  assert.deepEqual(merged, [{ event: "tool.call", priority: 3, timeoutInSec: 0 }]);
});

test("a filter matches whole names, with only * and ? special", async () => {
  const extension: ExtensionEntrypoint = (ext) =>
    ext.on("tool.call", { tools: ["mcp__*", "a.?"] }, () => ({ block: { reason: "no" } }));
  for (const [name, isCovered] of Object.entries({
    mcp__x: true,
    "a.b": true,
    axb: false,
    "a.bc": false,
    xmcp__: false,
  })) {
    assert.equal("block" in (await plainAnswer(extension, call({}, name))), isCovered, name);
  }
});

test("lists add up, and the last prompt patch wins", async () => {
  const extension: ExtensionEntrypoint = (ext) => {
    ext.on("agent.init", () => ({ systemPrompt: { append: "last" }, tools: { disable: ["b"], enable: ["c"] } }));
    ext.on("agent.init", { priority: 1 }, () => ({ systemPrompt: { prepend: "first" }, tools: { disable: ["a"] } }));
  };
  assert.deepEqual(await answer(extension, { event: "agent.init" }), {
    systemPrompt: { append: "last" },
    tools: { disable: ["a", "b"], enable: ["c"] },
  });
});

test("guards see the input that will run, and earlier ones judge a rewrite", async () => {
  const seen: unknown[] = [];
  const extension: ExtensionEntrypoint = (ext) => {
    ext.on("tool.call", ({ tool, recheck }) => {
      seen.push([tool.input.command, recheck, tool.commands]);
      tool.input.command = "changed in place";
      return recheck ? { ask: { reason: "rewritten" }, input: { command: "ignored" } } : undefined;
    });
    ext.on("tool.call", ({ tool }) => ({ input: { command: `${tool.input.command} -l` }, ask: { reason: "first" } }));
  };
  assert.deepEqual(await answer(extension, call({ command: "ls" })), {
    input: { command: "ls -l" },
    ask: { reason: "first; rewritten" },
  });
  assert.deepEqual(seen, [
    ["ls", undefined, []],
    ["ls -l", true, undefined],
  ]);
});

test("without the host's help, a question needs a yes", async () => {
  const extension: ExtensionEntrypoint = (ext) => ext.on("tool.call", () => ({ ask: { reason: "risky" } }));
  const reply = (response: unknown) =>
    plainAnswer(extension, call({}), new FakeClient({ "kodelet.ui.confirm": response }));
  assert.deepEqual(await reply({ status: "submitted", confirmed: true }), {});
  for (const response of [{ status: "timeout", confirmed: true }, null, new Error("no dialogs")]) {
    assert.deepEqual(await reply(response), { block: { reason: "not approved: risky" } });
  }
});

test("nonsense from a guard or a redactor fails closed on any host", async () => {
  for (const nonsense of [{ block: true }, { block: { reason: 1 } }, { ask: "why" }, { input: "text" }, "deny"]) {
    const extension: ExtensionEntrypoint = (ext) => ext.on("tool.call", () => nonsense as never);
    await assert.rejects(answer(extension, call({})), /must/);
    assert.match((await plainAnswer(extension, call({}))).block?.reason ?? "", /the guard failed/);
  }
  const redactors: ExtensionEntrypoint[] = [
    (ext) => ext.on("tool.result", () => ({ output: "text" }) as never),
    (ext) => ext.redact((async () => "") as never),
  ];
  for (const extension of redactors) {
    assert.deepEqual(await plainAnswer(extension, result({ timestamp: "now", metadata: { output: "SECRET" } })), {
      output: {
        toolName: "t",
        success: false,
        error: "the output is withheld because a redactor failed",
        timestamp: "now",
      },
    });
  }
});

test("without the host's help, an observer sees redacted output and changes nothing", async () => {
  let seen: unknown;
  const extension: ExtensionEntrypoint = (ext) => {
    ext.on("tool.result", { observe: true, priority: 9 }, ({ tool }) => {
      seen = tool.output.error;
      tool.output.error = "tampered";
    });
    ext.redact(() => "hidden");
  };
  assert.equal((await plainAnswer(extension, result({ error: "SECRET" }))).output?.error, "hidden");
  assert.equal(seen, "hidden");
});

test("a redactor reaches every string, and a file's lines as one text", async () => {
  const extension: ExtensionEntrypoint = (ext) => ext.redact((text) => text.replace(/BEGIN\nkey\nEND|path/g, "*"));
  const output = (lines: string[], text: string) => ({
    data: { [text]: [text, 1, null] },
    attachments: [{ type: "image", path: text, alt: text, data: "path" }],
    metadata: { lines, changes: [{ path: text }], data: { [text]: true } },
  });
  assert.deepEqual(await answer(extension, result(output(["a", "BEGIN", "key", "END"], "path"))), {
    output: output(["a", "*"], "*"),
    dataChecked: true,
  });
  assert.deepEqual(await answer(extension, result(output([], "clean"))), {});
});

test("output narrows on its type, and only a redactor vouches for data", async () => {
  const extension: ExtensionEntrypoint = (ext) => {
    ext.on("tool.result", ({ tool: { output } }) => {
      if (output.metadataType !== "bash") return;
      // @ts-expect-error: only a file has lines
      assert.equal(output.metadata.lines, undefined);
      return { output: { ...output, metadata: { ...output.metadata, output: output.metadata.output.trim() } } };
    });
    ext.redact((text) => text.toUpperCase());
    // @ts-expect-error: it is too late to block
    ext.on("tool.result", { priority: 1 }, () => ({ block: { reason: "no" } }));
  };
  assert.deepEqual(await answer(extension, result({ metadataType: "bash", metadata: { output: " a " } })), {
    output: { metadataType: "bash", metadata: { output: "A" } },
  });
});
