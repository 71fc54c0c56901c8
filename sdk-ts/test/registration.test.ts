import assert from "node:assert/strict";
import { test } from "node:test";
import { createTestHarness, type ExtensionAPI, ExtensionHost, renderTemplate, z } from "kodelet";
import * as v from "valibot";

const described = { name: "t", description: "A tool." };

test("a Zod schema is published as its input, and parses once", async () => {
  let checks = 0;
  const inputSchema = z.object({
    size: z.number().default(2),
    word: z.string().transform(async (word) => `${word}${++checks}`),
    when: z.date().optional(),
  });
  const harness = await createTestHarness((ext) =>
    ext.registerTool({ ...described, inputSchema, category: "text", execute: ({ size, word }) => word.repeat(size) }),
  );
  const { name, tools } = harness.initialize();
  assert.equal(name, "test-extension");
  const properties = { size: { type: "number", default: 2 }, word: { type: "string" }, when: {} };
  const published = {
    $schema: "http://json-schema.org/draft-07/schema#",
    type: "object",
    properties,
    required: ["word"],
  };
  assert.deepEqual(tools, [{ ...described, category: "text", inputSchema: published }]);
  assert.deepEqual(await harness.executeTool({ name: "t", input: { word: "a" } }), { content: "a1a1" });
  await assert.rejects(harness.executeTool({ name: "t", input: { word: 1 } }), /invalid input for `t`: word: /);
});

test("any Standard Schema parses, and a JSON Schema does not", async () => {
  const jsonSchema = { type: "object", properties: { word: { type: "string" } } };
  const inputSchema = v.object({ word: v.string() });
  const harness = await createTestHarness((ext) => {
    ext.registerTool({ ...described, inputSchema, jsonSchema, execute: ({ word }) => word.toUpperCase() });
    ext.registerTool({ ...described, name: "plain", inputSchema: jsonSchema, execute: ({ word }) => typeof word });
    ext.registerTool({ ...described, name: "bare", inputSchema, execute: ({ word }) => word });
  });
  const schemas = harness.initialize().tools.map((tool) => tool.inputSchema);
  assert.deepEqual(schemas, [jsonSchema, jsonSchema, { type: "object" }]);
  assert.equal((await harness.executeTool({ name: "t", input: { word: "a" } })).content, "A");
  await assert.rejects(harness.executeTool({ name: "t", input: { word: 1 } }), /word: /);
  assert.equal((await harness.executeTool({ name: "plain", input: { word: 1 } })).content, "number");
});

test("a command passes when its input does not fit or it returns nothing", async () => {
  const harness = await createTestHarness((ext) =>
    ext.registerCommand({
      name: "/times",
      description: "Doubles.",
      aliases: ["x"],
      inputSchema: z.object({ n: z.coerce.number() }),
      execute: ({ n }, ctx) => (n ? { action: "respond", response: `${ctx.input.commandName} ${2 * n}` } : undefined),
    }),
  );
  assert.equal(harness.initialize().commands.length, 1);
  assert.deepEqual(await harness.executeCommand({ name: "x", input: { n: "4" } }), {
    action: "respond",
    response: "x 8",
  });
  for (const n of ["four", "0"]) {
    assert.deepEqual(await harness.executeCommand({ name: "times", input: { n } }), { action: "pass" });
  }
});

test("duplicates and bad names throw", () => {
  const profile = { name: "fast", provider: "openai", model: "m" } as const;
  const registrations: ((ext: ExtensionAPI) => void)[] = [
    (ext) => ext.registerTool({ ...described, inputSchema: {}, execute: () => "" }),
    (ext) => ext.registerCommand({ ...described, execute() {} }),
    (ext) => ext.registerShortcut("f12", { handler() {} }),
    (ext) => ext.registerProfile(profile),
  ];
  const host = new ExtensionHost();
  for (const register of registrations) {
    register(host);
    assert.throws(() => register(host), /duplicate/);
  }
  for (const key of ["a", "ctrl+i", "ctrl+alt+m", "ctrl+1", "shift+a", "f13"]) {
    assert.throws(() => host.registerShortcut(key, { handler() {} }), /unsupported shortcut/);
  }
  assert.throws(() => host.registerProfile({ ...profile, name: "Default" }), /invalid profile name/);
});

test("shortcuts and profiles need the host's support", async () => {
  const harness = await createTestHarness((ext) => {
    ext.registerShortcut("Option+Control+G", { handler: () => ({ action: "submit", message: "go" }) });
    ext.registerProfile({ name: "fast", provider: "openai", model: "m", max_tokens: 5 });
  });
  assert.throws(() => harness.initialize(), /profiles/);
  const { shortcuts, profiles } = harness.initialize({ capabilities: { profiles: { remote: true } } });
  assert.deepEqual(shortcuts, [{ key: "ctrl+alt+g" }]);
  assert.deepEqual(profiles, [
    { name: "fast", hidden: false, options: { provider: "openai", model: "m", max_tokens: 5 } },
  ]);
  await assert.rejects(harness.executeShortcut({ key: "ctrl+alt+g" }), /submit/);
  harness.initialize({ capabilities: { profiles: { remote: true }, shortcuts: { submit: true } } });
  assert.equal((await harness.executeShortcut({ key: "ctrl+alt+g" }))?.message, "go");
});

test("setup registers from the settings", async () => {
  const harness = await createTestHarness((ext) => {
    ext.setMetadata({ version: "1" });
    ext.setup(({ config }) => void ext.setMetadata({ name: String(config.name), lazy: true }));
  });
  const { name, version, lazy } = harness.initialize({ extension: { config: { name: "set" } } });
  assert.deepEqual([name, version, lazy], ["set", "1", true]);
});

test("templates are Mustache", () => {
  const text = renderTemplate("{{x}} {{{x}}} {{missing}}{{>end}}", { x: "<" }, { partials: { end: "!" } });
  assert.equal(text, "&lt; < !");
});
