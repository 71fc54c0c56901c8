import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Peer, type RequestHandler } from "../transport/peer.js";
import { ignore, settleWithin } from "../values.js";
import { AgentRunError } from "./errors.js";
import type { ClientOptions } from "./types.js";

const STDERR_TAIL = 16_384;
/** For it to leave after SIGTERM, and again after SIGKILL. */
const EXIT_MS = 2000;

/** One `kodelet acp`, which speaks one JSON-RPC message a line. */
export class AgentProcess {
  readonly peer: Peer;
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;

  constructor(options: ClientOptions, flags: Map<string, string>, handle: RequestHandler) {
    const { command = "kodelet" } = options;
    const args = ["acp", ...[...flags].map(([flag, value]) => `--${flag}=${value}`)];
    const child = (options.spawn ?? spawn)(command, args, { env: { ...process.env, ...options.env }, stdio: "pipe" });
    if (!child.stdin || !child.stdout) throw new TypeError("`spawn` must give a process with piped input and output");
    const { stdin, stdout } = child;
    this.#child = child;
    this.peer = new Peer({ send: (body) => void stdin.write(`${body}\n`), drained: async () => {} }, handle);
    // A write to a process that has gone fails here, and its end says why.
    stdin.on("error", ignore);
    createInterface({ input: stdout }).on("line", (line) => line.startsWith("{") && this.peer.receive(line));

    let stderr = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_TAIL);
    });
    this.#ended = new Promise((resolve) => {
      const end = (how: string, code: number | null, signal: NodeJS.Signals | null): void => {
        this.peer.close(new AgentRunError(`\`${command} acp\` ${how}`, code, signal, stderr.trim()));
        resolve();
      };
      child.on("error", (error) => end(`cannot run: ${error.message}`, null, null));
      child.on("close", (code, signal) => end(`ended with ${signal ?? `status ${code}`}`, code, signal));
    });
  }

  async stop(): Promise<void> {
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      this.#child.kill(signal);
      await settleWithin(EXIT_MS, this.#ended);
    }
    this.peer.close(new Error("the session is closed"));
  }
}
