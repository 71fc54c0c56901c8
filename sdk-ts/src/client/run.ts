import { messageOf } from "../values.js";
import type { Connection } from "./connection.js";
import type { AgentEventData, AgentResponse, AgentStreamEvent, RunOptions } from "./types.js";

export interface ContentBlock {
  type: string;
  content?: { text?: string };
  path?: string;
  oldText?: string | null;
  newText?: string;
}

type Update =
  | {
      sessionUpdate: "agent_message_chunk" | "agent_thought_chunk";
      content: { text?: string };
      _meta?: { "kodelet/contextCompacted"?: AgentEventData["context.compacted"] };
    }
  | { sessionUpdate: "tool_call"; toolCallId: string; toolName: string; rawInput: unknown }
  | { sessionUpdate: "tool_call_update"; toolCallId: string; status: string; content?: ContentBlock[] };

/** One prompt, whose updates become events. */
export class Run {
  readonly #connection: Connection;
  readonly #publish: (event: AgentStreamEvent) => void;
  /** A call's latest update takes the place of the one before. */
  readonly #events = new Map<unknown, AgentStreamEvent>();
  readonly #toolNames = new Map<string, string>();
  #content = "";
  #hasThought = false;

  constructor(connection: Connection, publish: (event: AgentStreamEvent) => void) {
    this.#connection = connection;
    this.#publish = publish;
  }

  async finish({ message, images = [], signal }: RunOptions): Promise<AgentResponse> {
    const cancel = (): void => this.#connection.cancel();
    const thrown: unknown[] = [];
    try {
      this.#emit("agent.start", { message });
      this.#emit("user.message", { content: message });
      const answering = this.#connection.prompt(
        [{ type: "text", text: message }, ...images.map(imageBlock)],
        (update) => {
          try {
            this.#take(update);
          } catch (error) {
            // A listener's error ends this run, and not the process.
            thrown.push(error);
            cancel();
          }
        },
      );
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
      const { stopReason } = await answering;
      if (thrown.length > 0) throw thrown[0];
      if (this.#hasThought) this.#emit("assistant.thinking_end", {});
      this.#emit("assistant.content_end", {});
      if (this.#content) this.#emit("assistant.message", { content: this.#content });
      const response: AgentResponse = {
        content: this.#content,
        conversationId: this.#connection.id,
        events: [...this.#events.values()],
        exitCode: 0,
        stopReason,
      };
      this.#emit("agent.end", response);
      return response;
    } catch (error) {
      this.#emit("agent.error", { message: messageOf(error) });
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  #take(update: Update): void {
    if (update.sessionUpdate === "agent_message_chunk") {
      const compacted = update._meta?.["kodelet/contextCompacted"];
      const deltaContent = update.content.text ?? "";
      this.#content += deltaContent;
      if (compacted)
        this.#emit(
          "context.compacted",
          { ...compacted, beforeCurrentUser: compacted.beforeCurrentUser === true },
          update,
        );
      else this.#emit("assistant.message_delta", { deltaContent }, update);
    } else if (update.sessionUpdate === "agent_thought_chunk") {
      if (!this.#hasThought) this.#emit("assistant.thinking_start", {});
      this.#hasThought = true;
      this.#emit("assistant.thinking_delta", { deltaContent: update.content.text ?? "" }, update);
    } else if (update.sessionUpdate === "tool_call") {
      const { toolCallId, toolName, rawInput: input } = update;
      this.#toolNames.set(toolCallId, toolName);
      this.#emit("tool.call", { toolName, toolCallId, input, rawInput: JSON.stringify(input) }, update);
    } else if (update.sessionUpdate !== "tool_call_update") {
      this.#emit("event", update, update);
    } else if (update.content) {
      const { toolCallId, status, content } = update;
      const result = content
        .flatMap((block) => (block.type === "diff" ? [block.path, block.newText] : (block.content?.text ?? [])))
        .join("\n");
      const data = { toolName: this.#toolNames.get(toolCallId) ?? "", toolCallId, result, status };
      if (status === "in_progress") this.#emit("tool.update", data, update, toolCallId);
      else this.#emit("tool.result", data, update);
    }
  }

  #emit<Type extends keyof AgentEventData>(
    type: Type,
    data: AgentEventData[Type],
    raw?: Update,
    key: unknown = {},
  ): void {
    const event = { type, data, conversationId: this.#connection.id, raw } as AgentStreamEvent;
    this.#events.set(key, event);
    this.#publish(event);
  }
}

function imageBlock(image: string): object {
  const inline = /^data:([^;,]+);base64,/.exec(image);
  return inline
    ? { type: "image", mimeType: inline[1], data: image.slice(inline[0].length) }
    : { type: "image", uri: image };
}
