// Writes src/wire.ts from the protocol's JSON Schema. With --check, fails if the file is stale.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const source = new URL("../../protocol-spec/schema/protocol.schema.json", import.meta.url);
const target = new URL("../src/wire.ts", import.meta.url);

/** Readers accept null for an absent member, but an author has no reason to write it. */
function simplify(node) {
  if (Array.isArray(node)) return node.map(simplify);
  if (typeof node !== "object" || node === null) return node;
  const schema = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, simplify(value)]));
  if (Array.isArray(schema.type)) schema.type = schema.type.filter((type) => type !== "null");
  if (schema.anyOf) schema.anyOf = schema.anyOf.filter((choice) => choice.type !== "null");
  for (const [name, member] of Object.entries(schema.type === "object" ? (schema.properties ?? {}) : {})) {
    const isAnyValue = !["type", "$ref", "anyOf", "allOf", "oneOf"].some((keyword) => member[keyword]);
    if (isAnyValue) schema.properties[name] = { ...member, tsType: "unknown" };
  }
  return schema;
}

/** A host always sends the members that have a default, so handlers need not check for them. */
function requireDefaults(node, definitions) {
  if (typeof node !== "object" || node === null) return;
  if (node.$ref) requireDefaults(definitions[node.$ref.split("/").at(-1)], definitions);
  if (node.type === "object" && node.properties) {
    const defaulted = Object.keys(node.properties).filter((name) => "default" in node.properties[name]);
    node.required = [...new Set([...(node.required ?? []), ...defaulted])];
  }
  for (const child of Object.values(node)) requireDefaults(child, definitions);
}

const schema = simplify(JSON.parse(readFileSync(source, "utf8")));
const { definitions, properties } = schema;
requireDefaults([properties.events, properties.metadata, definitions.CommandInvocation], definitions);

const generated = await compile({ ...schema, title: "Protocol" }, "Protocol", {
  additionalProperties: false,
  bannerComment: "// Generated from protocol-spec/schema/protocol.schema.json by `npm run generate`. Do not edit.",
  style: { printWidth: 100 },
});

if (!process.argv.includes("--check")) {
  writeFileSync(target, generated);
} else if (readFileSync(target, "utf8") !== generated) {
  console.error("sdk-ts/src/wire.ts does not match the schema: run `npm run generate` in sdk-ts");
  process.exit(1);
}
