export type Awaitable<T> = T | Promise<T>;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function ignore(): void {}

/** Waits for `work`, but no longer than the limit, and whether or not it fails. */
export function settleWithin(milliseconds: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds);
    void work.catch(ignore).then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
