import { isAbsolute, join, resolve } from "node:path";
import { loadExtension } from "../extension-host.js";
import { settleWithin } from "../values.js";
import { AgentProcess } from "./agent-process.js";
import { flagsFor } from "./flags.js";
import { InlineExtension } from "./inline.js";
import type { ContentBlock } from "./run.js";
import type { ClientOptions, CreateSessionOptions, PermissionRequest } from "./types.js";

export { Run } from "./run.js";

const RELAY = "kodelet/extensionFrame";
const FAREWELL_MS = 1000;

interface Frame {
  sessionId: string;
  runId: string;
  extensionId: string;
  message?: object;
}

interface Question {
  toolCall: { toolCallId: string; toolName: string; rawInput: Record<string, unknown>; content: ContentBlock[] };
  options: { optionId: string; kind: string }[];
}

/** One session's side of the Agent Client Protocol. */
export class Connection {
  readonly cwd: string;
  readonly maxTurns: string | undefined;
  readonly #options: CreateSessionOptions;
  readonly #process: AgentProcess;
  readonly #inline = new Map<string, InlineExtension>();
  /** Aborts when the questions of the current run have become pointless. */
  #questions = new AbortController();
  #id = "";

  constructor(client: ClientOptions, options: CreateSessionOptions) {
    if (options.resume && options.parentConversationId)
      throw new TypeError("a resumed session cannot be given a parent");
    const places = [client.cwd, options.cwd].filter((place) => place !== undefined);
    this.cwd = client.runner
      ? places.reduce((base, place) => (isAbsolute(place) ? place : join(base, place)), ".")
      : resolve(...places);
    const flags = flagsFor(client, options);
    this.maxTurns = flags.get("max-turns");
    this.#options = options;
    this.#process = new AgentProcess(client, flags, (method, params) => this.#answer(method, params));
  }

  get id(): string {
    return this.#id;
  }

  async open(): Promise<void> {
    const { resume, extensions = [], parentConversationId } = this.#options;
    const { peer } = this.#process;
    await peer.request("initialize", {
      protocolVersion: 1,
      clientCapabilities: { _meta: { sessionExtensions: { version: 1 } } },
      clientInfo: { name: "kodelet-sdk", version: "0.1.0" },
    });
    const _meta = {
      ...(extensions.length > 0 && {
        sessionExtensions: { version: 1, extensionIds: extensions.map((_, index) => `inline-${index + 1}`) },
      }),
      ...(parentConversationId && { conversationHierarchy: { version: 1, parentConversationId } }),
    };
    const opened = await peer.request(resume ? "session/load" : "session/new", {
      sessionId: resume,
      cwd: this.cwd,
      mcpServers: [],
      _meta,
    });
    this.#id = resume ?? (opened as { sessionId: string }).sessionId;
  }

  async prompt(prompt: object[], onUpdate: (update: never) => void): Promise<{ stopReason?: string }> {
    const stopListening = this.#process.peer.onNotification((method, params) => {
      if (method === "session/update") onUpdate((params as { update: never }).update);
    });
    try {
      return await this.request("session/prompt", { prompt });
    } finally {
      stopListening();
      this.#questions.abort();
      this.#questions = new AbortController();
    }
  }

  request<Result>(method: string, params: object): Promise<Result> {
    return this.#process.peer.request(method, { sessionId: this.#id, ...params }) as Promise<Result>;
  }

  cancel(): void {
    void this.#process.peer.notify("session/cancel", { sessionId: this.#id });
  }

  async close(): Promise<void> {
    await this.#process.stop();
    await settleWithin(FAREWELL_MS, Promise.all([...this.#inline.values()].map((inline) => inline.close())));
  }

  #answer(method: string, params: unknown): unknown {
    if (method === RELAY) return this.#relay(params as Frame);
    if (method === "session/request_permission" && this.#options.onPermissionRequest)
      return this.#decide(params as Question);
    throw new Error(`\`${method}\` is not handled`);
  }

  #relay({ message, sessionId, runId, extensionId }: Frame): object {
    const key = `${runId} ${extensionId}`;
    let inline = this.#inline.get(key);
    if (!message) {
      this.#inline.delete(key);
      void inline?.close();
      return {};
    }
    if (!inline) {
      const source = this.#options.extensions?.[Number(extensionId.replace("inline-", "")) - 1];
      if (!source) throw new Error(`there is no extension \`${extensionId}\``);
      const send = (frame: object): Promise<unknown> =>
        this.#process.peer.request(RELAY, { sessionId, runId, extensionId, ...frame });
      inline = new InlineExtension(loadExtension(source), send, this.#options.ui);
      this.#inline.set(key, inline);
    }
    inline.receive(message);
    return {};
  }

  async #decide({ toolCall: { toolCallId, toolName, rawInput, content }, options }: Question): Promise<object> {
    const diffs = content
      .filter((block) => block.type === "diff")
      .map(({ path, oldText, newText }) => ({ path, oldText, newText })) as PermissionRequest["diffs"];
    const request = { toolCallId, toolName, input: rawInput, reason: content.at(-1)?.content?.text ?? "", diffs };
    const answer = await this.#options.onPermissionRequest?.(request, this.#questions.signal);
    const kinds =
      answer === "always" ? ["allow_always", "allow_once"] : [answer === true ? "allow_once" : "reject_once"];
    const chosen = kinds.flatMap((kind) => options.filter((option) => option.kind === kind))[0];
    return { outcome: chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" } };
  }
}
