/** The agent's process could not start, or has ended. */
export class AgentRunError extends Error {
  override readonly name = "AgentRunError";
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stderr: string;

  constructor(message: string, code: number | null, signal: NodeJS.Signals | null, stderr: string) {
    super(stderr ? `${message}\n${stderr}` : message);
    this.code = code;
    this.signal = signal;
    this.stderr = stderr;
  }
}
