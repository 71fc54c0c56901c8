import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { UIContext } from "kodelet";
import { FakeClient, inTool } from "./support.js";

const capabilities = { ui: { widgets: true, surfaces: true, transcript: true } };
const uiOf = (client: FakeClient): Promise<UIContext> =>
  inTool(({ ui }) => ui, { client, capabilities, context: { uiScopeId: "scope" } });
const address = { id: "s", scopeId: "scope" };

test("with no host, dialogs give nothing and surfaces throw", () =>
  inTool(
    async ({ ui }) => {
      assert.deepEqual([await ui.input({ title: "t" }), await ui.confirm({ title: "t" })], [undefined, false]);
      await ui.setWidget("w", []);
      await assert.rejects(ui.openSurface({ id: "s" }), /does not support/);
    },
    { capabilities },
  ));

test("only a submitted value is an answer", async () => {
  const client = new FakeClient({
    "kodelet.ui.input": { status: "dismissed", value: "draft" },
    "kodelet.ui.select": { status: "submitted", value: "a" },
  });
  const answers = await inTool(
    ({ ui }) => Promise.all([ui.input({ title: "t" }), ui.select({ title: "t", options: ["a"] }), ui.notify("hello")]),
    { client },
  );
  assert.deepEqual(answers, [undefined, "a", undefined]);
  assert.deepEqual(client.sent.at(-1), ["kodelet.ui.notify", { message: "hello" }]);
});

test("widgets and the transcript follow the host's capabilities", async () => {
  const client = new FakeClient();
  const ui = await uiOf(client);
  await ui.setWidget("s", ["a"], { placement: "belowComposer" });
  await ui.setWidget("s", undefined);
  await ui.appendTranscript("note");
  await assert.rejects(ui.setWidget(" padded", []), /whitespace/);
  client.tell("kodelet.ui.capabilities", {});
  await ui.setWidget("s", ["unsent"]);
  await ui.appendTranscript("unsent");
  assert.deepEqual(client.sent, [
    ["kodelet.ui.widget.set", { ...address, placement: "belowComposer", frame: { sequence: 1, lines: ["a"] } }],
    ["kodelet.ui.widget.remove", { ...address, sequence: 2 }],
    ["kodelet.ui.transcript.append", { message: "note", scopeId: "scope" }],
  ]);
});

test("a surface replays early events, and drops stale and foreign ones", async () => {
  const client = new FakeClient();
  const opening = (await uiOf(client)).openSurface({ id: "s" });
  client.tell("extension.ui.surface.resize", { ...address, sequence: 1, width: 8, height: 2 });
  client.tell("extension.ui.surface.input", { ...address, sequence: 2, kind: "focus" });
  const surface = await opening;
  const seen: unknown[] = [];
  surface.onResize(({ width }) => seen.push(width));
  const unsubscribe = surface.onInput(({ kind, key }) => seen.push(key ?? kind));
  const press = (key: string, sequence: number, scopeId = "scope"): void =>
    client.tell("extension.ui.surface.input", { id: "s", scopeId, sequence, kind: "key", key });
  press("stale", 2);
  press("foreign", 3, "other");
  press("a", 3);
  unsubscribe();
  press("unheard", 4);
  assert.deepEqual([seen, surface.size], [[8, "focus", "a"], { width: 8, height: 2 }]);
});

test("a surface sends only the newest waiting frame", async () => {
  const client = new FakeClient();
  const surface = await (await uiOf(client)).openSurface({ id: "s", initialLines: ["0"], width: "50%" });
  for (const line of "123") surface.update([line]);
  await nextTurn();
  assert.deepEqual(
    client.sent.map(([, params]) => params),
    [
      { ...address, options: { width: "50%" }, frame: { sequence: 1, lines: ["0"] } },
      { ...address, frame: { sequence: 2, lines: ["1"] } },
      { ...address, frame: { sequence: 3, lines: ["3"] } },
    ],
  );
});

test("a surface's id is taken until the host agrees that it is closed", async () => {
  const client = new FakeClient({ "kodelet.ui.surface.close": { accepted: false, reason: "busy" } });
  const ui = await uiOf(client);
  const first = await ui.openSurface({ id: "s" });
  await assert.rejects(first.close(), /busy/);
  await assert.rejects(ui.openSurface({ id: "s" }), /already open/);
  client.replies["kodelet.ui.surface.close"] = { accepted: true };
  await first.close();

  const second = await ui.openSurface({ id: "s" });
  let closes = 0;
  second.onClose(() => closes++);
  client.tell("extension.ui.surface.closed", { ...address, openSequence: 1 });
  assert.equal(closes, 0);
  client.tell("extension.ui.surface.closed", { ...address, openSequence: 4 });
  second.onClose(() => closes++);
  assert.equal(closes, 2);

  client.replies["kodelet.ui.surface.open"] = { accepted: false };
  for (const attempt of ["first", "again"]) await assert.rejects(ui.openSurface({ id: "s" }), /refused/, attempt);
});
