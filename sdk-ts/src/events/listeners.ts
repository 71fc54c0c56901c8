import type { EventContext } from "../types/context.js";
import type { EventSubscriptionOptions } from "../types/events.js";
import type { Additions, Subscription } from "../wire.js";

const DEFAULT_TIMEOUT_IN_SEC = 30;

/** One call of `ext.on`. */
export interface Listener extends Subscription {
  priority: number;
  /** Matches the names that `tools` covers. Absent when there is no filter. */
  toolNames: RegExp | undefined;
  handler(event: object, ctx: EventContext): unknown;
}

export function listener(event: string, options: EventSubscriptionOptions, handler: Listener["handler"]): Listener {
  const { priority = 0, timeoutInSec, observe } = options;
  const tools = options.tools?.length ? options.tools : undefined;
  const toolNames = tools && new RegExp(`^(?:${tools.map(wildcardSource).join("|")})$`, "su");
  return { event, priority, timeoutInSec, observe, tools, toolNames, handler };
}

function wildcardSource(pattern: string): string {
  return pattern
    .replace(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replaceAll("?", ".")
    .replace(/\*+/g, ".*");
}

/** One entry for each event, or two where the host delivers to observers separately. */
export function subscriptionsOf(listeners: readonly Listener[], additions: Additions): Subscription[] {
  const merged: Subscription[] = [];
  for (const { event, priority, timeoutInSec, ...asked } of listeners) {
    const observe = (additions.observers && asked.observe) || undefined;
    const tools = additions.toolFilters ? asked.tools : undefined;
    const existing = merged.find((entry) => entry.event === event && entry.observe === observe);
    if (!existing) {
      // The listeners are in priority order, so the first has the highest.
      merged.push({ event, priority, timeoutInSec, tools, observe });
      continue;
    }
    existing.tools = existing.tools && tools && [...existing.tools, ...tools];
    existing.timeoutInSec = longerTimeout(existing.timeoutInSec, timeoutInSec);
  }
  return merged;
}

/** Zero is no limit. */
function longerTimeout(first: number | undefined, second: number | undefined): number | undefined {
  if (first === undefined && second === undefined) return undefined;
  const both = [first ?? DEFAULT_TIMEOUT_IN_SEC, second ?? DEFAULT_TIMEOUT_IN_SEC];
  return Math.min(...both) <= 0 ? 0 : Math.max(...both);
}
