import type { ExtensionHost } from "../extension-host.js";
import { Peer } from "../transport/peer.js";
import { ignore, messageOf } from "../values.js";
import type { DialogResponse } from "../wire.js";
import type { AgentUIHandlers } from "./types.js";

/** Sends the agent one frame of this channel. */
export type SendFrame = (frame: { message: unknown }) => Promise<unknown>;

interface Message {
  id?: number;
  parentId?: number;
  method?: string;
  params?: unknown;
}

const DIALOG = /^kodelet\.ui\.(input|confirm|select|notify)$/;

/** An extension in this process, whose messages the agent's connection carries. */
export class InlineExtension {
  readonly #host: Promise<ExtensionHost>;
  readonly #peer: Peer;
  readonly #send: SendFrame;
  readonly #ui: AgentUIHandlers | undefined;
  /** Dialogs that are open, each with the call that asked. */
  readonly #dialogs = new Map<AbortController, number | undefined>();

  constructor(host: Promise<ExtensionHost>, send: SendFrame, ui: AgentUIHandlers | undefined) {
    this.#host = host;
    this.#send = send;
    this.#ui = ui;
    const outlet = { send: (body: string) => this.#route(JSON.parse(body)), drained: async () => {} };
    this.#peer = new Peer(outlet, async (method, params, call) => (await host).answer(method, params, call));
  }

  receive(message: Message): void {
    if (message.method === "$/cancelRequest") this.#abortDialogs((message.params as { id: number }).id);
    this.#peer.receive(JSON.stringify(message));
  }

  async close(): Promise<void> {
    this.#abortDialogs();
    this.#peer.close();
    await this.#host.then((host) => host.disconnected(), ignore);
  }

  #abortDialogs(call?: number): void {
    for (const [dialog, parent] of this.#dialogs) if (call === undefined || call === parent) dialog.abort();
  }

  #route(message: Message): void {
    const kind = this.#ui && (DIALOG.exec(message.method ?? "")?.[1] as keyof AgentUIHandlers | undefined);
    if (!kind) return void this.#send({ message }).catch(ignore);
    const dialog = new AbortController();
    this.#dialogs.set(dialog, message.parentId);
    void this.#show(kind, message.params, dialog.signal)
      .then(
        (result) => ({ result }),
        (error) => ({ error: { code: -32000, message: messageOf(error) } }),
      )
      .then((answer) => {
        this.#dialogs.delete(dialog);
        this.#peer.receive(JSON.stringify({ id: message.id, ...answer }));
      });
  }

  async #show(kind: keyof AgentUIHandlers, request: unknown, signal: AbortSignal): Promise<DialogResponse> {
    if (!this.#ui?.[kind]) return { status: "unavailable" };
    const answer = await this.#ui[kind](request as never, signal);
    if (kind === "confirm") return answer === true ? { status: "submitted", confirmed: true } : { status: "dismissed" };
    if (typeof answer === "string") return { status: "submitted", value: answer };
    return { status: kind === "notify" ? "submitted" : "dismissed" };
  }
}
