import type { AsyncLocalStorage } from "node:async_hooks";
import { builtin } from "./builtins.js";
import type { Awaitable } from "./values.js";
import type { RpcError } from "./wire.js";

export type NotificationListener = (method: string, params: unknown) => void;

/** How `ctx` reaches the host. Give one to the test harness to play the host's part. */
export interface HostRPCClient {
  request(method: string, params?: unknown): Promise<unknown>;
  /** For requests whose effect outlives the handler: widgets, surfaces and the transcript. */
  requestPersistent?(method: string, params?: unknown): Promise<unknown>;
  notify?(method: string, params?: unknown): Awaitable<void>;
  onNotification?(listener: NotificationListener): () => void;
  /** The connection itself, when this client belongs to a single call. */
  persistent?: HostRPCClient;
}

/** The host answered a request with an error. */
export class HostRPCError extends Error {
  override readonly name = "HostRPCError";
  readonly code: number;
  readonly data: unknown;

  constructor({ code, message, data }: RpcError) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export class ConversationForkUnavailableError extends Error {
  override readonly name = "ConversationForkUnavailableError";

  constructor(message = "this host has no conversation to fork") {
    super(message);
  }
}

// Made on first use, because it slows every promise in the process.
let scoped: AsyncLocalStorage<HostRPCClient | undefined> | undefined;
let fallback: HostRPCClient | undefined;

/** Handlers that an `ExtensionHost` starts within `run` talk to `client`. */
export function runWithHostRPCClient<T>(client: HostRPCClient | undefined, run: () => T): T {
  scoped ??= new (builtin("node:async_hooks").AsyncLocalStorage)();
  return scoped.run(client, run);
}

/** Sets the client for handlers started outside `runWithHostRPCClient`. */
export function setActiveHostRPCClient(client: HostRPCClient | undefined): void {
  fallback = client;
}

export function currentHostRPCClient(): HostRPCClient | undefined {
  return scoped?.getStore() ?? fallback;
}
