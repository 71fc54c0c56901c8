import { copyJson } from "../transport/exact-numbers.js";
import type { SharedContext } from "../types/context.js";
import type { EventResultFor, ToolOutput, ToolResultDetails } from "../types/events.js";
import { isRecord } from "../values.js";

type Redact = (text: string) => string;
type Handler = (event: { tool: ToolResultDetails }, ctx: SharedContext) => EventResultFor<"tool.result">;

/** A handler that applies one function to every string in a tool's output. */
export function redactingHandler(redactor: (text: string, ctx: SharedContext) => string): Handler {
  return ({ tool: { output } }, ctx) => {
    let isChanged = false;
    redactInPlace(output, (text) => {
      const redacted = redactor(text, ctx);
      if (typeof redacted !== "string") throw new TypeError("a redactor must return a string");
      isChanged ||= redacted !== text;
      return redacted;
    });
    // A host rebuilds the model's text from any replacement, so none is sent without need.
    return isChanged ? { output, dataChecked: true } : {};
  };
}

/** A tool's own data may have a secret as a key. The protocol's keys must stay as they are. */
function redactInPlace(output: ToolOutput, redact: Redact): void {
  if (output.error) output.error = redact(output.error);
  if (output.data !== undefined) output.data = copyJson(output.data, redact, redact);
  for (const attachment of output.attachments ?? []) {
    for (const member of ["path", "filename", "alt"] as const) {
      const text = attachment[member];
      if (text) attachment[member] = redact(text);
    }
  }
  const metadata: unknown = output.metadata;
  if (metadata === undefined || metadata === null) return;
  if (!isRecord(metadata)) throw new TypeError("the output's `metadata` is not an object");
  for (const [name, value] of Object.entries(metadata)) {
    if (name === "lines" && isLines(value)) metadata[name] = redactLines(value, redact);
    else metadata[name] = copyJson(value, redact, name === "data" ? redact : undefined);
  }
}

function isLines(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((line) => typeof line === "string");
}

/** A file's lines are redacted as one text, or a key that spans several would pass. */
function redactLines(lines: string[], redact: Redact): string[] {
  const text = lines.join("\n");
  const redacted = redact(text);
  return redacted === text ? lines : redacted.split("\n");
}
