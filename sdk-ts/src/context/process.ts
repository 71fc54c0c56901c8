import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { builtin } from "../builtins.js";
import type { Call } from "../call.js";
import type { ExecResult, PathContext, ProcessContext } from "../types/context.js";
import { messageOf } from "../values.js";

const MAX_OUTPUT_BYTES = 10 * 1024 * 1024;

export function createProcess(paths: PathContext, call: Call): ProcessContext {
  const { execFile, spawn } = builtin("node:child_process");

  /** A handler that ends by itself may leave a program running. A cancelled one may not. */
  function stopOnCancel(child: ChildProcess): void {
    const stop = (): void => void (call.isFinished || child.kill());
    if (call.signal.aborted) stop();
    call.signal.addEventListener("abort", stop);
    child.once("close", () => call.signal.removeEventListener("abort", stop));
  }

  return {
    exec: (command, args = [], { cwd = ".", timeoutMs } = {}) =>
      new Promise<ExecResult>((resolve) => {
        const limits = { timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: MAX_OUTPUT_BYTES } as const;
        const options = { ...limits, cwd: paths.resolveWorkspacePath(cwd) };
        const child = execFile(command, args, options, (error, stdout, stderr) => {
          if (!error || typeof error.code === "number") resolve({ stdout, stderr, exitCode: Number(error?.code ?? 0) });
          else resolve({ stdout, stderr: stderr || error.message, exitCode: 1 });
        });
        // A program that reads its input would otherwise wait for ever.
        child.stdin?.end();
        stopOnCancel(child);
      }).catch((error) => ({ stdout: "", stderr: messageOf(error), exitCode: 1 })),

    async spawn(command, args = [], { cwd = ".", detach = false } = {}) {
      const child = spawn(command, args, {
        cwd: paths.resolveWorkspacePath(cwd),
        detached: detach,
        stdio: detach ? "ignore" : ["ignore", 2, 2],
      });
      if (detach) {
        await once(child, "spawn");
        child.unref();
        return;
      }
      stopOnCancel(child);
      const [status, signal] = await once(child, "exit");
      if (status !== 0) throw new Error(`\`${command}\` ended with ${signal ?? `status ${status}`}`);
    },
  };
}
