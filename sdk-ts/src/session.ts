import { createLog } from "./context/log.js";
import { PersistentUI } from "./context/persistent-ui.js";
import type { LogContext } from "./types/context.js";
import type { Capabilities, ExtensionInfo, InitializeParams } from "./wire.js";

/** What all calls share once the host has introduced itself. */
export class Session {
  readonly extension: ExtensionInfo;
  readonly capabilities: Capabilities;
  readonly log: LogContext;
  readonly ui: PersistentUI;

  constructor({ extension, capabilities }: InitializeParams) {
    this.extension = extension;
    this.capabilities = capabilities ?? {};
    this.log = createLog(extension.id);
    this.ui = new PersistentUI(this.capabilities.ui ?? {}, this.log);
  }
}
