import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { LogContext } from "./types/context.js";
import type { JSONSchema, ToolInputSchema } from "./types/extension.js";
import type { Awaitable } from "./values.js";

export type Parsed = StandardSchemaV1.Result<unknown>;
export type Parser = (input: unknown) => Awaitable<Parsed>;

interface ZodLike {
  safeParseAsync(input: unknown): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>;
}

function isStandard(schema: ToolInputSchema | undefined): schema is StandardSchemaV1 {
  // What `z.toJSONSchema` returns has a hidden `~standard`, and is a JSON Schema all the same.
  return schema !== undefined && "~standard" in schema && !("$schema" in schema);
}

/** A plain JSON Schema is left for the host to check. */
export function parserFor(schema: ToolInputSchema | undefined): Parser {
  if (!isStandard(schema)) return (value) => ({ value });
  const standard = schema["~standard"];
  if (standard.vendor !== "zod" || !("safeParseAsync" in schema)) return (input) => standard.validate(input);
  // Zod's `validate` tries synchronously first, which runs an asynchronous refinement twice.
  return (input) => (schema as ZodLike).safeParseAsync(input).then(({ data, error }) => error ?? { value: data });
}

export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const describe = ({ path = [], message }: StandardSchemaV1.Issue): string => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  };
  return issues.map(describe).join("; ");
}

interface Described {
  name: string;
  inputSchema?: ToolInputSchema;
  jsonSchema?: JSONSchema;
}

/** The JSON Schema that the host and the model see. */
export function publishedSchema({ name, inputSchema, jsonSchema }: Described, log: LogContext): JSONSchema | undefined {
  if (jsonSchema) return jsonSchema;
  if (!isStandard(inputSchema)) return inputSchema;
  const standard: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> = inputSchema["~standard"];
  if (standard.jsonSchema) {
    return standard.jsonSchema.input({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
  }
  log.warn(
    `a model cannot see the fields of \`${name}\`: its ${standard.vendor} schema needs \`jsonSchema\` beside it`,
  );
  return { type: "object" };
}
