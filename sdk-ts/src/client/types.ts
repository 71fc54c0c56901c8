import type { ChildProcess, SpawnOptions } from "node:child_process";
import type { ExtensionSource } from "../extension-host.js";
import type { UIConfirmRequest, UIInputRequest, UINotifyRequest, UISelectRequest } from "../types/ui.js";
import type { Awaitable } from "../values.js";
import type { Profile } from "./profile.js";

export type SpawnFunction = (command: string, args: string[], options: SpawnOptions) => ChildProcess;

export interface ClientOptions {
  /** `kodelet` on the `PATH` by default. */
  command?: string;
  /** The sessions' directory. With a runner, it is on that machine. */
  cwd?: string;
  /** Laid over this process's environment. Undefined removes a variable. */
  env?: Record<string, string | undefined>;
  spawn?: SpawnFunction;
  runner?: string;
  /** Refused: there is no server. */
  server?: string;
}

/** The flags of `kodelet acp`. Restrictions only narrow what the configuration allows. */
export interface ExecutionOptions {
  provider?: string;
  model?: string;
  weakModel?: string;
  reasoningEffort?: string;
  maxTokens?: number;
  weakModelMaxTokens?: number;
  thinkingBudgetTokens?: number;
  maxTurns?: number;
  useWeakModel?: boolean;
  noTools?: boolean;
  noExtensions?: boolean;
  noSkills?: boolean;
  enableFSSearchTools?: boolean;
  /** Empty allows none. */
  allowedTools?: string[];
  allowedCommands?: string[];
  /** Only `off` is supported. */
  codeMode?: "off" | "on" | "only";
}

export type ProfileInput = string | Profile | Record<string, unknown>;

/** They answer the dialogs of inline extensions. One that is missing counts as nobody to ask. */
export interface AgentUIHandlers {
  input?(request: UIInputRequest, signal?: AbortSignal): Awaitable<string | undefined>;
  confirm?(request: UIConfirmRequest, signal?: AbortSignal): Awaitable<boolean>;
  select?(request: UISelectRequest, signal?: AbortSignal): Awaitable<string | undefined>;
  notify?(request: UINotifyRequest, signal?: AbortSignal): Awaitable<void>;
}

export interface PermissionRequest {
  toolCallId: string;
  toolName: string;
  /** Exactly what will run, after every guard's rewrite. */
  input: Record<string, unknown>;
  /** Why a person is asked. */
  reason: string;
  diffs: { path: string; oldText: string | null; newText: string }[];
}

/** Only `true` and `"always"` let the call run. */
export type PermissionHandler = (request: PermissionRequest, signal: AbortSignal) => Awaitable<boolean | "always">;

export interface CreateSessionOptions {
  cwd?: string;
  /** A conversation's id. */
  resume?: string;
  parentConversationId?: string;
  profile?: ProfileInput;
  options?: ExecutionOptions;
  maxTurns?: number;
  /** They run in this process, for as long as the session. */
  extensions?: ExtensionSource[];
  ui?: AgentUIHandlers;
  /** Without one, every call that needs approval is refused. */
  onPermissionRequest?: PermissionHandler;
  /** Refused: there are no runner profiles. */
  environmentProfile?: string;
  /** No effect. */
  streaming?: boolean;
  /** No effect. */
  extensionTransport?: string;
}

export interface RunOptions {
  message: string;
  /** Data URLs, or paths on the agent's machine. */
  images?: string[];
  signal?: AbortSignal;
  /** Must be the session's. */
  maxTurns?: number;
}

export interface AgentResponse {
  /** All that the model said, also before tool calls. */
  content: string;
  conversationId: string;
  /** With only the last `tool.update` of each call. */
  events: AgentStreamEvent[];
  exitCode: 0;
  stopReason?: string;
}

export interface ToolResultData {
  toolName: string;
  toolCallId: string;
  result: string;
  status: string;
}

export interface AgentEventData {
  "agent.start": { message: string };
  "user.message": { content: string };
  "assistant.thinking_start": Record<string, never>;
  "assistant.thinking_delta": { deltaContent: string };
  "assistant.thinking_end": Record<string, never>;
  "assistant.message_delta": { deltaContent: string };
  "assistant.content_end": Record<string, never>;
  "assistant.message": { content: string };
  "tool.call": { toolName: string; toolCallId: string; input: unknown; rawInput: string };
  "tool.update": ToolResultData;
  "tool.result": ToolResultData;
  "context.compacted": { compaction: { id: string; method: string; createdAt: string }; beforeCurrentUser: boolean };
  "agent.end": AgentResponse;
  "agent.error": { message: string };
  /** Any other update, such as a plan. */
  event: unknown;
}

export type AgentStreamEvent<Type extends keyof AgentEventData = keyof AgentEventData> = {
  [Each in Type]: { type: Each; data: AgentEventData[Each]; conversationId: string; raw?: unknown };
}[Type];

export interface SessionSteerResult {
  outcome: "injected" | "startedNewTurn" | "promptRequired" | "failed";
  reason?: string;
}
