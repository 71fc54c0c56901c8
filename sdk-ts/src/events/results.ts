import type { EventResult } from "../types/events.js";
import { isRecord } from "../values.js";

/** The events whose handlers may block. */
export function isGuarded(event: string): boolean {
  return event === "tool.call" || event === "user.message";
}

/** The events whose handlers may replace a tool's output. */
export function isRedacted(event: string): boolean {
  return event === "tool.update" || event === "tool.result";
}

const isAbsentOr = (type: string, value: unknown): boolean =>
  value === undefined || value === null || typeof value === type;
const isObjection = (value: unknown): boolean => isRecord(value) && isAbsentOr("string", value.reason);
const isOutput = (value: unknown): boolean =>
  isRecord(value) &&
  isAbsentOr("boolean", value.success) &&
  isAbsentOr("object", value.metadata) &&
  [value.toolName, value.error, value.metadataType].every((text) => isAbsentOr("string", text));

const SHAPES: [member: string, fits: (value: unknown) => boolean, expected: string][] = [
  ["block", isObjection, "an object with a `reason`"],
  ["ask", isObjection, "an object with a `reason`"],
  ["input", isRecord, "an object"],
  ["output", isOutput, "an object like `event.tool.output`"],
  ["message", (value) => typeof value === "string", "a string"],
];

/** Upstream's host skips an answer that it cannot read, so one in the wrong shape must fail here. */
export function checkedResult(event: string, answer: unknown): EventResult {
  if (!isRecord(answer)) {
    const meantSomething = typeof answer === "string" || answer === true;
    if (meantSomething && (isGuarded(event) || isRedacted(event))) {
      throw new Error(`a \`${event}\` handler must return an object or nothing`);
    }
    return {};
  }
  for (const [member, fits, expected] of SHAPES) {
    const value = answer[member];
    if (value !== undefined && value !== null && value !== false && !fits(value)) {
      throw new Error(`\`${member}\` must be ${expected}`);
    }
  }
  return answer;
}

/** Adds one handler's answer to those before it. */
export function combine(combined: EventResult, next: EventResult): void {
  if (next.output) {
    const isChecked = next.dataChecked && (!combined.output || combined.dataChecked);
    combined.output = next.output;
    if (isChecked) combined.dataChecked = true;
    else delete combined.dataChecked;
  }
  if (next.input) combined.input = next.input;
  if (typeof next.message === "string") combined.message = next.message;
  if (next.systemPrompt) combined.systemPrompt = next.systemPrompt;
  if (next.resources) combined.resources = next.resources;
  if (next.followUpMessages) {
    combined.followUpMessages = (combined.followUpMessages ?? []).concat(next.followUpMessages);
  }
  for (const list of ["disable", "enable"] as const) {
    const names = next.tools?.[list];
    if (names) combined.tools = { ...combined.tools, [list]: (combined.tools?.[list] ?? []).concat(names) };
  }
  if (next.ask) {
    const reason = next.ask.reason ?? "";
    if (!combined.ask) combined.ask = { reason };
    else if (!combined.ask.reason.includes(reason)) combined.ask.reason += `; ${reason}`;
  }
}
