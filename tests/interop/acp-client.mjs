// The official ACP client takes the steps in argv[3], and prints what it heard with each answer.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const plan = JSON.parse(process.argv[3]);
const child = spawn(process.argv[2], ["acp"], { cwd: "/", stdio: ["pipe", "pipe", "inherit"] });
const heard = [];
let sessionId;
let agent;
const app = client({ name: "test" })
  .onNotification("session/update", ({ params }) => void heard.push(params.update))
  .onRequest("session/request_permission", async ({ params }) => {
    heard.push(params);
    const optionId = plan.answers.shift();
    if (optionId !== "cancel") return { outcome: { outcome: "selected", optionId } };
    await agent.notify("session/cancel", { sessionId });
    return new Promise(() => {});
  });
await app.connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (context) => {
  agent = context;
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  for (const [method, params] of plan.steps) {
    const answer = await agent
      .request(`session/${method}`, { sessionId, ...params })
      .catch(({ message }) => ({ error: message }));
    sessionId = answer.sessionId ?? sessionId;
    await new Promise(setImmediate);
    console.log(JSON.stringify({ ...answer, heard: heard.splice(0) }));
  }
});
child.stdin.end();
