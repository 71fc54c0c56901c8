// The benchmark's application: one prompt, with the tool of echo.ts inline unless it is installed.
import { Client, defineExtension, z } from "kodelet";

const [command, where] = process.argv.slice(2);
const echo = defineExtension((ext) => {
  ext.registerTool({
    name: "echo",
    description: "Returns its text.",
    inputSchema: z.object({ text: z.string() }),
    execute: ({ text }) => text,
  });
});
const session = await new Client({ command }).createSession({
  extensions: where === "inline" ? [echo] : [],
  maxTurns: 0,
});
console.log((await session.runAndWait({ message: "go" })).content);
await session.close();
