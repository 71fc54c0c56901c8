// An application with an agent in it. Usage: npm install && npm start -- 'PROMPT' [CONVERSATION-ID]
import { createInterface } from "node:readline/promises";
import { Client, defineExtension, z } from "kodelet";

const stock = new Map([
  ["bolts", 120],
  ["nuts", 8],
]);

// It runs in this process, so it can use the application's own data.
const inventory = defineExtension((ext) => {
  ext.registerTool({
    name: "check_stock",
    description: "How many of an item are in stock.",
    effect: "read",
    inputSchema: z.object({ item: z.string() }),
    execute: ({ item }) => `${stock.get(item) ?? 0} in stock`,
  });
});

async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return (await terminal.question(`${question} [y/N] `, { signal }).finally(() => terminal.close())) === "y";
}

const [message = "How many nuts are in stock?", resume] = process.argv.slice(2);
const client = new Client();
try {
  const session = await client.createSession({
    resume,
    extensions: [inventory],
    onPermissionRequest: ({ toolName, input }, signal) => confirm(`Run ${toolName} ${JSON.stringify(input)}?`, signal),
  });
  session.on("assistant.message_delta", ({ data }) => process.stdout.write(data.deltaContent));
  session.on("tool.call", ({ data }) => console.error(`→ ${data.toolName} ${data.rawInput}`));
  await session.runAndWait({ message });
  console.error(`\nConversation ${session.id}`);
} finally {
  await client.close();
}
