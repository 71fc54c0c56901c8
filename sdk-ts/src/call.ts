import { setMaxListeners } from "node:events";
import type { HostRPCClient } from "./host-client.js";
import type { Protocol } from "./wire.js";

type Requests = Protocol["requests"];
export type HostMethod = Extract<keyof Requests, `kodelet.${string}`>;
export type Params<Method extends HostMethod> = Requests[Method]["params"];
export type Reply<Method extends HostMethod> = Partial<Requests[Method]["result"]>;

/** The lifetime of one request from the host, and the way back to the host during and after it. */
export class Call {
  readonly client: HostRPCClient | undefined;
  /** Runs just before the result is sent. */
  beforeFinish: (() => void) | undefined;
  #state: "running" | "finished" | "cancelled" = "running";
  #reason: unknown;
  #controller: AbortController | undefined;

  constructor(client: HostRPCClient | undefined) {
    this.client = client;
  }

  get isRunning(): boolean {
    return this.#state === "running";
  }

  /** The handler has ended by itself, and was not cancelled. */
  get isFinished(): boolean {
    return this.#state === "finished";
  }

  /** The client that outlives this call. */
  get connection(): HostRPCClient | undefined {
    return this.client?.persistent ?? this.client;
  }

  /** Made on first use: a controller and its abort cost more than all the rest of a small call. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      setMaxListeners(0, this.#controller.signal);
      if (!this.isRunning) this.#abort();
    }
    return this.#controller.signal;
  }

  /** Returns whether the host still wants the answer. */
  finish(): boolean {
    if (this.isRunning) {
      this.beforeFinish?.();
      this.#state = "finished";
      this.#abort();
    }
    return this.isFinished;
  }

  cancel(reason: unknown): void {
    if (!this.isRunning) return;
    this.#state = "cancelled";
    this.#reason = reason;
    this.#abort();
  }

  throwIfEnded(): void {
    if (!this.isRunning) throw this.signal.reason;
  }

  /** Rejects once the call has ended. With no host, the reply is empty. */
  async request<Method extends HostMethod>(method: Method, params?: Params<Method>): Promise<Reply<Method>> {
    this.throwIfEnded();
    return (await this.client?.request(method, params)) ?? {};
  }

  /** Belongs to the call while it runs, and to the connection afterwards. */
  requestPersistent<Method extends HostMethod>(method: Method, params: Params<Method>): Promise<Reply<Method>> {
    return requestPersistent(this.isRunning ? this.client : this.connection, method, params);
  }

  #abort(): void {
    this.#controller?.abort(this.#reason ?? new DOMException("the handler has ended", "AbortError"));
  }
}

export async function requestPersistent<Method extends HostMethod>(
  client: HostRPCClient | undefined,
  method: Method,
  params: Params<Method>,
): Promise<Reply<Method>> {
  return (await (client?.requestPersistent ?? client?.request)?.call(client, method, params)) ?? {};
}
