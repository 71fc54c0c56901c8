import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test } from "node:test";
import { createTestHarness } from "kodelet/core";
import extension from "./extension.js";

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  after(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

let visits = 0;
const hidden = await serve((_, response) => response.end(`visit ${++visits}`));
const site = await serve(({ url }, response) => {
  if (url === "/away") return response.writeHead(302, { location: `http://${hidden}/` }).end();
  if (url === "/data") return response.end("made by a script");
  response.setHeader("content-type", "text/html");
  response.end(`<title>Home</title><a href="/next">Next</a><p></p><img src="http://${hidden}/">
    <script>fetch("/data").then(async (data) => { document.querySelector("p").textContent = await data.text(); });</script>`);
});
const harness = await createTestHarness(extension);
harness.initialize({ extension: { config: { allow_private: [site] } } });
const browse = (url: string) => harness.executeTool({ name: "browse", input: { url } });

test("reads a page after its JavaScript has run, and marks it as untrusted", async () => {
  const { content } = await browse(`http://${site}/`);
  assert.match(content ?? "", /^\[Untrusted content from http.*Home.*made by a script.*Next: http.*\/next$/s);
});

test("reaches no private address, by a link in the page, a redirect or directly", async () => {
  for (const url of [`http://${site}/away`, `https://${hidden}/`])
    assert.match((await browse(url)).error ?? "", /^[^\n]*(\n127[^\n]* is private[^\n]*)+$/);
  await assert.rejects(browse("file:///etc/hostname"), /invalid input/);
  assert.equal(visits, 0);
});
