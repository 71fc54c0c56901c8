import { createRequire } from "node:module";

interface Builtins {
  "node:async_hooks": typeof import("node:async_hooks");
  "node:child_process": typeof import("node:child_process");
  "node:fs/promises": typeof import("node:fs/promises");
  "node:net": typeof import("node:net");
  "node:os": typeof import("node:os");
}

let load: NodeJS.Require | undefined;

/** Loads one of Node's modules on first use. Each would add a millisecond or more to every start. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  load ??= createRequire(process.execPath);
  return load(name);
}
