// Runs an extension's handlers for one event as one answer, and makes up for what a host lacks.

import { copyJson } from "../transport/exact-numbers.js";
import type { EventContext } from "../types/context.js";
import type { EventResult, ToolCallDetails, ToolOutput } from "../types/events.js";
import { messageOf } from "../values.js";
import type { Additions, HandleEvent } from "../wire.js";
import type { Listener } from "./listeners.js";
import { checkedResult, combine, isGuarded, isRedacted } from "./results.js";

/** The event as handlers see it, with the members that the chain reads. */
interface ChainEvent {
  id: string;
  event: string;
  recheck?: boolean;
  tool?: ToolCallDetails & { output?: ToolOutput };
}

/** `listeners` are in priority order. */
export async function dispatch(
  listeners: readonly Listener[],
  { id = "", event: name, payload, observe }: HandleEvent,
  ctx: EventContext,
  additions: Additions,
): Promise<EventResult> {
  const event: ChainEvent = { ...(payload as object), id, event: name };
  const toolName = event.tool?.name;
  const chain = listeners.filter(
    (listener) => listener.event === name && (toolName === undefined || (listener.toolNames?.test(toolName) ?? true)),
  );

  let answer: EventResult = {};
  if (!observe) {
    const deciders = chain.filter((listener) => !listener.observe);
    try {
      answer = await decide(deciders, event, ctx);
    } catch (error) {
      if (additions.failClosed) throw error;
      return failClosed(event, error, ctx);
    }
    if (answer.ask && !additions.ask) answer = await confirmLocally(answer, toolName ?? "", ctx);
  }
  if (observe || !additions.observers) {
    for (const observer of chain.filter((listener) => listener.observe)) {
      try {
        await observer.handler(copyJson(event), ctx);
      } catch (error) {
        ctx.log.warn(`a \`${name}\` observer failed: ${messageOf(error)}`);
      }
    }
  }
  return answer;
}

/** Leaves the final input and output in `event`. */
async function decide(deciders: Listener[], event: ChainEvent, ctx: EventContext): Promise<EventResult> {
  // Each gets a copy, or a change in place would show later guards an input that will not run.
  const consult = async (decider: Listener, shown: ChainEvent): Promise<EventResult> =>
    checkedResult(event.event, await decider.handler(copyJson(shown), ctx));

  const combined: EventResult = {};
  let lastRewriter = 0;
  for (const [position, decider] of deciders.entries()) {
    const answer = await consult(decider, event);
    if (answer.block && isGuarded(event.event)) return { block: answer.block };
    combine(combined, answer);
    // A host ignores `block` here, so stopping would only skip the redactors that follow.
    if (answer.block && !isRedacted(event.event)) return { ...combined, block: answer.block };
    if (!event.tool) continue;
    if (answer.output) event.tool = { ...event.tool, output: answer.output };
    // On a recheck the input is final.
    if (answer.input && event.event === "tool.call" && !event.recheck) {
      const { commands: _stale, paths: _alsoStale, ...tool } = event.tool;
      event.tool = { ...tool, input: answer.input };
      lastRewriter = position;
    }
  }
  // The host rechecks other extensions, but cannot see the order of handlers inside this one.
  for (const decider of deciders.slice(0, lastRewriter)) {
    const { block, ask } = await consult(decider, { ...event, recheck: true });
    if (block) return { block };
    combine(combined, { ask });
  }
  return combined;
}

/** A host that does not know `ask` would ignore it and run the tool. */
async function confirmLocally(
  { ask, ...answer }: EventResult,
  toolName: string,
  ctx: EventContext,
): Promise<EventResult> {
  const isConfirmed = await ctx.ui.confirm({ title: `Allow ${toolName}?`, message: ask?.reason }).catch(() => false);
  return isConfirmed ? answer : { block: { reason: `not approved: ${ask?.reason}` } };
}

/** A host that is not fail-closed would skip a failing handler and carry on. */
function failClosed({ event, tool }: ChainEvent, error: unknown, ctx: EventContext): EventResult {
  if (isGuarded(event)) return { block: { reason: `the guard failed: ${messageOf(error)}` } };
  if (!isRedacted(event)) throw error;
  // The error's text may quote the secret.
  ctx.log.warn(`a \`${event}\` handler failed, so the output is withheld`);
  return {
    output: {
      toolName: tool?.name ?? "",
      success: false,
      error: "the output is withheld because a redactor failed",
      timestamp: tool?.output?.timestamp ?? "",
    },
  };
}
