import type { Awaitable } from "../values.js";
import type * as wire from "../wire.js";
import type { EventContext } from "./context.js";

type WireEvents = wire.Protocol["events"];
type Metadata = wire.Protocol["metadata"];

/**
 * A tool's outcome. Its text is inside `metadata`, which narrows on `metadataType`. A call that never
 * ran has neither, and a newer host may send a type that is not listed.
 */
export type ToolOutput = Omit<wire.ToolOutput, "metadataType" | "metadata"> &
  (
    | { [Type in keyof Metadata]: { metadataType: Type; metadata: Metadata[Type] } }[keyof Metadata]
    | { metadataType?: undefined; metadata?: undefined }
  );

export interface ToolCallDetails extends Omit<wire.ToolCallDetails, "input"> {
  input: Record<string, unknown>;
}

export interface ToolResultDetails extends Omit<wire.ToolResultDetails, "input" | "output"> {
  input: Record<string, unknown>;
  output: ToolOutput;
}

export interface EventPayloadMap extends Omit<WireEvents, `tool.${string}`> {
  "tool.call": Omit<wire.ToolCall, "tool"> & { tool: ToolCallDetails };
  "tool.update": { tool: ToolResultDetails };
  "tool.result": { tool: ToolResultDetails };
}

export type EventName = keyof EventPayloadMap | (string & {});

export type EventPayload<Name extends EventName = EventName> = Name extends keyof EventPayloadMap
  ? EventPayloadMap[Name]
  : Record<string, unknown>;

export type ExtensionEvent<Name extends EventName = EventName> = EventPayload<Name> & { id: string; event: Name };

export type EmptyEvent = Record<never, never>;
export type SessionStartEvent = ExtensionEvent<"session.start">;
export type SessionEndEvent = ExtensionEvent<"session.end">;
export type ResourcesDiscoverEvent = ExtensionEvent<"resources.discover">;
export type UserMessageEvent = ExtensionEvent<"user.message">;
export type AgentInitEvent = ExtensionEvent<"agent.init">;
export type AgentStartEvent = ExtensionEvent<"agent.start">;
export type AgentEndEvent = ExtensionEvent<"agent.end">;
export type AgentFinishedEvent = ExtensionEvent<"agent.finished">;
export type TurnStartEvent = ExtensionEvent<"turn.start">;
export type TurnEndEvent = ExtensionEvent<"turn.end">;
export type ToolCallEvent = ExtensionEvent<"tool.call">;
export type ToolUpdateEvent = ExtensionEvent<"tool.update">;
export type ToolResultEvent = ExtensionEvent<"tool.result">;

export type EventBlock = Required<wire.Objection>;
export type SystemPromptPatch = wire.SystemPromptPatch;
export type ToolListPatch = wire.ToolListPatch;

/** All that a handler of any event can answer. */
export interface EventResult extends Omit<wire.EventResult, "block" | "ask" | "input" | "output"> {
  block?: EventBlock;
  /** A person must approve the call. */
  ask?: EventBlock;
  /** Replaces the tool's whole input. */
  input?: Record<string, unknown>;
  /** Replaces the tool's whole output. */
  output?: ToolOutput;
  resources?: unknown;
}

interface ResultMembers {
  "resources.discover": "resources";
  "user.message": "message" | "block";
  "agent.init": "systemPrompt" | "tools";
  "agent.end": "followUpMessages";
  "tool.call": "block" | "ask" | "input";
  "tool.update": "output" | "dataChecked";
  "tool.result": "output" | "dataChecked";
}

/** The members that mean something in answer to one event. Any other is a type error. */
export type EventResultFor<Name extends EventName> = Name extends keyof ResultMembers
  ? Only<ResultMembers[Name]>
  : Name extends keyof EventPayloadMap
    ? Only<never>
    : EventResult;

type Only<Member extends keyof EventResult> = {
  [Key in keyof EventResult]?: Key extends Member ? EventResult[Key] : never;
};

export type EventHandler<Name extends EventName = EventName> = (
  event: ExtensionEvent<Name>,
  ctx: EventContext,
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return anything
) => Awaitable<EventResultFor<Name> | undefined | void>;

export type EventSubscriptionOptions = Omit<wire.Subscription, "event">;
