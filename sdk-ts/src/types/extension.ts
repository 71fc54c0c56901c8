import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Awaitable } from "../values.js";
import type * as wire from "../wire.js";
import type { CommandContext, SharedContext, ShortcutContext, ToolContext } from "./context.js";
import type { EventHandler, EventName, EventSubscriptionOptions } from "./events.js";

export type JSONSchema = Record<string, unknown>;

/** Zod or any other Standard Schema, which parses the input; or a JSON Schema, which does not. */
export type ToolInputSchema = StandardSchemaV1 | JSONSchema;

export type InputOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Record<string, unknown>;

export type InitializeParams = wire.InitializeParams;
export type InitializeResult = wire.InitializeResult &
  Required<Pick<wire.InitializeResult, "name" | "tools" | "commands" | "subscriptions">>;
export type ExtensionMetadata = Pick<wire.InitializeResult, "name" | "version" | "lazy">;

export type ToolEffect = wire.Effect;
export type ToolAttachment = wire.Attachment;
export type ToolUpdateRequest = wire.ToolUpdateRequest;

export interface ToolPresentation {
  summary: string;
  body?: string;
  format?: "text" | "markdown";
}

/** For user interfaces. A model never sees it. */
export interface ExtensionToolData extends Record<string, unknown> {
  presentation?: ToolPresentation;
}

export interface ToolExecutionResult extends Omit<wire.ToolExecutionResult, "data"> {
  data?: ExtensionToolData;
}

export interface ToolRegistration<Schema extends ToolInputSchema = ToolInputSchema>
  extends Omit<wire.ToolDefinition, "inputSchema" | "outputSchema"> {
  inputSchema: Schema;
  /** Published in place of `inputSchema`, for a library that cannot write JSON Schema itself. */
  jsonSchema?: JSONSchema;
  /** Describes `structuredContent`. */
  outputSchema?: JSONSchema;
  execute(input: InputOf<Schema>, ctx: ToolContext): Awaitable<string | ToolExecutionResult>;
}

export type CommandKind = wire.CommandKind;
export type CommandInvocation = wire.CommandInvocation;
export type CommandFlagValue = CommandInvocation["flags"][string];

export interface CommandPassResult {
  action: "pass";
}

export interface CommandRespondResult {
  action: "respond";
  response: string;
}

export interface CommandRunAgentResult extends Pick<wire.CommandResult, "display" | "recipeName"> {
  action: "runAgent";
  prompt: string;
}

export type CommandResult = CommandPassResult | CommandRespondResult | CommandRunAgentResult;

export interface CommandRegistration<Schema extends ToolInputSchema | undefined = ToolInputSchema | undefined>
  extends Omit<wire.CommandDefinition, "inputSchema"> {
  /** Values arrive as strings. Input that does not fit passes the command on. */
  inputSchema?: Schema;
  /** Published in place of `inputSchema`, for a library that cannot write JSON Schema itself. */
  jsonSchema?: JSONSchema;
  // biome-ignore lint/suspicious/noConfusingVoidType: returning nothing passes the command on
  execute(input: InputOf<Schema>, ctx: CommandContext): Awaitable<CommandResult | undefined | void>;
}

export interface ShortcutSubmitResult {
  action: "submit";
  message: string;
}

export type ShortcutResult = ShortcutSubmitResult;

export interface ShortcutOptions {
  description?: string;
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return anything
  handler(ctx: ShortcutContext): Awaitable<ShortcutResult | undefined | void>;
}

/** Further members are the host's configuration keys, in snake_case. */
export interface ExtensionProfileOptions extends Record<string, unknown> {
  provider: "openai" | "anthropic";
  model: string;
}

export interface ExtensionProfileRegistration extends ExtensionProfileOptions {
  name: string;
  hidden?: boolean;
}

/** What an extension's entry point receives. */
export interface ExtensionAPI {
  /** Merges with what was set before. */
  setMetadata(metadata: ExtensionMetadata): void;
  registerTool<Schema extends ToolInputSchema>(tool: ToolRegistration<Schema>): void;
  registerCommand<Schema extends ToolInputSchema | undefined = undefined>(command: CommandRegistration<Schema>): void;
  registerShortcut(key: string, options: ShortcutOptions): void;
  /** Returns the profile's name. */
  registerProfile(profile: ExtensionProfileRegistration): string;
  on<Name extends EventName>(event: Name, handler: EventHandler<Name>): void;
  on<Name extends EventName>(event: Name, options: EventSubscriptionOptions, handler: EventHandler<Name>): void;
  /** Applies `redactor` to every string of every tool's results and updates. */
  redact(redactor: (text: string, ctx: SharedContext) => string): void;
  /** Runs `register` once `ctx.config` is known, to register more. A throw fails the start. */
  setup(register: (ctx: SharedContext) => undefined): void;
}

export type ExtensionEntrypoint = (ext: ExtensionAPI) => Awaitable<void>;
