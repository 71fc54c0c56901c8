import { Activities, oneLine } from "./progress/activities.js";
import { formatTaskToolActivity } from "./progress/labels.js";
import type {
  FinishTaskActivityOptions,
  FinishTaskOptions,
  StartTaskActivityOptions,
  TaskProgressContext,
  TaskProgressOptions,
  TaskProgressSession,
  TaskRunPhase,
  TaskRunSnapshot,
  TaskSessionListener,
} from "./progress/types.js";
import { isRecord, messageOf } from "./values.js";

export type * from "./progress/types.js";
export { formatTaskToolActivity };

const COALESCE_MS = 200;

interface SessionEventData {
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  result?: string;
  status?: string;
  deltaContent?: string;
}

/** Publishes a long task's activities as `data.taskRun`, which hosts show as a live summary. */
export class TaskProgress {
  readonly #ctx: TaskProgressContext;
  readonly #options: TaskProgressOptions;
  readonly #activities = new Activities();
  readonly #startedAt = performance.now();
  readonly #detachers: (() => void)[] = [];
  #phase: TaskRunPhase = "starting";
  #revision = 0;
  #publishedRevision = 0;
  #finishedAt: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #publishing: Promise<void> | undefined;

  constructor(ctx: TaskProgressContext, options: TaskProgressOptions) {
    this.#ctx = ctx;
    this.#options = options;
  }

  /** Publishes the first snapshot. */
  async start(): Promise<void> {
    this.#changed();
    await this.flush();
  }

  /** Resolves when no change is left to publish. */
  async flush(): Promise<void> {
    while (this.#publishing || this.#hasNews) await this.#publish();
  }

  /** Follows an agent's session: each of its tool calls becomes an activity. */
  attach(session: TaskProgressSession): void {
    const { labeler = formatTaskToolActivity, cwd } = this.#options;
    const follow = (name: string, handle: (data: SessionEventData) => void): void => {
      const listener: TaskSessionListener = ({ data }) => handle(data ?? {});
      session.on(name, listener);
      this.#detachers.push(() => session.off(name, listener));
    };
    follow("tool.call", ({ toolCallId, toolName = "", input }) => {
      if (!toolCallId) return;
      const [label, detail] = labeler(toolName, isRecord(input) ? input : {}, cwd);
      this.startActivity(toolCallId, { label, detail, kind: toolName });
    });
    follow("tool.update", ({ toolCallId = "", result }) => this.updateActivity(toolCallId, result));
    follow("tool.result", ({ toolCallId = "", result, status }) =>
      this.finishActivity(toolCallId, { success: status !== "failed", result }),
    );
    follow("assistant.message_delta", ({ deltaContent }) => deltaContent?.trim() && this.markResponding());
  }

  /** Starting an id that is running relabels it. */
  startActivity(id: string, options: StartTaskActivityOptions): void {
    if (this.#isFinished) return;
    this.#activities.start(id, options);
    this.#phase = "working";
    this.#changed();
  }

  updateActivity(id: string, result?: string): void {
    if (this.#activities.update(id, result)) this.#changed();
  }

  finishActivity(id: string, { success, result }: FinishTaskActivityOptions): void {
    if (this.#activities.finish(id, success, result)) this.#changed();
  }

  markResponding(): void {
    if (this.#isFinished || this.#phase === "responding") return;
    this.#phase = "responding";
    this.#changed();
  }

  /** Returns the last snapshot without publishing it. Put it in the result's `data.taskRun`. */
  async finish({ success, error }: FinishTaskOptions): Promise<TaskRunSnapshot> {
    if (!this.#isFinished) {
      for (const detach of this.#detachers.splice(0)) detach();
      clearTimeout(this.#timer);
      this.#activities.finishAll(success, error);
      this.#phase = success ? "completed" : "failed";
      this.#finishedAt = performance.now();
      this.#revision++;
    }
    await this.#publishing;
    return this.snapshot();
  }

  snapshot(): TaskRunSnapshot {
    const { kind, task, cwd, runningTitle, completedTitle, failedTitle } = this.#options;
    const phase = this.#phase;
    const status = phase === "completed" || phase === "failed" ? phase : "running";
    const title = { running: runningTitle, completed: completedTitle, failed: failedTitle }[status];
    return {
      version: 1,
      revision: this.#revision,
      kind: oneLine(kind, 64) || "task",
      status,
      phase,
      title: oneLine(title, 160) || "Task",
      detail: oneLine(this.#detail(), 160),
      task: oneLine(task, 1000),
      cwd: oneLine(cwd, 4096),
      elapsedMs: Math.round((this.#finishedAt ?? performance.now()) - this.#startedAt),
      ...this.#activities.summary(),
    };
  }

  get #isFinished(): boolean {
    return this.#finishedAt !== undefined;
  }

  get #hasNews(): boolean {
    return !this.#isFinished && this.#publishedRevision < this.#revision;
  }

  #detail(): string {
    if (this.#phase === "completed") return "";
    if (this.#phase === "failed") return "failed";
    if (this.#phase === "responding") return this.#options.respondingDetail;
    const { running } = this.#activities;
    return running.length > 1 ? `${running.length} actions running` : (running[0]?.detail ?? this.#options.task);
  }

  #changed(): void {
    this.#revision++;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#hasNews && !this.#publishing) this.#timer ??= setTimeout(() => this.#publish(), COALESCE_MS);
  }

  /** One snapshot is in flight at a time. */
  #publish(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#publishing ??= this.#send().finally(() => {
      this.#publishing = undefined;
      this.#schedule();
    });
    return this.#publishing;
  }

  async #send(): Promise<void> {
    this.#publishedRevision = this.#revision;
    const taskRun = this.snapshot();
    try {
      await this.#ctx.update(taskRun.detail ? `${taskRun.title} - ${taskRun.detail}` : taskRun.title, { taskRun });
    } catch (error) {
      this.#ctx.log.warn("could not publish the task's progress", { error: messageOf(error) });
    }
  }
}
