// Takes the steps in argv[3] with the official TypeScript client, and prints a line for each.
import { writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, plan] = [process.argv[2], JSON.parse(process.argv[3])];
const heard = [];
const client = new Client({ name: "test", version: "1" }, { capabilities: plan.answers ? { elicitation: {} } : {} });
if (plan.answers) {
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    heard.push(params.message);
    return plan.answers.shift();
  });
}
await client.connect(new StdioClientTransport({ command, args: ["mcp", ...(plan.flags ?? [])] }));

const steps = {
  tools: () => client.listTools(),
  prompts: () => client.listPrompts(),
  prompt: (name, given) => client.getPrompt({ name, arguments: given }),
  call: (name, given) =>
    client.callTool({ name, arguments: given }, undefined, { onprogress: ({ message }) => heard.push(message) }),
  async cancel(name) {
    const stop = new AbortController();
    await client.callTool({ name }, undefined, { signal: stop.signal, onprogress: () => stop.abort() }).catch(() => {});
    return client.listTools();
  },
  async change(path, text) {
    await new Promise((resolve) => {
      client.setNotificationHandler(ToolListChangedNotificationSchema, resolve);
      writeFileSync(path, text);
    });
    return client.listTools();
  },
};
for (const [kind, ...rest] of plan.steps) {
  console.log(JSON.stringify({ ...(await steps[kind](...rest)), heard: heard.splice(0) }));
}
await client.close();
