import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { builtin } from "./builtins.js";
import { type ExtensionSource, loadExtension } from "./extension-host.js";
import { type HostRPCClient, runWithHostRPCClient } from "./host-client.js";
import type { EventResult } from "./types/events.js";
import type {
  CommandResult,
  InitializeParams,
  InitializeResult,
  ShortcutResult,
  ToolExecutionResult,
} from "./types/extension.js";
import type { Additions, ExecuteCommand, ExecuteShortcut, ExecuteTool, ExtensionInfo, HandleEvent } from "./wire.js";

/** `extension` is merged with the defaults. Any other member replaces its default. */
export type InitializeOverrides = Partial<Omit<InitializeParams, "extension">> & { extension?: Partial<ExtensionInfo> };

/** Takes the protocol's params and gives its results. It initializes itself on first use. */
export interface ExtensionTestHarness {
  initialize(overrides?: InitializeOverrides): InitializeResult;
  executeTool(params: ExecuteTool, signal?: AbortSignal): Promise<ToolExecutionResult>;
  executeCommand(params: ExecuteCommand, signal?: AbortSignal): Promise<CommandResult>;
  executeShortcut(params: ExecuteShortcut, signal?: AbortSignal): Promise<ShortcutResult | undefined>;
  handleEvent(params: HandleEvent, signal?: AbortSignal): Promise<EventResult>;
}

const ADDITIONS: Required<Additions> = {
  ask: true,
  effects: true,
  failClosed: true,
  lazy: true,
  observers: true,
  parsedCalls: true,
  toolFilters: true,
};

/** Runs an extension in this process. `client` answers its dialogs and receives its updates. */
export async function createTestHarness(
  source: ExtensionSource,
  client?: HostRPCClient,
): Promise<ExtensionTestHarness> {
  const host = await loadExtension(source);
  let dataDir: string | undefined;
  let isInitialized = false;

  function initialize({ extension, ...overrides }: InitializeOverrides = {}): InitializeResult {
    dataDir = extension?.dataDir || dataDir || temporaryDataDir();
    const params: InitializeParams = {
      protocolVersion: "2026-05-30",
      kodelet: { version: "test" },
      capabilities: { toolUpdates: true, additions: ADDITIONS },
      ...overrides,
      extension: { id: "test-extension", cwd: process.cwd(), config: {}, ...extension, dataDir },
    };
    const registration = runWithHostRPCClient(client, () => host.initialize(params));
    isInitialized = true;
    return overTheWire(registration);
  }

  function served<Params, Result>(method: (params: Params, signal?: AbortSignal) => Promise<Result>) {
    return async (params: Params, signal?: AbortSignal): Promise<Result> => {
      if (!isInitialized) initialize();
      return overTheWire(await runWithHostRPCClient(client, () => method.call(host, overTheWire(params), signal)));
    };
  }

  return {
    initialize,
    executeTool: served(host.executeTool),
    executeCommand: served(host.executeCommand),
    executeShortcut: served(host.executeShortcut),
    handleEvent: served(host.handleEvent),
  };
}

/** So that a test fails on a value that JSON cannot carry, as a host would. */
function overTheWire<T>(value: T): T {
  return value === undefined ? value : JSON.parse(JSON.stringify(value));
}

let temporaryRoot: string | undefined;

/** A new folder, removed when the process exits. */
function temporaryDataDir(): string {
  if (temporaryRoot === undefined) {
    const root = mkdtempSync(join(builtin("node:os").tmpdir(), "kodelet-test-"));
    process.once("exit", () => rmSync(root, { recursive: true, force: true }));
    temporaryRoot = root;
  }
  return mkdtempSync(join(temporaryRoot, "data-"));
}
