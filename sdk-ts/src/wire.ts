// Generated from protocol-spec/schema/protocol.schema.json by `npm run generate`. Do not edit.

export type RunStatus = "succeeded" | "failed" | "canceled";
export type AttachmentKind = "image";
export type FileOperation = "add" | "delete" | "update";
export type FileKind = "file" | "directory";
export type SurfaceInputKind = "key" | "mouse" | "focus" | "blur";
export type MouseAction = "press" | "release" | "motion";
export type MouseButton =
  "left" | "middle" | "right" | "wheelUp" | "wheelDown" | "wheelLeft" | "wheelRight" | "none";
export type FrameLine =
  | string
  | {
      spans: StyledSpan[];
    };
export type CommandAction = ("respond" | "runAgent") | "pass";
export type CommandKind = "command" | "recipe";
/**
 * The most that a tool does to the world.
 */
export type Effect = "read" | "write" | "command";
export type ShortcutAction = "submit";
export type DialogStatus = ("submitted" | "dismissed" | "timeout") | "unavailable";
export type SurfaceAnchor =
  | "center"
  | "top"
  | "bottom"
  | "left"
  | "right"
  | "topLeft"
  | "topRight"
  | "bottomLeft"
  | "bottomRight";
/**
 * A number of cells, or a share such as `"50%"`.
 */
export type SizeValue = number | string;
export type WidgetPlacement = "aboveComposer" | "belowComposer";

export interface Protocol {
  error: RpcError;
  events: {
    "agent.end": AgentEnd;
    "agent.finished": AgentFinished;
    "agent.init": AgentInit;
    "agent.start": AgentStart;
    "resources.discover": ResourcesDiscover;
    "session.end": SessionEnd;
    "session.start": SessionStart;
    "tool.call": ToolCall;
    "tool.result": ToolResult;
    "tool.update": ToolUpdate;
    "turn.end": TurnEnd;
    "turn.start": TurnStart;
    "user.message": UserMessage;
  };
  metadata: {
    apply_patch: ApplyPatchMetadata;
    bash: BashMetadata;
    blocked: BlockedMetadata;
    extension_tool: ExtensionToolMetadata;
    file_edit: FileEditMetadata;
    file_read: FileReadMetadata;
    file_write: FileWriteMetadata;
    glob_tool: GlobMetadata;
    grep_tool: GrepMetadata;
    list_dir: GlobMetadata;
    skill: SkillMetadata;
    web_fetch: WebFetchMetadata;
  };
  notifications: {
    "$/cancelRequest": Cancel;
    "extension.ui.surface.closed": SurfaceClosed;
    "extension.ui.surface.input": SurfaceInput;
    "extension.ui.surface.resize": SurfaceResize;
    "kodelet.ui.capabilities": PersistentUiCapabilities;
    "kodelet.ui.surface.frame": SurfaceFrame;
  };
  requests: {
    "extension.command.execute": {
      params: ExecuteCommand;
      result: CommandResult;
    };
    "extension.event.handle": {
      params: HandleEvent;
      result: EventResult;
    };
    "extension.initialize": {
      params: InitializeParams;
      result: InitializeResult;
    };
    "extension.shortcut.execute": {
      params: ExecuteShortcut;
      result: ShortcutResult;
    };
    "extension.tool.execute": {
      params: ExecuteTool;
      result: ToolExecutionResult;
    };
    "kodelet.browser.acquire": {
      params: AcquireBrowser;
      result: BrowserLease;
    };
    "kodelet.browser.release": {
      params: ReleaseBrowser;
      result: Released;
    };
    "kodelet.conversation.fork": {
      params: ForkConversation;
      result: ForkedConversation;
    };
    "kodelet.runtime.background.acquire": {
      params: AcquireLease;
      result: Lease;
    };
    "kodelet.runtime.background.release": {
      params: ReleaseLease;
      result: Released;
    };
    "kodelet.tool.update": {
      params: ToolUpdateRequest;
      result: Accepted;
    };
    "kodelet.ui.confirm": {
      params: ConfirmRequest;
      result: DialogResponse;
    };
    "kodelet.ui.input": {
      params: InputRequest;
      result: DialogResponse;
    };
    "kodelet.ui.notify": {
      params: NotifyRequest;
      result: DialogResponse;
    };
    "kodelet.ui.select": {
      params: SelectRequest;
      result: DialogResponse;
    };
    "kodelet.ui.surface.close": {
      params: CloseSurface;
      result: FrameAck;
    };
    "kodelet.ui.surface.open": {
      params: OpenSurface;
      result: FrameAck;
    };
    "kodelet.ui.transcript.append": {
      params: AppendTranscript;
      result: Accepted;
    };
    "kodelet.ui.widget.frame": {
      params: WidgetFrame;
      result: FrameAck;
    };
    "kodelet.ui.widget.remove": {
      params: RemoveWidget;
      result: FrameAck;
    };
    "kodelet.ui.widget.set": {
      params: SetWidget;
      result: FrameAck;
    };
  };
}
/**
 * The `error` member of a response.
 */
export interface RpcError {
  code: number;
  data?: unknown;
  message: string;
}
/**
 * The model has replied without calling a tool.
 */
export interface AgentEnd {
  messages: AgentMessage[];
}
export interface AgentMessage {
  content: string;
  role: string;
}
export interface AgentFinished {
  error?: string;
  /**
   * `completed`, `turn_limit`, `error`, `canceled` or `deadline_exceeded`.
   */
  reason?: string;
  status: RunStatus;
}
/**
 * Sent before every request to the model.
 */
export interface AgentInit {
  allowedTools: string[];
  systemPrompt: string;
}
export interface AgentStart {}
export interface ResourcesDiscover {}
export interface SessionEnd {}
export interface SessionStart {}
/**
 * Sent before a tool runs.
 */
export interface ToolCall {
  /**
   * A later handler rewrote the input: judge it again. A further rewrite is ignored.
   */
  recheck?: boolean;
  tool: ToolCallDetails;
}
export interface ToolCallDetails {
  callId: string;
  /**
   * For a shell call: every simple command in it, also inside wrappers and substitutions.
   */
  commands?: ShellCommand[];
  input: unknown;
  name: string;
  /**
   * The files that the call names, as absolute paths with links resolved.
   */
  paths?: string[];
}
export interface ShellCommand {
  /**
   * With quotes removed. A word that the shell must expand is given as written.
   */
  args: string[];
  /**
   * The program or an argument is known only once the shell runs.
   */
  dynamic?: boolean;
  /**
   * The base name of the program. Empty in a last entry that stands for whatever could not be parsed.
   */
  program: string;
}
/**
 * A tool's final output, before anyone sees it.
 */
export interface ToolResult {
  tool: ToolResultDetails;
}
export interface ToolResultDetails {
  callId: string;
  input: unknown;
  name: string;
  output: ToolOutput;
}
/**
 * The text is inside `metadata`, whose shape `metadataType` names.
 */
export interface ToolOutput {
  attachments?: Attachment[];
  /**
   * The result's `structuredContent`.
   */
  data?: unknown;
  error?: string;
  metadata?: unknown;
  metadataType?: string;
  success: boolean;
  /**
   * RFC 3339.
   */
  timestamp: string;
  toolName: string;
}
/**
 * An image for the user, given by exactly one of `path` and `data`.
 */
export interface Attachment {
  alt?: string;
  /**
   * Plain base64.
   */
  data?: string;
  filename?: string;
  mimeType?: string;
  path?: string;
  type: AttachmentKind;
}
/**
 * A snapshot of a running tool's output, before anyone sees it.
 */
export interface ToolUpdate {
  tool: ToolResultDetails;
}
export interface TurnEnd {
  response: string;
  turnNumber: number;
}
export interface TurnStart {
  /**
   * From 1 for each prompt.
   */
  turnNumber: number;
}
export interface UserMessage {
  message: string;
}
export interface ApplyPatchMetadata {
  changes: FileChange[];
}
export interface FileChange {
  movePath?: string;
  newContent?: string;
  oldContent?: string;
  operation: FileOperation & string;
  path: string;
  unifiedDiff?: string;
}
export interface BashMetadata {
  command: string;
  /**
   * Nanoseconds.
   */
  executionTime: number;
  exitCode: number;
  /**
   * Standard output and standard error together.
   */
  output: string;
  truncation?: Truncation;
  workingDir?: string;
}
export interface Truncation {
  maxBytes: number;
  totalBytes: number;
  totalLines: number;
  truncated: boolean;
}
/**
 * The `metadata` of a call that was refused.
 */
export interface BlockedMetadata {
  reason: string;
  tool_name: string;
}
/**
 * The `metadata` of an extension's tool.
 */
export interface ExtensionToolMetadata {
  data?: unknown;
  /**
   * Nanoseconds.
   */
  executionTime: number;
  extensionId: string;
  /**
   * The result's `content`.
   */
  output: string;
  toolName: string;
  truncated?: boolean;
}
export interface FileEditMetadata {
  edits: FileEdit[];
  filePath: string;
  language?: string;
  replaceAll?: boolean;
  replacedCount?: number;
  unifiedDiff?: string;
}
export interface FileEdit {
  endLine: number;
  newContent: string;
  oldContent: string;
  startLine: number;
}
export interface FileReadMetadata {
  filePath: string;
  language?: string;
  lineLimit: number;
  lines: string[];
  /**
   * The number of the first line, from 1.
   */
  offset: number;
  remainingLines?: number;
  truncated: boolean;
}
export interface FileWriteMetadata {
  content: string;
  filePath: string;
  language?: string;
  size: number;
  unifiedDiff?: string;
}
/**
 * Of `glob_tool` and `list_dir`.
 */
export interface GlobMetadata {
  files: FileEntry[];
  path?: string;
  pattern: string;
  truncated: boolean;
}
export interface FileEntry {
  language?: string;
  /**
   * RFC 3339.
   */
  modTime: string;
  path: string;
  size: number;
  type: FileKind & string;
}
export interface GrepMetadata {
  include?: string;
  maxResults?: number;
  path?: string;
  pattern: string;
  results: GrepFile[];
  truncated: boolean;
  /**
   * `file_limit` or `output_size`.
   */
  truncationReason?: string;
}
export interface GrepFile {
  filePath: string;
  language?: string;
  matches: GrepLine[];
}
export interface GrepLine {
  content: string;
  isContext?: boolean;
  lineNumber: number;
  matchEnd: number;
  /**
   * Byte offsets in `content`.
   */
  matchStart: number;
}
export interface SkillMetadata {
  /**
   * What the model is given.
   */
  content: string;
  description: string;
  directory: string;
  skillName: string;
  tier: string;
}
export interface WebFetchMetadata {
  content: string;
  contentType: string;
  /**
   * `markdown`, `saved` or `ai_extracted`.
   */
  processedType: string;
  prompt?: string;
  savedPath?: string;
  size: number;
  url: string;
}
/**
 * The sender no longer waits for the request with this id.
 */
export interface Cancel {
  id: unknown;
}
/**
 * The host closed a surface.
 */
export interface SurfaceClosed {
  id: string;
  /**
   * The sequence of the frame that opened it.
   */
  openSequence: number;
  scopeId?: string;
}
export interface SurfaceInput {
  alt?: boolean;
  ctrl?: boolean;
  id: string;
  /**
   * Such as `a`, `enter` or `ctrl+c`.
   */
  key?: string;
  kind: SurfaceInputKind;
  mouse?: MouseInput;
  scopeId?: string;
  sequence: number;
  shift?: boolean;
  text?: string;
}
/**
 * Coordinates are relative to the surface.
 */
export interface MouseInput {
  action: MouseAction;
  alt?: boolean;
  button: MouseButton;
  ctrl?: boolean;
  shift?: boolean;
  x: number;
  y: number;
}
export interface SurfaceResize {
  height: number;
  id: string;
  scopeId?: string;
  sequence: number;
  width: number;
}
/**
 * Replaces the values given in `extension.initialize`.
 */
export interface PersistentUiCapabilities {
  surfaces?: boolean;
  transcript?: boolean;
  widgets?: boolean;
}
export interface SurfaceFrame {
  frame: UiFrame;
  id: string;
  scopeId?: string;
}
/**
 * The whole content of a widget or surface.
 */
export interface UiFrame {
  lines?: FrameLine[];
  /**
   * From 1, and rising for each object, also across close and reopen.
   */
  sequence: number;
}
export interface StyledSpan {
  style?: Style;
  text: string;
}
export interface Style {
  /**
   * `#RRGGBB`.
   */
  background?: string;
  bold?: boolean;
  dim?: boolean;
  /**
   * `#RRGGBB`.
   */
  foreground?: string;
  italic?: boolean;
  reverse?: boolean;
  strikethrough?: boolean;
  underline?: boolean;
}
export interface ExecuteCommand {
  context?: CallContext;
  /**
   * The `key=value` pairs as strings, and the remaining words as `text`.
   */
  input?: unknown;
  invocation?: CommandInvocation;
  /**
   * The registered name, never an alias.
   */
  name: string;
}
/**
 * Where a call comes from.
 */
export interface CallContext {
  conversationId?: string;
  cwd?: string;
  /**
   * `main`, or the name of the tool that forked this conversation.
   */
  invokedBy?: string;
  model?: string;
  profile?: string;
  provider?: string;
  recipeName?: string;
  sessionId?: string;
  /**
   * Opaque; echoed as `scopeId` in requests for persistent UI.
   */
  uiScopeId?: string;
}
/**
 * A slash command as it was typed.
 */
export interface CommandInvocation {
  /**
   * Split at whitespace, quotes kept.
   */
  args: string[];
  commandName: string;
  flags: {
    [k: string]: string;
  };
  raw: string;
}
export interface CommandResult {
  action?: CommandAction & string;
  /**
   * With `runAgent`: what the user and the history show instead of the prompt.
   */
  display?: string;
  /**
   * With `runAgent`: replaces the user's message.
   */
  prompt?: string;
  recipeName?: string;
  /**
   * With `respond`: shown to the user.
   */
  response?: string;
}
export interface HandleEvent {
  context?: CallContext;
  event: string;
  /**
   * Opaque, and new for each delivery.
   */
  id?: string;
  /**
   * This delivery is for the subscription that has `observe`.
   */
  observe?: boolean;
  payload?: unknown;
}
/**
 * A handler's answer. Each event reads only its own members; an empty answer changes nothing.
 */
export interface EventResult {
  /**
   * `tool.call`: a person must approve.
   */
  ask?: Objection;
  /**
   * `tool.call`, `user.message`: refuse, and skip the remaining handlers.
   */
  block?: Objection;
  /**
   * With `output`: its `data` was checked too, so keep it even though it is unchanged.
   */
  dataChecked?: boolean;
  /**
   * `agent.end`: further user messages, with which the run goes on.
   */
  followUpMessages?: string[];
  /**
   * `tool.call`: replaces the whole input.
   */
  input?: unknown;
  /**
   * `user.message`: replaces the message.
   */
  message?: string;
  /**
   * `tool.update`, `tool.result`: replaces the whole `ToolOutput`.
   */
  output?: unknown;
  /**
   * `agent.init`.
   */
  systemPrompt?: SystemPromptPatch;
  /**
   * `agent.init`.
   */
  tools?: ToolListPatch;
}
export interface Objection {
  reason?: string;
}
/**
 * Applied in the order replace, prepend, append.
 */
export interface SystemPromptPatch {
  append?: string;
  prepend?: string;
  replace?: string;
}
/**
 * Applied in the order disable, enable. Only a tool that was on offer can be enabled.
 */
export interface ToolListPatch {
  disable?: string[];
  enable?: string[];
}
/**
 * The first request on every connection.
 */
export interface InitializeParams {
  capabilities?: Capabilities;
  extension: ExtensionInfo;
  kodelet?: HostInfo;
  protocolVersion?: string;
}
/**
 * What works on this host. Anything absent is false.
 */
export interface Capabilities {
  additions?: Additions;
  browser?: BrowserCapability;
  commands?: boolean;
  conversations?: ConversationCapabilities;
  events?: string[];
  profiles?: ProfileCapabilities;
  runtime?: RuntimeCapabilities;
  shortcuts?: ShortcutCapabilities;
  toolUpdates?: boolean;
  tools?: boolean;
  ui?: UiCapabilities;
}
/**
 * Features that upstream Kodelet lacks. An extension must fall back safely without them.
 */
export interface Additions {
  /**
   * A `tool.call` handler may answer with `ask`.
   */
  ask?: boolean;
  /**
   * A tool's `effect` decides whether it needs approval.
   */
  effects?: boolean;
  /**
   * A failing guard blocks the call, and a failing redactor withholds the output.
   */
  failClosed?: boolean;
  /**
   * An extension that declares `lazy` is started on first use.
   */
  lazy?: boolean;
  /**
   * Subscriptions may carry `observe`.
   */
  observers?: boolean;
  /**
   * `tool.call` carries `tool.commands` and `tool.paths` where they apply.
   */
  parsedCalls?: boolean;
  /**
   * Subscriptions may carry `tools`.
   */
  toolFilters?: boolean;
}
export interface BrowserCapability {
  version: number;
}
export interface ConversationCapabilities {
  fork?: boolean;
  hierarchy?: boolean;
}
export interface ProfileCapabilities {
  remote?: boolean;
}
export interface RuntimeCapabilities {
  backgroundTasks?: boolean;
}
export interface ShortcutCapabilities {
  submit?: boolean;
}
export interface UiCapabilities {
  confirm?: boolean;
  input?: boolean;
  notify?: boolean;
  select?: boolean;
  surfaces?: boolean;
  transcript?: boolean;
  widgets?: boolean;
}
export interface ExtensionInfo {
  /**
   * The user's settings for this extension: an object.
   */
  config?: unknown;
  /**
   * The workspace. The process itself starts in the extension's directory.
   */
  cwd?: string;
  /**
   * A private directory that outlives the process.
   */
  dataDir?: string;
  id: string;
  runnerId?: string;
}
export interface HostInfo {
  version: string;
}
/**
 * Everything that an extension offers.
 */
export interface InitializeResult {
  commands?: CommandDefinition[];
  /**
   * Promises that this result depends only on the extension's own files and settings.
   */
  lazy?: boolean;
  /**
   * For display only: the extension's identity is its id.
   */
  name?: string;
  profiles?: ProfileDefinition[];
  shortcuts?: ShortcutDefinition[];
  subscriptions?: Subscription[];
  tools?: ToolDefinition[];
  version?: string;
}
export interface CommandDefinition {
  aliases?: string[];
  description: string;
  inputSchema?: unknown;
  kind?: CommandKind;
  name: string;
  /**
   * No limit when absent, zero or less.
   */
  timeoutInSec?: number;
}
export interface ProfileDefinition {
  hidden?: boolean;
  name: string;
  /**
   * `provider`, `model` and other configuration keys.
   */
  options: unknown;
}
export interface ShortcutDefinition {
  description?: string;
  key: string;
}
export interface Subscription {
  event: string;
  /**
   * Only watch: the handler is not waited for and its answer is ignored.
   */
  observe?: boolean;
  /**
   * Higher runs first.
   */
  priority?: number;
  /**
   * 30 when absent; zero or less means no limit.
   */
  timeoutInSec?: number;
  /**
   * Deliver tool events only for tools that match one of these patterns (`*` and `?`).
   */
  tools?: string[];
}
export interface ToolDefinition {
  category?: string;
  description: string;
  effect?: Effect;
  group?: string;
  /**
   * A JSON Schema. Absent, any object is accepted.
   */
  inputSchema?: unknown;
  name: string;
  /**
   * Describes `structuredContent`. Not enforced.
   */
  outputSchema?: unknown;
  /**
   * A one-line summary.
   */
  short?: string;
  /**
   * 600 when absent; zero or less means no limit.
   */
  timeoutInSec?: number;
}
export interface ExecuteShortcut {
  context?: CallContext;
  key: string;
}
export interface ShortcutResult {
  action?: ShortcutAction;
  message?: string;
}
export interface ExecuteTool {
  context?: CallContext;
  input?: unknown;
  name: string;
}
export interface ToolExecutionResult {
  attachments?: Attachment[];
  /**
   * The text that a model reads.
   */
  content?: string;
  /**
   * For user interfaces; never sent to a model.
   */
  data?: unknown;
  /**
   * Marks the call as failed unless empty.
   */
  error?: string;
  /**
   * The result for programs.
   */
  structuredContent?: unknown;
}
export interface AcquireBrowser {}
export interface BrowserLease {
  cdpUrl: string;
  leaseId: string;
  pageTargetId: string;
  sessionId: string;
}
export interface ReleaseBrowser {
  leaseId: string;
}
export interface Released {
  released?: boolean;
}
export interface ForkConversation {
  /**
   * Record the calling conversation as the fork's parent.
   */
  asChild?: boolean;
  name?: string;
}
export interface ForkedConversation {
  conversationId: string;
}
/**
 * Keeps the extension's process alive after the run that started it.
 */
export interface AcquireLease {
  description?: string;
}
export interface Lease {
  /**
   * Absent when the process outlives the run anyway.
   */
  leaseId?: string;
}
export interface ReleaseLease {
  leaseId: string;
}
/**
 * A snapshot of a running tool's output, which replaces the one before.
 */
export interface ToolUpdateRequest {
  content?: string;
  data?: unknown;
}
export interface Accepted {
  accepted?: boolean;
  reason?: string;
}
export interface ConfirmRequest {
  cancelButtonText?: string;
  confirmButtonText?: string;
  id?: string;
  message?: string;
  title: string;
}
export interface DialogResponse {
  confirmed?: boolean;
  reason?: string;
  status?: DialogStatus & string;
  value?: string;
}
export interface InputRequest {
  cancelButtonText?: string;
  defaultValue?: string;
  helpText?: string;
  id?: string;
  message?: string;
  placeholder?: string;
  required?: boolean;
  /**
   * Do not show what is typed.
   */
  secret?: boolean;
  submitButtonText?: string;
  title: string;
}
export interface NotifyRequest {
  message: string;
  title?: string;
}
export interface SelectRequest {
  cancelButtonText?: string;
  id?: string;
  message?: string;
  options: string[];
  submitButtonText?: string;
  title: string;
}
export interface CloseSurface {
  id: string;
  scopeId?: string;
  sequence: number;
}
export interface FrameAck {
  accepted?: boolean;
  latestSequence?: number;
  reason?: string;
}
export interface OpenSurface {
  frame: UiFrame;
  id: string;
  options?: SurfaceOptions;
  scopeId?: string;
}
export interface SurfaceOptions {
  anchor?: SurfaceAnchor;
  height?: SizeValue;
  margin?: Margin;
  maxHeight?: SizeValue;
  maxWidth?: SizeValue;
  /**
   * Leave the keyboard where it is.
   */
  nonCapturing?: boolean;
  offsetX?: number;
  offsetY?: number;
  width?: SizeValue;
}
export interface Margin {
  bottom?: number;
  left?: number;
  right?: number;
  top?: number;
}
export interface AppendTranscript {
  message: string;
  scopeId?: string;
  title?: string;
}
export interface WidgetFrame {
  frame: UiFrame;
  id: string;
  scopeId?: string;
}
export interface RemoveWidget {
  id: string;
  scopeId?: string;
  sequence: number;
}
export interface SetWidget {
  frame: UiFrame;
  id: string;
  placement?: WidgetPlacement & string;
  scopeId?: string;
}
