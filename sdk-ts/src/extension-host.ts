import { Call } from "./call.js";
import { CommandCallContext, Context, ToolCallContext } from "./context/context.js";
import { dispatch } from "./events/chain.js";
import { currentHostRPCClient } from "./host-client.js";
import { commandName, shortcutKey } from "./names.js";
import { Registry } from "./registry.js";
import { describeIssues } from "./schema.js";
import { Session } from "./session.js";
import type { EventResult } from "./types/events.js";
import type {
  CommandResult,
  ExtensionEntrypoint,
  InitializeParams,
  InitializeResult,
  ShortcutResult,
  ToolExecutionResult,
} from "./types/extension.js";
import { type Awaitable, isRecord } from "./values.js";
import type { ExecuteCommand, ExecuteShortcut, ExecuteTool, HandleEvent } from "./wire.js";

/** Gives the entry point its types. */
export function defineExtension(entrypoint: ExtensionEntrypoint): ExtensionEntrypoint {
  return entrypoint;
}

/** An entry point, or a module that exports one as its default. */
export type ExtensionSource = ExtensionEntrypoint | { default: ExtensionEntrypoint };

export async function loadExtension(source: ExtensionSource): Promise<ExtensionHost> {
  const entrypoint = typeof source === "function" ? source : source?.default;
  if (typeof entrypoint !== "function") throw new TypeError("an extension must be a function: see `defineExtension`");
  const host = new ExtensionHost();
  await entrypoint(host);
  return host;
}

/** The object behind `ext`: it takes registrations, and answers the host's requests with them. */
export class ExtensionHost extends Registry {
  #session: Session | undefined;
  #hasSessionEnded = false;

  initialize(params: InitializeParams): InitializeResult {
    const call = new Call(currentHostRPCClient());
    try {
      return this.#initialize(params, call);
    } finally {
      call.finish();
    }
  }

  executeTool(params: ExecuteTool, signal?: AbortSignal): Promise<ToolExecutionResult> {
    return this.#inProcess(signal, (call) => this.#executeTool(params, call));
  }

  executeCommand(params: ExecuteCommand, signal?: AbortSignal): Promise<CommandResult> {
    return this.#inProcess(signal, (call) => this.#executeCommand(params, call));
  }

  executeShortcut(params: ExecuteShortcut, signal?: AbortSignal): Promise<ShortcutResult | undefined> {
    return this.#inProcess(signal, (call) => this.#executeShortcut(params, call));
  }

  handleEvent(params: HandleEvent, signal?: AbortSignal): Promise<EventResult> {
    return this.#inProcess(signal, (call) => this.#handleEvent(params, call));
  }

  /** @internal Answers a request that came over a connection. */
  answer(method: string, params: unknown, call: Call): Awaitable<unknown> {
    switch (method) {
      case "extension.tool.execute":
        return this.#executeTool(params as ExecuteTool, call);
      case "extension.event.handle":
        return this.#handleEvent(params as HandleEvent, call);
      case "extension.command.execute":
        return this.#executeCommand(params as ExecuteCommand, call);
      case "extension.shortcut.execute":
        return this.#executeShortcut(params as ExecuteShortcut, call);
      case "extension.initialize":
        return this.#initialize(params as InitializeParams, call);
      default:
        throw new Error(`unknown method \`${method}\``);
    }
  }

  /** @internal Runs the `session.end` handlers, if the host left without sending the event. */
  async disconnected(): Promise<void> {
    this.#session?.ui.closeAll();
    if (!this.#session || this.#hasSessionEnded) return;
    const deliveries = this.#session.capabilities.additions?.observers ? [false, true] : [false];
    await Promise.allSettled(
      deliveries.map((observe) => this.handleEvent({ id: "host-disconnected", event: "session.end", observe })),
    );
  }

  get #ready(): Session {
    if (!this.#session) throw new Error("`extension.initialize` must come first");
    return this.#session;
  }

  #initialize(params: InitializeParams, call: Call): InitializeResult {
    if (typeof params.extension?.id !== "string") throw new Error("`extension.id` is missing");
    const session = new Session(params);
    const registration = this.describe(params, new Context(session, call));
    session.ui.listenTo(call.connection);
    this.#session = session;
    return registration;
  }

  async #inProcess<Result>(signal: AbortSignal | undefined, run: (call: Call) => Promise<Result>): Promise<Result> {
    signal?.throwIfAborted();
    const call = new Call(currentHostRPCClient());
    this.#ready.ui.listenTo(call.connection);
    const cancel = (): void => call.cancel(signal?.reason);
    signal?.addEventListener("abort", cancel);
    try {
      return await run(call);
    } finally {
      signal?.removeEventListener("abort", cancel);
      call.finish();
    }
  }

  async #executeTool({ name, input, context }: ExecuteTool, call: Call): Promise<ToolExecutionResult> {
    const ctx = new ToolCallContext(this.#ready, call, context);
    const tool = this.tools.get(name);
    if (!tool) throw new Error(`unknown tool \`${name}\``);
    const parsed = await tool.parse(input ?? {});
    if (parsed.issues) throw new Error(`invalid input for \`${name}\`: ${describeIssues(parsed.issues)}`);
    call.throwIfEnded();
    const result = await tool.registration.execute(parsed.value as never, ctx);
    if (typeof result === "string") return { content: result };
    // Upstream's host ends a process that answers in the wrong shape.
    const answer = result ?? {};
    if (!isRecord(answer) || typeof (answer.content ?? "") !== "string" || typeof (answer.error ?? "") !== "string") {
      throw new Error(`\`${name}\` must return a string, or an object whose \`content\` and \`error\` are strings`);
    }
    return answer;
  }

  async #executeCommand({ name, input, context, invocation }: ExecuteCommand, call: Call): Promise<CommandResult> {
    const typed = invocation ?? { raw: `/${name}`, commandName: name, args: [], flags: {} };
    const ctx = new CommandCallContext(this.#ready, call, context, typed);
    const command = this.commands.get(commandName(name));
    if (!command) throw new Error(`unknown command \`${name}\``);
    const parsed = await command.parse(input ?? {});
    if (parsed.issues) {
      ctx.log.info(`/${name} was passed on: ${describeIssues(parsed.issues)}`);
      return { action: "pass" };
    }
    call.throwIfEnded();
    return (await command.registration.execute(parsed.value as never, ctx)) ?? { action: "pass" };
  }

  async #executeShortcut({ key, context }: ExecuteShortcut, call: Call): Promise<ShortcutResult | undefined> {
    const shortcut = this.shortcuts.get(shortcutKey(key));
    if (!shortcut) throw new Error(`unknown shortcut \`${key}\``);
    const result = await shortcut.handler(new Context(this.#ready, call, context));
    if (!result) return undefined;
    if (this.#ready.capabilities.shortcuts?.submit !== true) {
      throw new Error("this host does not let a shortcut submit a message");
    }
    return result;
  }

  #handleEvent(delivery: HandleEvent, call: Call): Promise<EventResult> {
    const session = this.#ready;
    if (delivery.event === "session.end") this.#hasSessionEnded = true;
    const ctx = new Context(session, call, delivery.context);
    return dispatch(this.listeners, delivery, ctx, session.capabilities.additions ?? {});
  }
}
