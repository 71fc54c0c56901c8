import type { Call } from "../call.js";
import { ignore } from "../values.js";
import type { ToolUpdateRequest } from "../wire.js";

/** Beyond this many unanswered snapshots, only the newest one waits its turn. */
const MAX_UNANSWERED = 16;

interface Waiting {
  snapshot: ToolUpdateRequest;
  sent: Promise<void>;
  release(): void;
}

/** One tool call's progress: in order, the newest last, and none after the result. */
export class Updates {
  readonly #call: Call;
  #unanswered = 0;
  #waiting: Waiting | undefined;

  constructor(call: Call) {
    this.#call = call;
    call.beforeFinish = () => this.#waiting?.release();
  }

  readonly send = (content: string, data?: Record<string, unknown>): Promise<void> => {
    const snapshot = data === undefined ? { content } : { content, data };
    const hasRoom = this.#unanswered < MAX_UNANSWERED || !this.#call.isRunning;
    const sent = hasRoom ? this.#request(snapshot) : this.#wait(snapshot);
    // A caller that does not await must not be left with an unhandled rejection.
    sent.catch(ignore);
    return sent;
  };

  async #request(snapshot: ToolUpdateRequest): Promise<void> {
    const wasRunning = this.#call.isRunning;
    this.#unanswered++;
    try {
      await this.#call.request("kodelet.tool.update", snapshot);
    } catch (error) {
      const wasOvertakenByResult = wasRunning && this.#call.isFinished;
      if (!wasOvertakenByResult) throw error;
    } finally {
      this.#unanswered--;
      this.#waiting?.release();
    }
  }

  #wait(snapshot: ToolUpdateRequest): Promise<void> {
    if (this.#waiting) {
      this.#waiting.snapshot = snapshot;
      return this.#waiting.sent;
    }
    let resolve: (sent: Promise<void>) => void;
    const waiting: Waiting = {
      snapshot,
      sent: new Promise((settle) => {
        resolve = settle;
      }),
      release: () => {
        this.#waiting = undefined;
        resolve(this.#request(waiting.snapshot));
      },
    };
    this.#waiting = waiting;
    return waiting.sent;
  }
}
