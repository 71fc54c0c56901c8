import { Call } from "../call.js";
import { type HostRPCClient, HostRPCError, type NotificationListener } from "../host-client.js";
import { type Awaitable, isRecord, messageOf } from "../values.js";
import type { RpcError } from "../wire.js";
import { mayHoldLongNumbers, parseExact, stringifyExact } from "./exact-numbers.js";

const MAX_IN_FLIGHT = 4096;
const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const FAILED = -32000;

type Id = number | string;

interface Message {
  id?: Id | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError | null;
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export interface Outlet {
  send(body: string): void;
  /** Resolves when all that was sent has left. */
  drained(): Promise<unknown>;
}

export type RequestHandler = (method: string, params: unknown, call: Call) => Awaitable<unknown>;

/** The extension's end of a JSON-RPC connection. It knows message bodies, not streams. */
export class Peer implements HostRPCClient {
  readonly #outlet: Outlet;
  readonly #handle: RequestHandler;
  readonly #running = new Map<Id, Call>();
  readonly #pending = new Map<unknown, Pending>();
  readonly #listeners = new Set<NotificationListener>();
  #lastId = 0;
  #closedBy: Error | undefined;

  constructor(outlet: Outlet, handle: RequestHandler) {
    this.#outlet = outlet;
    this.#handle = handle;
  }

  receive(body: string): void {
    let message: Message;
    try {
      message = JSON.parse(body);
    } catch (error) {
      this.#fail(null, PARSE_ERROR, `invalid JSON: ${messageOf(error)}`);
      return;
    }
    if (!isRecord(message as unknown)) {
      this.#fail(null, INVALID_REQUEST, "a message must be a JSON object");
    } else if (typeof message.method !== "string") {
      this.#settle(message);
    } else if (message.id === undefined || message.id === null) {
      this.#notified(message.method, message.params ?? {});
    } else {
      void this.#answer(message.id, message.method, message.params ?? {}, body);
    }
  }

  /** Once `abandoned` aborts, the answer is no longer awaited. */
  request(method: string, params?: unknown, parentId?: Id, abandoned?: AbortSignal): Promise<unknown> {
    const id = ++this.#lastId;
    const abandon = (): void => this.#pending.get(id)?.reject(abandoned?.reason);
    return new Promise((resolve, reject) => {
      if (this.#closedBy) throw this.#closedBy;
      if (this.#pending.size >= MAX_IN_FLIGHT) {
        throw new Error(`${MAX_IN_FLIGHT} requests are already waiting for the host`);
      }
      this.#outlet.send(JSON.stringify({ jsonrpc: "2.0", id, parentId, method, params }));
      this.#pending.set(id, { resolve, reject });
      abandoned?.addEventListener("abort", abandon);
    }).finally(() => {
      this.#pending.delete(id);
      abandoned?.removeEventListener("abort", abandon);
    });
  }

  /** A sender that awaits this cannot outrun the host. */
  async notify(method: string, params?: unknown): Promise<void> {
    if (this.#closedBy) return;
    this.#outlet.send(JSON.stringify({ jsonrpc: "2.0", method, params }));
    await this.#outlet.drained();
  }

  onNotification(listener: NotificationListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Aborts every handler, and fails every request to the host. */
  close(reason: Error = new Error("the host has disconnected")): void {
    this.#closedBy ??= reason;
    for (const call of this.#running.values()) call.cancel(reason);
    for (const pending of this.#pending.values()) pending.reject(reason);
  }

  async #answer(id: Id, method: string, params: unknown, body: string): Promise<void> {
    if (this.#running.size >= MAX_IN_FLIGHT) {
      return this.#fail(id, FAILED, `${MAX_IN_FLIGHT} requests are already running`);
    }
    const call = new Call(new ChildRequests(this, id, () => call.signal));
    this.#running.set(id, call);
    try {
      // Only an event's answer hands back data that belongs to someone else.
      const isExact = method === "extension.event.handle" && mayHoldLongNumbers(body);
      const input = isExact ? (parseExact(body) as Message).params : params;
      const reply = { jsonrpc: "2.0", id, result: (await this.#handle(method, input, call)) ?? null };
      if (call.finish()) this.#outlet.send(isExact ? stringifyExact(reply) : JSON.stringify(reply));
    } catch (error) {
      if (call.finish()) this.#fail(id, FAILED, messageOf(error));
    } finally {
      this.#running.delete(id);
    }
  }

  #settle({ id, result, error }: Message): void {
    const pending = this.#pending.get(id);
    if (error) pending?.reject(new HostRPCError(error));
    else pending?.resolve(result);
  }

  #notified(method: string, params: unknown): void {
    if (method === "$/cancelRequest") {
      const { id } = params as { id: Id };
      this.#running.get(id)?.cancel(new Error("the host cancelled the request"));
      this.#running.delete(id);
      return;
    }
    for (const listener of this.#listeners) listener(method, params);
  }

  #fail(id: Id | null, code: number, message: string): void {
    this.#outlet.send(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message } }));
  }
}

/** Requests made while handling one of the host's, which they name as `parentId`. */
class ChildRequests implements HostRPCClient {
  readonly persistent: Peer;
  readonly #parentId: Id;
  readonly #parentSignal: () => AbortSignal;

  constructor(peer: Peer, parentId: Id, parentSignal: () => AbortSignal) {
    this.persistent = peer;
    this.#parentId = parentId;
    this.#parentSignal = parentSignal;
  }

  request(method: string, params?: unknown): Promise<unknown> {
    return this.persistent.request(method, params, this.#parentId, this.#parentSignal());
  }

  requestPersistent(method: string, params?: unknown): Promise<unknown> {
    return this.persistent.request(method, params, this.#parentId);
  }
}
