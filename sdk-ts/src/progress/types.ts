import type { LogContext, ToolContext } from "../types/context.js";

export type TaskRunStatus = "running" | "completed" | "failed";
export type TaskRunPhase = "starting" | "working" | "responding" | "completed" | "failed";
export type TaskActivityStatus = "running" | "succeeded" | "failed";
export type TaskRunCounts = Record<TaskActivityStatus, number>;

export interface TaskActivity {
  id: string;
  sequence: number;
  kind: string;
  label: string;
  detail: string;
  status: TaskActivityStatus;
  preview?: string;
}

/** What a host shows for `data.taskRun`. */
export interface TaskRunSnapshot {
  version: 1;
  revision: number;
  kind: string;
  status: TaskRunStatus;
  phase: TaskRunPhase;
  title: string;
  detail: string;
  task: string;
  cwd: string;
  elapsedMs: number;
  counts: TaskRunCounts;
  activities: TaskActivity[];
  omittedSucceeded: number;
  omittedFailed?: number;
  omittedRunning?: number;
}

export type TaskActivityLabeler = (
  toolName: string,
  input: Record<string, unknown>,
  cwd: string,
) => [label: string, detail: string];

export type TaskProgressLogger = Pick<LogContext, "warn">;

export interface TaskProgressContext extends Pick<ToolContext, "update"> {
  readonly log: TaskProgressLogger;
}

export interface TaskProgressOptions {
  kind: string;
  task: string;
  cwd: string;
  runningTitle: string;
  completedTitle: string;
  failedTitle: string;
  respondingDetail: string;
  labeler?: TaskActivityLabeler;
}

export type TaskSessionListener = (event: { data?: unknown }) => void;

/** An emitter of an agent's `tool.call`, `tool.update`, `tool.result` and `assistant.message_delta`. */
export interface TaskProgressSession {
  on(event: string, listener: TaskSessionListener): unknown;
  off(event: string, listener: TaskSessionListener): unknown;
}

export interface StartTaskActivityOptions {
  label: string;
  detail?: string;
  kind?: string;
}

export interface FinishTaskActivityOptions {
  success: boolean;
  result?: string;
}

export interface FinishTaskOptions {
  success: boolean;
  error?: string;
}
