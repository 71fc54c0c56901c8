#!/usr/bin/env node
// The extension that protocol-spec/conformance/README.md describes.

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { runExtension, TaskProgress, type ToolContext, type ToolExecutionResult, z } from "kodelet";

let cancelled = 0;
let observed = 0;

const toolsWithoutInput: Record<string, (ctx: ToolContext) => Promise<string | ToolExecutionResult>> = {
  async progress(ctx) {
    await ctx.update("1");
    await ctx.update("2", { n: 2 });
    return { content: "done", structuredContent: { ok: true } };
  },
  async throw() {
    throw new Error("boom");
  },
  async print() {
    console.log("a line\n");
    spawnSync("echo", ["a child's line"], { stdio: "inherit" });
    return "clean";
  },
  async wait(ctx) {
    await once(ctx.signal, "abort");
    cancelled++;
    return "cancelled";
  },
  counts: async () => `cancelled ${cancelled} observed ${observed}`,
  name: async (ctx) => (await ctx.ui.input({ title: "Name?" })) ?? "nobody",
  async remember(ctx) {
    const count = ((await ctx.storage.readJson<number>("count.json")) ?? 0) + 1;
    await ctx.storage.writeJson("count.json", count);
    return String(count);
  },
  config: async (ctx) => String(ctx.config.greeting),
  fork: (ctx) => ctx.forkConversation({ name: "copy" }),
  async lease(ctx) {
    await (await ctx.acquireBackgroundTask()).close();
    return "released";
  },
  async widget(ctx) {
    await ctx.ui.setWidget("w", ["hello"]);
    await ctx.ui.setWidget("w", undefined);
    return "shown";
  },
  async task(ctx) {
    const titles = { runningTitle: "Running", completedTitle: "Done", failedTitle: "Failed" };
    const progress = new TaskProgress(ctx, { kind: "test", task: "t", cwd: ctx.cwd, respondingDetail: "", ...titles });
    await progress.start();
    progress.startActivity("a", { label: "Step" });
    progress.finishActivity("a", { success: true });
    return { content: "done", data: { taskRun: await progress.finish({ success: true }) } };
  },
};

await runExtension((ext) => {
  ext.setMetadata({ name: "conformance", lazy: true });
  ext.registerTool({
    name: "echo",
    description: "Returns its text.",
    effect: "read",
    inputSchema: z.object({ text: z.string() }),
    execute: ({ text }) => text,
  });
  for (const [name, run] of Object.entries(toolsWithoutInput)) {
    ext.registerTool({ name, description: name, inputSchema: z.object({}), execute: (_, ctx) => run(ctx) });
  }

  ext.registerCommand({
    name: "hello",
    description: "Greets.",
    aliases: ["hi"],
    inputSchema: z.object({ name: z.string() }),
    execute: ({ name }) => ({ action: "respond", response: `hello ${name}` }),
  });
  ext.registerCommand({
    name: "plan",
    description: "Plans.",
    kind: "recipe",
    execute: () => ({ action: "runAgent", prompt: "Make a plan." }),
  });
  ext.registerShortcut("ctrl+g", { handler: () => ({ action: "submit", message: "/plan" }) });

  ext.on("tool.call", { tools: ["guarded*"] }, ({ tool }) => {
    if (tool.input.mode === "rewrite") return { input: { mode: "rewritten" } };
    if (tool.input.mode === "sneak") return { input: { mode: "block" } };
  });
  ext.on("tool.call", { priority: 10, tools: ["guarded*"] }, ({ tool }) => {
    if (tool.input.mode === "block") return { block: { reason: "no" } };
    if (tool.input.mode === "ask") return { ask: { reason: "risky" } };
    if (tool.input.mode === "throw") throw new Error("boom");
  });
  ext.on("tool.call", { observe: true, tools: ["watched"] }, () => {
    observed++;
    throw new Error("an observer's failure");
  });
  ext.redact((text) => {
    if (text.includes("CHOKE")) throw new Error("choked");
    return text.replaceAll("SECRET", "[hidden]");
  });
  ext.on("user.message", ({ message }) => (message === "ping" ? { message: "pong" } : undefined));
  ext.on("agent.end", () => ({ followUpMessages: ["again"] }));
  ext.on("session.end", (_, ctx) => ctx.storage.writeText("ended", ""));
});
