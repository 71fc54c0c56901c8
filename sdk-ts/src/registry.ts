import { type Listener, listener, subscriptionsOf } from "./events/listeners.js";
import { redactingHandler } from "./events/redact.js";
import { checkProfileName, commandName, shortcutKey } from "./names.js";
import { type Parser, parserFor, publishedSchema } from "./schema.js";
import type { SharedContext } from "./types/context.js";
import type { EventHandler, EventName, EventSubscriptionOptions } from "./types/events.js";
import type {
  CommandRegistration,
  ExtensionAPI,
  ExtensionMetadata,
  ExtensionProfileRegistration,
  InitializeParams,
  InitializeResult,
  ShortcutOptions,
  ToolInputSchema,
  ToolRegistration,
} from "./types/extension.js";
import type { ProfileDefinition } from "./wire.js";

interface Callable<Registration> {
  registration: Registration;
  parse: Parser;
}

/** Collects what an extension registers, and describes it to the host. */
export class Registry implements ExtensionAPI {
  protected readonly metadata: ExtensionMetadata = {};
  protected readonly tools = new Map<string, Callable<ToolRegistration>>();
  /** By name and by alias. */
  protected readonly commands = new Map<string, Callable<CommandRegistration>>();
  protected readonly shortcuts = new Map<string, ShortcutOptions>();
  /** In the order in which they run. */
  protected readonly listeners: Listener[] = [];
  readonly #profiles = new Map<string, ProfileDefinition>();
  readonly #setups: ((ctx: SharedContext) => unknown)[] = [];

  setMetadata(metadata: ExtensionMetadata): void {
    Object.assign(this.metadata, metadata);
  }

  registerTool<Schema extends ToolInputSchema>(tool: ToolRegistration<Schema>): void {
    refuseDuplicate("tool", tool.name, this.tools);
    this.tools.set(tool.name, { registration: tool as ToolRegistration, parse: parserFor(tool.inputSchema) });
  }

  registerCommand<Schema extends ToolInputSchema | undefined = undefined>(command: CommandRegistration<Schema>): void {
    const names = [command.name, ...(command.aliases ?? [])].map(commandName);
    for (const name of names) refuseDuplicate("command", name, this.commands);
    const callable = { registration: command as CommandRegistration, parse: parserFor(command.inputSchema) };
    for (const name of names) this.commands.set(name, callable);
  }

  registerShortcut(key: string, options: ShortcutOptions): void {
    const canonical = shortcutKey(key);
    refuseDuplicate("shortcut", canonical, this.shortcuts);
    this.shortcuts.set(canonical, options);
  }

  registerProfile({ name, hidden = false, ...options }: ExtensionProfileRegistration): string {
    checkProfileName(name);
    refuseDuplicate("profile", name, this.#profiles);
    if (!["openai", "anthropic"].includes(options.provider) || !options.model?.trim()) {
      throw new Error(`profile \`${name}\` needs a model, and the provider \`openai\` or \`anthropic\``);
    }
    this.#profiles.set(name, { name, hidden, options });
    return name;
  }

  on<Name extends EventName>(event: Name, handler: EventHandler<Name>): void;
  on<Name extends EventName>(event: Name, options: EventSubscriptionOptions, handler: EventHandler<Name>): void;
  on(event: string, second: unknown, third?: unknown): void {
    const [options, handler] = typeof second === "function" ? [{}, second] : [second, third];
    if (typeof handler !== "function") throw new TypeError(`the handler for \`${event}\` must be a function`);
    this.listeners.push(listener(event, options as EventSubscriptionOptions, handler as Listener["handler"]));
    this.listeners.sort((first, other) => other.priority - first.priority);
  }

  redact(redactor: (text: string, ctx: SharedContext) => string): void {
    const handler = redactingHandler(redactor);
    this.on("tool.update", handler);
    this.on("tool.result", handler);
  }

  setup(register: (ctx: SharedContext) => undefined): void {
    this.#setups.push(register);
  }

  /** @internal What is registered, a line each, for a person to read. */
  summary(): string[] {
    return [
      ...[...this.tools].map(([name, { registration }]) => `tool     ${name}: ${registration.description}`),
      ...[...this.commands].map(([name, { registration }]) => `command  /${name}: ${registration.description}`),
      ...new Set(this.listeners.map(({ event }) => `event    ${event}`)),
    ];
  }

  protected describe({ extension, capabilities }: InitializeParams, ctx: SharedContext): InitializeResult {
    for (let register = this.#setups.shift(); register; register = this.#setups.shift()) {
      // A guard registered after the answer has gone would never be called.
      if (register(ctx) instanceof Promise) throw new Error("a `setup` function cannot be asynchronous");
    }
    if (this.#profiles.size > 0 && capabilities?.profiles?.remote !== true) {
      throw new Error("this extension registers profiles, which this host does not support");
    }
    const tools = [...this.tools.values()].map(({ registration }) => {
      const { name, description, outputSchema, timeoutInSec, effect, category, group, short } = registration;
      const inputSchema = publishedSchema(registration, ctx.log);
      return { name, description, inputSchema, outputSchema, timeoutInSec, effect, category, group, short };
    });
    const commands = [...new Set(this.commands.values())].map(({ registration }) => {
      const { name, description, aliases, kind, timeoutInSec } = registration;
      return { name, description, aliases, kind, timeoutInSec, inputSchema: publishedSchema(registration, ctx.log) };
    });
    const shortcuts = [...this.shortcuts].map(([key, { description }]) => ({ key, description }));
    return {
      ...this.metadata,
      name: this.metadata.name ?? extension.id,
      tools,
      commands,
      subscriptions: subscriptionsOf(this.listeners, capabilities?.additions ?? {}),
      ...(shortcuts.length > 0 && { shortcuts }),
      ...(this.#profiles.size > 0 && { profiles: [...this.#profiles.values()] }),
    };
  }
}

function refuseDuplicate(kind: string, name: string, registered: Map<string, unknown>): void {
  if (registered.has(name)) throw new Error(`duplicate ${kind} \`${name}\``);
}
