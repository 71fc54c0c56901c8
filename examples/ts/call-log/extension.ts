// Counts each tool's calls and failures, and shows them with `/calls`. It stores no input or output.

import { defineExtension, type StorageContext } from "kodelet/core";
import * as z from "zod";

interface Tally {
  tool: string;
  calls: number;
  failed: number;
  blocked: number;
}

const FILE = "calls.json";

export default defineExtension((ext) => {
  ext.setMetadata({ name: "call-log", version: "0.1.0", lazy: true });

  // Handlers run concurrently, so each change waits for the one before it.
  let latest: Promise<unknown> = Promise.resolve();
  function change(storage: StorageContext, edit: (tallies: Tally[]) => Tally[]): Promise<void> {
    const done = latest.then(async () => storage.writeJson(FILE, edit((await storage.readJson(FILE)) ?? [])));
    latest = done.catch(() => {});
    return done;
  }

  // An observer is not waited for, so the disk never slows a call.
  ext.on("tool.result", { observe: true }, ({ tool: { name, output } }, { storage }) =>
    change(storage, (tallies) => {
      const tally = tallies.find(({ tool }) => tool === name) ?? { tool: name, calls: 0, failed: 0, blocked: 0 };
      tally.calls++;
      if (output.metadataType === "blocked") tally.blocked++;
      else if (!output.success) tally.failed++;
      return [...new Set([...tallies, tally])];
    }),
  );
  // A host without observers would take the handler above for a redactor, and stop live output.
  ext.on("tool.update", { observe: true }, () => {});

  ext.registerCommand({
    name: "calls",
    description: "Show how often each tool was called. `/calls reset` starts again.",
    inputSchema: z.object({ text: z.string().optional() }),
    async execute({ text }, { storage }) {
      if (text === "reset") await change(storage, () => []);
      await latest;
      const lines = ((await storage.readJson<Tally[]>(FILE)) ?? [])
        .sort((first, second) => second.calls - first.calls)
        .map(({ tool, calls, failed, blocked }) => `${tool}: ${calls} called, ${failed} failed, ${blocked} blocked`);
      return { action: "respond", response: lines.join("\n") || "No calls yet." };
    },
  });
});
