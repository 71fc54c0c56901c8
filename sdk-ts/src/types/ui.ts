import type * as wire from "../wire.js";

export type UIInputRequest = wire.InputRequest;
export type UIConfirmRequest = wire.ConfirmRequest;
export type UISelectRequest = wire.SelectRequest;
export type UINotifyRequest = wire.NotifyRequest;
export type UITranscriptAppendRequest = Omit<wire.AppendTranscript, "scopeId">;
export type UIInputResponse = wire.DialogResponse;
export type UIInputStatus = wire.DialogStatus;
export type UIFrameLine = wire.FrameLine;
export type UIStyle = wire.Style;
export type UIStyledLine = Exclude<wire.FrameLine, string>;
export type UIStyledSpan = wire.StyledSpan;
export type UIMargin = wire.Margin;
export type UISizeValue = number | `${number}%`;
export type UIWidgetPlacement = wire.WidgetPlacement;
export type UISurfaceAnchor = wire.SurfaceAnchor;
export type UISurfaceMouseEvent = wire.MouseInput;
export type UISurfaceInputEvent = wire.SurfaceInput;
export type UISurfaceSize = Pick<wire.SurfaceResize, "width" | "height">;
export type UISurfaceResizeEvent = wire.SurfaceResize;

export interface UISurfaceOpenOptions extends wire.SurfaceOptions {
  id: string;
  initialLines?: UIFrameLine[];
}

/** An interactive overlay. Each `on…` method returns a function that unsubscribes. */
export interface UISurface {
  readonly id: string;
  /** Undefined until the host first reports it. */
  readonly size: UISurfaceSize | undefined;
  /** Replaces the contents. Of frames that wait to be sent, only the newest is kept. */
  update(lines: UIFrameLine[]): void;
  onInput(listener: (event: UISurfaceInputEvent) => void): () => void;
  onResize(listener: (event: UISurfaceResizeEvent) => void): () => void;
  /** Called once, and at once if the surface is already closed. */
  onClose(listener: () => void): () => void;
  /** Frees the id once the host agrees. May be tried again after a failure. */
  close(): Promise<void>;
}

/** Dialogs work while their handler runs. Widgets, surfaces and the transcript outlive it. */
export interface UIContext {
  /** Undefined unless the user submitted a value. */
  input(request: UIInputRequest): Promise<string | undefined>;
  select(request: UISelectRequest): Promise<string | undefined>;
  /** False unless the user confirmed. */
  confirm(request: UIConfirmRequest): Promise<boolean>;
  notify(request: string | UINotifyRequest): Promise<void>;
  appendTranscript(request: string | UITranscriptAppendRequest): Promise<void>;
  /** Undefined `lines` remove the widget. */
  setWidget(id: string, lines: UIFrameLine[] | undefined, options?: { placement?: UIWidgetPlacement }): Promise<void>;
  /** Throws if the host has no surfaces, refuses this one, or the id is in use. */
  openSurface(options: UISurfaceOpenOptions): Promise<UISurface>;
}
