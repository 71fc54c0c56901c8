import { resolve } from "node:path";
import type { Call } from "../call.js";
import type { Session } from "../session.js";
import type * as api from "../types/context.js";
import type { UIContext } from "../types/ui.js";
import { isRecord } from "../values.js";
import type { CallContext, CommandInvocation } from "../wire.js";
import { createFileSystem, createPaths } from "./files.js";
import { acquireBackgroundTask, acquireBrowser, forkConversation } from "./host-services.js";
import { createProcess } from "./process.js";
import { createStorage } from "./storage.js";
import { createUI } from "./ui.js";
import { Updates } from "./updates.js";

const env: api.EnvContext = { get: (name) => process.env[name] };

/**
 * A handler's `ctx`. Helpers are getters, so a call pays only for those that it uses, and methods
 * are returned bound, so `ctx` can be destructured.
 */
export class Context implements api.SharedContext {
  readonly conversationId: string | undefined;
  readonly sessionId: string | undefined;
  readonly uiScopeId: string | undefined;
  readonly provider: string | undefined;
  readonly model: string | undefined;
  readonly profile: string | undefined;
  readonly recipeName: string | undefined;
  readonly invokedBy: string | undefined;
  readonly runnerId: string | undefined;
  readonly #session: Session;
  readonly #call: Call;
  readonly #cwd: string | undefined;
  #storage: api.StorageContext | undefined;
  #path: api.PathContext | undefined;
  #fs: api.FileSystemContext | undefined;
  #process: api.ProcessContext | undefined;
  #ui: UIContext | undefined;

  constructor(session: Session, call: Call, context?: CallContext) {
    this.#session = session;
    this.#call = call;
    this.#cwd = context?.cwd;
    this.conversationId = context?.conversationId;
    this.sessionId = context?.sessionId;
    this.uiScopeId = context?.uiScopeId;
    this.provider = context?.provider;
    this.model = context?.model;
    this.profile = context?.profile;
    this.recipeName = context?.recipeName;
    this.invokedBy = context?.invokedBy;
    this.runnerId = session.extension.runnerId;
  }

  get cwd(): string {
    return resolve(this.#cwd || this.#session.extension.cwd || ".");
  }

  get config(): Record<string, unknown> {
    const { config } = this.#session.extension;
    return isRecord(config) ? config : {};
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get env(): api.EnvContext {
    return env;
  }

  get log(): api.LogContext {
    return this.#session.log;
  }

  get storage(): api.StorageContext {
    this.#storage ??= createStorage(this.#session.extension);
    return this.#storage;
  }

  get path(): api.PathContext {
    this.#path ??= createPaths(this.cwd);
    return this.#path;
  }

  get fs(): api.FileSystemContext {
    this.#fs ??= createFileSystem(this.cwd);
    return this.#fs;
  }

  get process(): api.ProcessContext {
    this.#process ??= createProcess(this.path, this.#call);
    return this.#process;
  }

  get ui(): UIContext {
    this.#ui ??= createUI(this.#call, this.#session.ui, this.uiScopeId ?? "");
    return this.#ui;
  }

  get acquireBackgroundTask(): api.SharedContext["acquireBackgroundTask"] {
    return (description) => acquireBackgroundTask(this.#call, this.#session.capabilities, description);
  }
}

export class ToolCallContext extends Context implements api.ToolContext {
  readonly #call: Call;
  readonly #capabilities: Session["capabilities"];
  #updates: Updates | undefined;

  constructor(session: Session, call: Call, context: CallContext | undefined) {
    super(session, call, context);
    this.#call = call;
    this.#capabilities = session.capabilities;
  }

  get update(): api.ToolContext["update"] {
    if (this.#capabilities.toolUpdates !== true) return async () => {};
    this.#updates ??= new Updates(this.#call);
    return this.#updates.send;
  }

  get forkConversation(): api.ToolContext["forkConversation"] {
    return (options) => forkConversation(this.#call, this.#capabilities, options);
  }

  get browser(): api.ToolContext["browser"] {
    return { acquire: () => acquireBrowser(this.#call, this.#capabilities) };
  }
}

export class CommandCallContext extends Context implements api.CommandContext {
  readonly input: CommandInvocation;

  constructor(session: Session, call: Call, context: CallContext | undefined, invocation: CommandInvocation) {
    super(session, call, context);
    // Upstream's host sends null for an empty list or map.
    this.input = { ...invocation, args: invocation.args ?? [], flags: invocation.flags ?? {} };
  }
}
