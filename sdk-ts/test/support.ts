import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { createTestHarness, type ExtensionEntrypoint, type HostRPCClient, type ToolContext, type wire } from "kodelet";

export const SDK = fileURLToPath(new URL("..", import.meta.url));
export const REPOSITORY = join(SDK, "..");

const scratchRoot = mkdtempSync(join(tmpdir(), "kodelet-sdk-"));
process.once("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));

export function scratch(): string {
  return mkdtempSync(join(scratchRoot, "case-"));
}

/** Runs a program to its end, and rejects with its output if it fails. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  // With this variable, a nested `node --test` would report to ours and not fail.
  const { NODE_TEST_CONTEXT: _, ...env } = process.env;
  return (await promisify(execFile)(program, args, { cwd, env, timeout: 240_000 })).stdout;
}

export function bundle(entry: string): string {
  const outfile = join(scratch(), "extension.mjs");
  buildSync({ entryPoints: [join(SDK, entry)], outfile, bundle: true, platform: "node", format: "esm" });
  return outfile;
}

export function frame(body: string | object): string {
  const text = typeof body === "string" ? body : JSON.stringify({ jsonrpc: "2.0", ...body });
  return `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
}

export interface Message {
  id?: number | null;
  parentId?: number;
  method?: string;
  params?: Record<string, unknown>;
  result?: Record<string, unknown>;
  error?: wire.RpcError;
  text: string;
}

/** Node gives a child sockets. Other hosts give pipes, which `cat` stands in for. */
export type Channel = "sockets" | "pipes";

/** Plays a strict host to a real process: any byte outside a frame fails the test. */
export class Host {
  readonly child: ChildProcessWithoutNullStreams;
  readonly dataDir = scratch();
  readonly exited: Promise<unknown>;
  stderr = "";
  readonly #inbox: (Message | Error)[] = [];
  readonly #arrivals = new EventEmitter();
  #chunks: Buffer[] = [];
  #missing = 0;
  #lastId = 0;

  constructor(command: string[], channel: Channel = "sockets") {
    const script = channel === "pipes" ? 'exec "$@" < <(cat) > >(cat) 2> >(cat >&2)' : 'exec "$@"';
    this.child = spawn("bash", ["-c", script, "host", ...command], {
      env: { PATH: process.env.PATH, HOME: scratch() },
      timeout: 60_000,
    });
    this.exited = once(this.child, "close").then(([status]) => status);
    this.child.stdin.on("error", () => {});
    this.child.stdout.on("data", (chunk) => this.#receive(chunk));
    this.child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    void this.exited.then(() => this.#deliver(new Error(`the extension has exited: ${this.stderr}`)));
  }

  send(message: string | object): void {
    this.child.stdin.write(frame(message));
  }

  request(method: string, params: object): number {
    this.send({ id: ++this.#lastId, method, params });
    return this.#lastId;
  }

  async next(): Promise<Message> {
    while (this.#inbox.length === 0) await once(this.#arrivals, "message");
    const message = this.#inbox.shift() as Message | Error;
    if (message instanceof Error) throw message;
    return message;
  }

  initialize(capabilities: wire.Capabilities = { toolUpdates: true }): Promise<Message> {
    const extension = { id: "test", cwd: this.dataDir, dataDir: this.dataDir };
    this.request("extension.initialize", { extension, capabilities });
    return this.next();
  }

  startTool(name: string, input: object = {}): number {
    return this.request("extension.tool.execute", { name, input });
  }

  callTool(name: string, input: object = {}): Promise<Message> {
    this.startTool(name, input);
    return this.next();
  }

  /** Ends the input, and gives the exit status. */
  end(): Promise<unknown> {
    this.child.stdin.end();
    return this.exited;
  }

  #receive(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#missing -= chunk.length;
    if (this.#missing > 0) return;
    let bytes = Buffer.concat(this.#chunks);
    while (bytes.includes("\r\n\r\n")) {
      const header = /^Content-Length: (\d+)\r\n\r\n/.exec(bytes.toString("latin1", 0, 40));
      if (!header) {
        this.#deliver(new Error(`text outside a frame: ${bytes.subarray(0, 80)}`));
        return;
      }
      const end = header[0].length + Number(header[1]);
      this.#missing = end - bytes.length;
      if (this.#missing > 0) break;
      const text = bytes.toString("utf8", header[0].length, end);
      this.#deliver({ ...JSON.parse(text), text });
      bytes = bytes.subarray(end);
    }
    this.#chunks = [bytes];
  }

  #deliver(message: Message | Error): void {
    this.#inbox.push(message);
    this.#arrivals.emit("message");
  }
}

/** A client that records what it is sent, and answers from a table. An `Error` there is thrown. */
export class FakeClient implements HostRPCClient {
  readonly sent: [method: string, params: unknown][] = [];
  readonly replies: Record<string, unknown>;
  tell: (method: string, params: unknown) => void = () => {};

  constructor(replies: Record<string, unknown> = {}) {
    this.replies = replies;
  }

  async request(method: string, params?: unknown): Promise<unknown> {
    this.sent.push([method, params]);
    if (this.replies[method] instanceof Error) throw this.replies[method];
    return this.replies[method];
  }

  onNotification(listener: FakeClient["tell"]): () => void {
    this.tell = listener;
    return () => {};
  }
}

interface ToolSetting {
  client?: HostRPCClient;
  capabilities?: wire.Capabilities;
  context?: wire.CallContext;
  signal?: AbortSignal;
}

/** Runs `body` as a tool, and gives what it returned. */
export async function inTool<T>(body: (ctx: ToolContext) => T, setting: ToolSetting = {}): Promise<Awaited<T>> {
  let outcome: Awaited<T> | undefined;
  const extension: ExtensionEntrypoint = (ext) =>
    ext.registerTool({
      name: "tool",
      description: "Runs the test's body.",
      inputSchema: {},
      async execute(_, ctx) {
        outcome = await body(ctx);
        return "";
      },
    });
  const harness = await createTestHarness(extension, setting.client);
  harness.initialize({ capabilities: setting.capabilities, extension: { cwd: scratch() } });
  await harness.executeTool({ name: "tool", context: setting.context }, setting.signal);
  return outcome as Awaited<T>;
}
