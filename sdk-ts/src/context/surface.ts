import { type Call, requestPersistent } from "../call.js";
import type { HostRPCClient } from "../host-client.js";
import type { LogContext } from "../types/context.js";
import type { UISurface, UISurfaceSize } from "../types/ui.js";
import { messageOf } from "../values.js";
import type { FrameAck, FrameLine, SurfaceInput, SurfaceOptions, SurfaceResize } from "../wire.js";
import { untilSuccess } from "./host-services.js";

export interface Address {
  id: string;
  scopeId: string;
}

interface SurfaceLink {
  address: Address;
  connection: HostRPCClient;
  log: LogContext;
  nextSequence(): number;
}

export class Surface implements UISurface {
  readonly id: string;
  size: UISurfaceSize | undefined;
  readonly #link: SurfaceLink;
  readonly #inputs: Listeners<SurfaceInput>;
  readonly #resizes: Listeners<SurfaceResize>;
  readonly #closes: Listeners<void>;
  #state: "open" | "closing" | "closed" = "open";
  #openSequence = 0;
  #lastEventSequence = 0;
  #waitingLines: FrameLine[] | undefined;
  #isSending = false;

  constructor(link: SurfaceLink) {
    this.id = link.address.id;
    this.#link = link;
    this.#inputs = new Listeners(link.log);
    this.#resizes = new Listeners(link.log);
    this.#closes = new Listeners(link.log);
  }

  async open(call: Call, lines: FrameLine[], options: SurfaceOptions): Promise<void> {
    this.#openSequence = this.#link.nextSequence();
    const frame = { sequence: this.#openSequence, lines };
    try {
      this.#check(
        "open",
        await call.requestPersistent("kodelet.ui.surface.open", { ...this.#link.address, options, frame }),
      );
    } catch (error) {
      this.markClosed();
      throw error;
    }
  }

  update(lines: FrameLine[]): void {
    if (this.#state === "closed") return;
    this.#waitingLines = lines;
    void this.#sendFrames();
  }

  onInput(listener: (event: SurfaceInput) => void): () => void {
    return this.#inputs.add(listener);
  }

  onResize(listener: (event: SurfaceResize) => void): () => void {
    return this.#resizes.add(listener);
  }

  onClose(listener: () => void): () => void {
    const unsubscribe = this.#closes.add(listener);
    if (this.#state === "closed") this.#announceClose();
    return unsubscribe;
  }

  readonly close = untilSuccess(async () => {
    if (this.#state === "closed") return;
    const { address, connection, nextSequence } = this.#link;
    this.#state = "closing";
    try {
      const params = { ...address, sequence: nextSequence() };
      this.#check("close", await requestPersistent(connection, "kodelet.ui.surface.close", params));
      this.markClosed();
    } catch (error) {
      // The host may have closed it meanwhile.
      if (this.#state !== "closing") return;
      this.#state = "open";
      void this.#sendFrames();
      throw error;
    }
  });

  /** Takes a notification that the host addressed to this surface. */
  receive(method: string, params: Record<string, unknown>): void {
    if (method === "extension.ui.surface.closed") {
      if (params.openSequence === this.#openSequence) this.markClosed();
      return;
    }
    const event = params as unknown as SurfaceInput & SurfaceResize;
    if (!(event.sequence > this.#lastEventSequence)) return;
    if (method === "extension.ui.surface.resize") {
      this.#lastEventSequence = event.sequence;
      this.size = { width: event.width, height: event.height };
      this.#resizes.emitOrKeep(event);
    } else if (method === "extension.ui.surface.input") {
      this.#lastEventSequence = event.sequence;
      if (event.kind === "focus" || event.kind === "blur") this.#inputs.emitOrKeep(event);
      else this.#inputs.emit(event);
    }
  }

  markClosed(): void {
    this.#state = "closed";
    this.#waitingLines = undefined;
    this.#announceClose();
  }

  #announceClose(): void {
    for (const listener of this.#closes.takeAll()) this.#closes.deliver(listener, undefined);
  }

  async #sendFrames(): Promise<void> {
    if (this.#isSending) return;
    this.#isSending = true;
    const { address, connection, log, nextSequence } = this.#link;
    while (this.#waitingLines && this.#state === "open") {
      const params = { ...address, frame: { sequence: nextSequence(), lines: this.#waitingLines } };
      this.#waitingLines = undefined;
      try {
        await connection[connection.notify ? "notify" : "request"]?.("kodelet.ui.surface.frame", params);
      } catch (error) {
        log.warn(`a frame of the surface \`${this.id}\` was not sent: ${messageOf(error)}`);
      }
    }
    this.#isSending = false;
  }

  #check(action: string, { accepted, reason }: FrameAck): void {
    if (accepted === false) {
      throw new Error(`the host refused to ${action} the surface \`${this.id}\`: ${reason ?? "no reason given"}`);
    }
  }
}

/** A listener that throws is logged, and disturbs neither the others nor the connection. */
class Listeners<Event> {
  readonly #listeners = new Set<(event: Event) => void>();
  readonly #log: LogContext;
  #kept: Event | undefined;

  constructor(log: LogContext) {
    this.#log = log;
  }

  add(listener: (event: Event) => void): () => void {
    this.#listeners.add(listener);
    const kept = this.#kept;
    this.#kept = undefined;
    if (kept) this.deliver(listener, kept);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: Event): void {
    for (const listener of [...this.#listeners]) this.deliver(listener, event);
  }

  /** With no listener yet, the latest event is kept for the first. */
  emitOrKeep(event: Event): void {
    if (this.#listeners.size === 0) this.#kept = event;
    else this.emit(event);
  }

  takeAll(): ((event: Event) => void)[] {
    const all = [...this.#listeners];
    this.#listeners.clear();
    return all;
  }

  deliver(listener: (event: Event) => void, event: Event): void {
    try {
      listener(event);
    } catch (error) {
      this.#log.error(`a surface listener failed: ${messageOf(error)}`);
    }
  }
}
