import { syncBuiltinESMExports } from "node:module";
import { builtin } from "../builtins.js";
import { isRecord } from "../values.js";

type Launcher = (...args: unknown[]) => unknown;

/**
 * For when the protocol has to stay on descriptors 0 and 1: a child that would inherit them gets
 * no input, and writes to stderr.
 */
export function keepChildrenOffStdio(): void {
  const childProcess = builtin("node:child_process");
  // Every asynchronous launcher ends in this method. The synchronous ones share nothing public.
  wrap(childProcess.ChildProcess.prototype, "spawn");
  for (const name of ["spawnSync", "execSync", "execFileSync"]) wrap(childProcess, name);
  syncBuiltinESMExports();
}

function wrap(owner: object, name: string): void {
  const launch: Launcher = Reflect.get(owner, name);
  Reflect.set(owner, name, function (this: unknown, ...args: unknown[]) {
    return launch.apply(this, args.map(withSafeStdio));
  });
}

function withSafeStdio(options: unknown): unknown {
  if (!isRecord(options)) return options;
  const stdio = options.stdio === "inherit" ? [0, 1, 2] : options.stdio;
  if (!Array.isArray(stdio)) return options;
  const redirect = (target: unknown, position: number): unknown => {
    const fd = target === "inherit" ? position : isRecord(target) ? target.fd : target;
    if (fd === 0) return "ignore";
    return fd === 1 ? 2 : target;
  };
  return { ...options, stdio: stdio.map(redirect) };
}
