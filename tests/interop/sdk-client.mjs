// Our own `Client`, against the model that `tests/e2e/bridges/acp.rs` scripts.
import assert from "node:assert/strict";
import { AgentRunError, Client, z } from "../../sdk-ts/dist/index.js";

const client = new Client({ command: process.argv[2] });
const told = [];
let session;
const extension = (ext) => {
  ext.registerTool({
    name: "pick",
    description: "Picks.",
    inputSchema: z.object({}),
    async execute(_, ctx) {
      await ctx.update("picking");
      assert.deepEqual(await session.steer("also this"), { outcome: "injected" });
      return `${await ctx.ui.select({ title: "Which?", options: ["a", "b"] })} ${await ctx.ui.confirm({ title: "?" })}`;
    },
  });
  ext.on("session.end", () => void told.push("ended"));
};
session = await client.createSession({
  extensions: [extension],
  ui: { select: ({ options }) => options[1] },
  onPermissionRequest: ({ toolName, diffs }) => told.push([toolName, diffs[0]?.newText]) === 1,
});
let streamed = "";
session.on("assistant.message_delta", ({ data }) => {
  streamed += data.deltaContent;
});
const first = await session.runAndWait({ message: "first" });
assert.deepEqual([first.content, streamed, first.stopReason], ["Done.", "Done.", "end_turn"]);
const results = first.events.filter(({ type }) => type === "tool.update" || type === "tool.result");
assert.deepEqual(
  results.slice(0, 2).map(({ data }) => data.result),
  ["picking", "b false"],
);
assert.deepEqual(
  results.slice(2).map(({ data }) => data.status),
  ["completed", "failed"],
);
await assert.rejects(session.steer("late"), /no run is active/);
await session.close();
assert.deepEqual(told, [["file_write", "new\n"], ["bash", undefined], "ended"]);
await assert.rejects(session.runAndWait({ message: "closed" }), /closed/);

const stop = new AbortController();
const resumed = await client.createSession({
  resume: session.id,
  onPermissionRequest: () => new Promise(() => resumed.steer("kept").then(() => stop.abort())),
});
assert.equal((await resumed.runAndWait({ message: "second", signal: stop.signal })).stopReason, "cancelled");

await assert.rejects(client.createSession({ noTools: true }), /go in `options`/);
const broken = () => assert.fail("cannot load");
await assert.rejects(client.createSession({ extensions: [broken] }), /session:inline-1.*cannot load/s);
await assert.rejects(client.createSession({ extensions: [extension, extension] }), /already has a tool/);
await assert.rejects(
  client.createSession({ extensions: [extension], options: { noExtensions: true } }),
  /switches extensions off/,
);
await assert.rejects(client.createSession({ options: { codeMode: "on" } }), /code mode is not supported/);
await assert.rejects(client.createSession({ options: { alowedTools: [] } }), /not an execution option/);
await assert.rejects(new Client({ command: "/absent" }).createSession(), AgentRunError);
await client.close();
