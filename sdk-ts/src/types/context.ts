import type * as wire from "../wire.js";
import type { UIContext } from "./ui.js";

export type BaseCallContext = wire.CallContext;

/** Files in the extension's private folder. A path that leaves the folder throws. */
export interface StorageContext {
  readonly dataDir: string;
  /** Undefined if the file is missing. */
  readText(path: string): Promise<string | undefined>;
  readJson<T = unknown>(path: string): Promise<T | undefined>;
  /** Atomic: a reader sees the old file or the new one. Creates parent folders. */
  writeText(path: string, text: string): Promise<void>;
  writeJson(path: string, value: unknown): Promise<void>;
}

export interface PathContext {
  /** An absolute path. Throws if it is outside `cwd`; symbolic links are not followed. */
  resolveWorkspacePath(path: string): string;
  relativeToWorkspace(path: string): string;
}

export interface FileInfo {
  name: string;
  path: string;
  type: "file" | "dir" | "other";
}

/** A relative path must stay inside `cwd`. An absolute one may lead anywhere. */
export interface FileSystemContext {
  exists(path: string): Promise<boolean>;
  readText(path: string): Promise<string>;
  writeText(path: string, text: string): Promise<void>;
  list(path: string): Promise<FileInfo[]>;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

export interface ProcessExecOptions {
  cwd?: string;
  timeoutMs?: number;
}

export interface ProcessSpawnOptions {
  cwd?: string;
  detach?: boolean;
}

/** Runs programs without a shell. Cancelling the call stops those that are not detached. */
export interface ProcessContext {
  /** Never rejects: a failure to start, a timeout or over 10 MiB of output is exit code 1. */
  exec(command: string, args?: string[], options?: ProcessExecOptions): Promise<ExecResult>;
  /** Logs the output, and rejects on a non-zero exit. With `detach`, resolves once started. */
  spawn(command: string, args?: string[], options?: ProcessSpawnOptions): Promise<void>;
}

export interface EnvContext {
  get(name: string): string | undefined;
}

/** Warnings and errors reach the user. The rest goes to the extension's log. */
export type LogContext = Record<
  "debug" | "info" | "warn" | "error",
  (message: string, fields?: Record<string, unknown>) => void
>;

export interface BackgroundTaskLease {
  /** Absent on a host whose extensions outlive the run anyway. */
  readonly id?: string;
  close(): Promise<void>;
}

export interface BrowserConnection extends wire.BrowserLease {
  release(): Promise<void>;
}

export type ConversationForkOptions = wire.ForkConversation;

export interface SharedContext extends BaseCallContext {
  /** The workspace, as an absolute path. */
  readonly cwd: string;
  readonly runnerId?: string;
  /** The user's `extensions.settings.ID.config`. Parse it with a schema before you rely on it. */
  readonly config: Record<string, unknown>;
  /** Aborts on cancellation, on disconnection, and when the handler ends. */
  readonly signal: AbortSignal;
  readonly storage: StorageContext;
  readonly path: PathContext;
  readonly fs: FileSystemContext;
  readonly process: ProcessContext;
  readonly env: EnvContext;
  readonly log: LogContext;
  readonly ui: UIContext;
  /** Keeps the extension alive after the run, until the lease is closed. */
  acquireBackgroundTask(description?: string): Promise<BackgroundTaskLease>;
}

export interface ToolContext extends SharedContext {
  /** Shows a snapshot of progress in place of the last one. It need not be awaited. */
  update(content: string, data?: Record<string, unknown>): Promise<void>;
  /** Saves a copy of the conversation, and gives its id. */
  forkConversation(options?: ConversationForkOptions): Promise<string>;
  readonly browser: { acquire(): Promise<BrowserConnection> };
}

export interface CommandContext extends SharedContext {
  /** What the user typed. */
  readonly input: wire.CommandInvocation;
}

export type EventContext = SharedContext;
export type ShortcutContext = SharedContext;
