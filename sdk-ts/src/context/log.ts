import type { LogContext } from "../types/context.js";
import { messageOf } from "../values.js";

/** Writes one line of JSON to stderr for each entry. Logging never throws. */
export function createLog(extension: string | undefined): LogContext {
  const at =
    (level: keyof LogContext): LogContext[typeof level] =>
    (message, fields) => {
      const entry = { level, extension, message };
      let line: string;
      try {
        line = JSON.stringify({ ...entry, ...fields, ...entry }, readable);
      } catch (error) {
        line = JSON.stringify({ ...entry, fields: messageOf(error) });
      }
      process.stderr.write(`${line}\n`);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

function readable(_key: string, value: unknown): unknown {
  return value instanceof Error || typeof value === "bigint" ? String(value) : value;
}
