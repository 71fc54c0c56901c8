// Forks, background leases and the browser. Each needs a capability that not every host has.

import type { Call } from "../call.js";
import { ConversationForkUnavailableError } from "../host-client.js";
import type { BackgroundTaskLease, BrowserConnection, ConversationForkOptions } from "../types/context.js";
import { isRecord, messageOf } from "../values.js";
import type { Capabilities } from "../wire.js";

const FORK_UNAVAILABLE = -32004;
const UNKNOWN_METHOD = -32601;

export async function forkConversation(
  call: Call,
  { conversations }: Capabilities,
  { name, asChild }: ConversationForkOptions = {},
): Promise<string> {
  if (conversations?.fork !== true || !call.client) throw new ConversationForkUnavailableError();
  if (asChild && conversations.hierarchy !== true) throw new Error("this host cannot record a fork as a child");
  const params = name || asChild ? { ...(name && { name }), ...(asChild && { asChild }) } : undefined;
  const { conversationId } = await call.request("kodelet.conversation.fork", params).catch((error) => {
    throw hasCode(error, FORK_UNAVAILABLE) ? new ConversationForkUnavailableError(messageOf(error)) : error;
  });
  if (!conversationId) throw new Error("the host gave no id for the forked conversation");
  return conversationId;
}

export async function acquireBackgroundTask(
  call: Call,
  { runtime }: Capabilities,
  description: string | undefined,
): Promise<BackgroundTaskLease> {
  if (runtime?.backgroundTasks !== true) throw new Error("this host does not support background tasks");
  const leaseId = await call
    .request("kodelet.runtime.background.acquire", description ? { description } : undefined)
    .then(
      (lease) => lease.leaseId,
      (error) => (hasCode(error, UNKNOWN_METHOD) ? undefined : Promise.reject(error)),
    );
  if (!leaseId) return { close: async () => {} };
  return {
    id: leaseId,
    close: untilSuccess(() => call.requestPersistent("kodelet.runtime.background.release", { leaseId })),
  };
}

export async function acquireBrowser(call: Call, { browser }: Capabilities): Promise<BrowserConnection> {
  if (browser?.version !== 1) throw new Error("this host has no browser to lend");
  const { leaseId, sessionId, cdpUrl, pageTargetId } = await call.request("kodelet.browser.acquire", {});
  if (!leaseId || !sessionId || !cdpUrl || !pageTargetId) throw new Error("the host's browser lease is incomplete");
  // The host ends the lease along with the call.
  const release = untilSuccess(async () => call.isRunning && call.request("kodelet.browser.release", { leaseId }));
  return { leaseId, sessionId, cdpUrl, pageTargetId, release };
}

/** Repeated calls share one attempt. Only a failure allows another. */
export function untilSuccess(attempt: () => Promise<unknown>): () => Promise<void> {
  let current: Promise<unknown> | undefined;
  return async () => {
    current ??= attempt().catch((error) => {
      current = undefined;
      throw error;
    });
    await current;
  };
}

function hasCode(error: unknown, code: number): boolean {
  return isRecord(error) && error.code === code;
}
