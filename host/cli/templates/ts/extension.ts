import { defineExtension } from "kodelet/core";
// Imported this way, the bundle holds only the parts of Zod that you use, and starts sooner.
import * as z from "zod";

export default defineExtension((ext) => {
  // `lazy` lets the host start this process on first use. Remove it if what you register comes to
  // depend on anything but your own files and settings.
  ext.setMetadata({ name: "__NAME__", version: "0.1.0", lazy: true });

  ext.registerTool({
    name: "__TOOL__",
    description: "Count the words in a text.",
    effect: "read",
    inputSchema: z.object({ text: z.string().describe("The text whose words to count.") }),
    execute({ text }) {
      const count = text.match(/\S+/g)?.length ?? 0;
      return { content: `${count} words`, structuredContent: { count } };
    },
  });

  // A guard sees each call before it runs, and may block it, ask the user or rewrite its input.
  ext.on("tool.call", { tools: ["bash"] }, ({ tool }) => {
    if (/\bgit\b.*\bpush\b.*\s(--force|-f)(\s|$)/.test(String(tool.input.command))) {
      return { block: { reason: "a force push can erase other people's work: use --force-with-lease" } };
    }
  });
});
