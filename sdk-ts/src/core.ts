// The whole API but `z` and `renderTemplate`, so that it loads no other package.

export { defineExtension, ExtensionHost } from "./extension-host.js";
export {
  ConversationForkUnavailableError,
  type HostRPCClient,
  HostRPCError,
  runWithHostRPCClient,
  setActiveHostRPCClient,
} from "./host-client.js";
export { runExtension } from "./runtime.js";
export * from "./task-progress.js";
export { createTestHarness, type ExtensionTestHarness } from "./test-harness.js";
export type * from "./types/context.js";
export type * from "./types/events.js";
export type * from "./types/extension.js";
export type * from "./types/ui.js";
export { untrusted } from "./untrusted.js";
export type { Awaitable } from "./values.js";
export type * as wire from "./wire.js";
