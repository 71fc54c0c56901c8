import type { Call } from "../call.js";
import type { HostRPCClient } from "../host-client.js";
import type { LogContext } from "../types/context.js";
import type { UISurface } from "../types/ui.js";
import { isRecord } from "../values.js";
import type {
  AppendTranscript,
  FrameLine,
  PersistentUiCapabilities,
  SurfaceOptions,
  WidgetPlacement,
} from "../wire.js";
import { type Address, Surface } from "./surface.js";

const MAX_ID_BYTES = 128;

/** Widgets, surfaces and the transcript, whose state outlives any one call. */
export class PersistentUI {
  readonly #log: LogContext;
  readonly #heard = new WeakSet<HostRPCClient>();
  /** Kept after an object is removed, because its sequence must go on rising if it comes back. */
  readonly #sequences = new Map<string, number>();
  readonly #surfaces = new Map<string, Surface>();
  #supported: PersistentUiCapabilities;

  constructor(supported: PersistentUiCapabilities, log: LogContext) {
    this.#supported = supported;
    this.#log = log;
  }

  listenTo(connection: HostRPCClient | undefined): void {
    if (!connection || this.#heard.has(connection)) return;
    this.#heard.add(connection);
    connection.onNotification?.((method, params) => {
      if (!isRecord(params)) return;
      if (method === "kodelet.ui.capabilities") this.#supported = params;
      else this.#surfaces.get(keyOf("surface", params))?.receive(method, params);
    });
  }

  async appendTranscript(call: Call, entry: AppendTranscript): Promise<void> {
    if (this.#supported.transcript === true) await call.requestPersistent("kodelet.ui.transcript.append", entry);
  }

  async setWidget(
    call: Call,
    address: Address,
    lines: FrameLine[] | undefined,
    placement: WidgetPlacement = "aboveComposer",
  ): Promise<void> {
    if (this.#supported.widgets !== true) return;
    checkId(address.id);
    const sequence = this.#nextSequence(keyOf("widget", address));
    if (lines === undefined) await call.requestPersistent("kodelet.ui.widget.remove", { ...address, sequence });
    else await call.requestPersistent("kodelet.ui.widget.set", { ...address, placement, frame: { sequence, lines } });
  }

  async openSurface(call: Call, address: Address, lines: FrameLine[], options: SurfaceOptions): Promise<UISurface> {
    const { connection } = call;
    if (this.#supported.surfaces !== true || !connection) throw new Error("this host does not support surfaces");
    checkId(address.id);
    const key = keyOf("surface", address);
    if (this.#surfaces.has(key)) throw new Error(`the surface \`${address.id}\` is already open`);
    const surface = new Surface({ address, connection, log: this.#log, nextSequence: () => this.#nextSequence(key) });
    // Listed before the host answers, because its first events may arrive before that.
    this.#surfaces.set(key, surface);
    surface.onClose(() => this.#surfaces.delete(key));
    await surface.open(call, lines, options);
    return surface;
  }

  closeAll(): void {
    for (const surface of [...this.#surfaces.values()]) surface.markClosed();
  }

  #nextSequence(key: string): number {
    const sequence = (this.#sequences.get(key) ?? 0) + 1;
    this.#sequences.set(key, sequence);
    return sequence;
  }
}

function keyOf(kind: "widget" | "surface", { scopeId, id }: { scopeId?: unknown; id?: unknown }): string {
  return JSON.stringify([kind, scopeId ?? "", id]);
}

function checkId(id: string): void {
  if (id === "" || id !== id.trim() || Buffer.byteLength(id) > MAX_ID_BYTES) {
    throw new Error(`the id ${JSON.stringify(id)} must be 1 to ${MAX_ID_BYTES} bytes, with no outer whitespace`);
  }
}
