import type { Call } from "../call.js";
import type { UIContext, UINotifyRequest } from "../types/ui.js";
import type { DialogResponse } from "../wire.js";
import type { PersistentUI } from "./persistent-ui.js";

export function createUI(call: Call, persistent: PersistentUI, scopeId: string): UIContext {
  return {
    input: async (request) => submittedValue(await call.request("kodelet.ui.input", request)),
    select: async (request) => submittedValue(await call.request("kodelet.ui.select", request)),
    async confirm(request) {
      const { status, confirmed } = await call.request("kodelet.ui.confirm", request);
      return status === "submitted" && confirmed === true;
    },
    async notify(request) {
      await call.request("kodelet.ui.notify", asMessage(request));
    },
    appendTranscript: (request) => persistent.appendTranscript(call, { ...asMessage(request), scopeId }),
    setWidget: (id, lines, options) => persistent.setWidget(call, { id, scopeId }, lines, options?.placement),
    openSurface: ({ id, initialLines = [], ...options }) =>
      persistent.openSurface(call, { id, scopeId }, initialLines, options),
  };
}

function submittedValue({ status, value }: DialogResponse): string | undefined {
  return status === "submitted" && typeof value === "string" ? value : undefined;
}

function asMessage(request: string | UINotifyRequest): UINotifyRequest {
  return typeof request === "string" ? { message: request } : request;
}
