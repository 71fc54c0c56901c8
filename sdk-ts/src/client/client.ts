import { EventEmitter } from "node:events";
import type { Connection, Run } from "./connection.js";
import type {
  AgentEventData,
  AgentResponse,
  AgentStreamEvent,
  ClientOptions,
  CreateSessionOptions,
  RunOptions,
  SessionSteerResult,
} from "./types.js";

type Events = { [Type in keyof AgentEventData]: [Type extends "event" ? AgentStreamEvent : AgentStreamEvent<Type>] };

/** Runs agent sessions from an application, each in a `kodelet acp` process of its own. */
export class Client {
  readonly #options: ClientOptions;
  readonly #sessions = new Set<Session>();
  #closings = 0;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
  }

  async createSession(options: CreateSessionOptions = {}): Promise<Session> {
    // Loaded only now, so that extensions which import this package do not pay for it.
    const closings = this.#closings;
    const { Connection, Run } = await import("./connection.js");
    if (closings !== this.#closings) throw new Error("the client was closed");
    const connection = new Connection(this.#options, options);
    const session: Session = new Session(connection, Run, () => this.#sessions.delete(session));
    this.#sessions.add(session);
    try {
      await connection.open();
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  async close(): Promise<void> {
    this.#closings++;
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }
}

/** One conversation. Every event is emitted under its type, and under `event`. */
export class Session extends EventEmitter<Events> {
  readonly #connection: Connection;
  readonly #Run: typeof Run;
  readonly #onClosed: () => void;
  /** Cancels the run that is under way. */
  #run: AbortController | undefined;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(connection: Connection, run: typeof Run, onClosed: () => void) {
    super();
    this.#connection = connection;
    this.#Run = run;
    this.#onClosed = onClosed;
  }

  /** Also the conversation's id, for `resume`. */
  get id(): string {
    return this.#connection.id;
  }

  get cwd(): string {
    return this.#connection.cwd;
  }

  /** A cancelled run resolves too, with the `stopReason` "cancelled". */
  async runAndWait(options: RunOptions): Promise<AgentResponse> {
    if (this.#closing) throw new Error("the session is closed");
    if (this.#run) throw new Error("the session is already running; use `steer`, or wait");
    if (options.maxTurns !== undefined && String(options.maxTurns) !== this.#connection.maxTurns) {
      throw new Error("`maxTurns` is fixed when the session is created");
    }
    options.signal?.throwIfAborted();
    this.#run = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, this.#run.signal]) : this.#run.signal;
    try {
      return await new this.#Run(this.#connection, (event) => {
        if (event.type !== "event") (this as EventEmitter).emit(event.type, event);
        this.emit("event", event);
      }).finish({ ...options, signal });
    } finally {
      this.#run = undefined;
    }
  }

  /** Adds a message before the model's next step. */
  async steer(text: string): Promise<SessionSteerResult> {
    if (!this.#run) throw new Error("no run is active; use `runAndWait`");
    if (text.trim() === "") throw new Error("the steering message is blank");
    return this.#connection.request("_session/steering", {
      prompt: [{ type: "text", text }],
      _meta: { steering: { idleBehavior: "promptRequired" } },
    });
  }

  cancel(): void {
    this.#run?.abort();
  }

  close(): Promise<void> {
    this.#closing ??= this.#connection.close().finally(this.#onClosed);
    return this.#closing;
  }
}
