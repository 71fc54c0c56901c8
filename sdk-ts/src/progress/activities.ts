import type { StartTaskActivityOptions, TaskActivity, TaskRunCounts, TaskRunSnapshot } from "./types.js";

// A host ignores a snapshot that lists more, or whose texts are longer than the limits used here.
const LISTED_RUNNING = 8;
const LISTED_FINISHED = 3;

/** Collapses `text` to one line of at most `limit` characters. */
export function oneLine(text: string, limit: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  // A character takes at most two code units.
  const characters = [...line.slice(0, 2 * limit + 1)];
  return characters.length <= limit ? line : `${characters.slice(0, limit - 1).join("")}…`;
}

function previewOf(result: string | undefined): string | undefined {
  const line = result?.split("\n").findLast((candidate) => !/^\s*(```.*|~~~.*)?\s*$/.test(candidate));
  return line && oneLine(line, 180);
}

/** A task's activities. Of the finished ones, only the counts and the latest few are kept. */
export class Activities {
  readonly #running = new Map<string, TaskActivity>();
  readonly #latest: Record<"succeeded" | "failed", TaskActivity[]> = { succeeded: [], failed: [] };
  readonly #finished = { succeeded: 0, failed: 0 };
  #sequence = 0;

  get running(): TaskActivity[] {
    return [...this.#running.values()];
  }

  start(id: string, { label, detail = label, kind = "" }: StartTaskActivityOptions): void {
    const texts = { kind: oneLine(kind, 64), label: oneLine(label, 160) || "Activity", detail: oneLine(detail, 160) };
    const known = this.#running.get(id) ?? { id: oneLine(id, 256), sequence: ++this.#sequence };
    this.#running.set(id, { ...known, ...texts, status: "running" });
  }

  /** Returns whether anything changed. */
  update(id: string, result: string | undefined): boolean {
    const activity = this.#running.get(id);
    const preview = previewOf(result);
    if (!activity || !preview || preview === activity.preview) return false;
    activity.preview = preview;
    return true;
  }

  /** Returns whether the activity was running. */
  finish(id: string, success: boolean, result: string | undefined): boolean {
    const activity = this.#running.get(id);
    if (!activity) return false;
    this.#running.delete(id);
    const { preview: latestPreview, ...rest } = activity;
    const preview = success ? undefined : (previewOf(result) ?? latestPreview);
    const status = success ? "succeeded" : "failed";
    this.#finished[status]++;
    this.#latest[status] = [...this.#latest[status], { ...rest, status, ...(preview && { preview }) } as const].slice(
      -LISTED_FINISHED,
    );
    return true;
  }

  finishAll(success: boolean, result: string | undefined): void {
    for (const id of this.#running.keys()) this.finish(id, success, result);
  }

  summary(): Pick<TaskRunSnapshot, "counts" | "activities" | "omittedSucceeded" | "omittedFailed" | "omittedRunning"> {
    const { succeeded, failed } = this.#latest;
    const running = this.running.slice(-LISTED_RUNNING);
    const counts: TaskRunCounts = { ...this.#finished, running: this.#running.size };
    const omittedFailed = counts.failed - failed.length;
    const omittedRunning = counts.running - running.length;
    return {
      counts,
      activities: [...succeeded, ...failed, ...running]
        .map((activity) => ({ ...activity }))
        .sort((first, second) => first.sequence - second.sequence),
      omittedSucceeded: counts.succeeded - succeeded.length,
      ...(omittedFailed > 0 && { omittedFailed }),
      ...(omittedRunning > 0 && { omittedRunning }),
    };
  }
}
