//! Dialogs, and the persistent interface: transcript entries, widgets and surfaces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{is_default, or_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InputRequest {
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submit_button_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_button_text: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub required: bool,
    /// Do not show what is typed.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub secret: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfirmRequest {
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm_button_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_button_text: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SelectRequest {
    pub title: String,
    pub options: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submit_button_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_button_text: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotifyRequest {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DialogResponse {
    #[serde(default, deserialize_with = "or_default")]
    pub status: DialogStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl DialogResponse {
    pub fn submitted(value: Option<String>) -> Self {
        Self { status: DialogStatus::Submitted, value, ..Self::default() }
    }

    pub fn confirmed() -> Self {
        Self { confirmed: Some(true), ..Self::submitted(None) }
    }

    pub fn dismissed() -> Self {
        Self { status: DialogStatus::Dismissed, ..Self::default() }
    }

    pub fn unavailable(reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DialogStatus {
    Submitted,
    Dismissed,
    Timeout,
    /// There is nobody to ask.
    #[default]
    Unavailable,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppendTranscript {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// The whole content of a widget or surface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UiFrame {
    /// From 1, and rising for each object, also across close and reopen.
    pub sequence: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub lines: Vec<FrameLine>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FrameLine {
    Plain(String),
    Styled { spans: Vec<StyledSpan> },
}

impl<T: Into<String>> From<T> for FrameLine {
    fn from(text: T) -> Self {
        Self::Plain(text.into())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StyledSpan {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub style: Option<Style>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Style {
    /// `#RRGGBB`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreground: Option<String>,
    /// `#RRGGBB`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub bold: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub dim: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub italic: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub underline: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub strikethrough: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub reverse: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameAck {
    #[serde(default, deserialize_with = "or_default")]
    pub accepted: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub latest_sequence: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetWidget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub placement: WidgetPlacement,
    pub frame: UiFrame,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WidgetPlacement {
    #[default]
    AboveComposer,
    BelowComposer,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WidgetFrame {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub frame: UiFrame,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoveWidget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub sequence: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenSurface {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub options: SurfaceOptions,
    pub frame: UiFrame,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<SizeValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<SizeValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_width: Option<SizeValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_height: Option<SizeValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<SurfaceAnchor>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub offset_x: i32,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub offset_y: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<Margin>,
    /// Leave the keyboard where it is.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub non_capturing: bool,
}

/// A number of cells, or a share such as `"50%"`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum SizeValue {
    Cells(u32),
    Share(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SurfaceAnchor {
    #[default]
    Center,
    Top,
    Bottom,
    Left,
    Right,
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Margin {
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub top: u32,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub right: u32,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub bottom: u32,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub left: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceFrame {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub frame: UiFrame,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CloseSurface {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub sequence: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceInput {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub sequence: u64,
    pub kind: SurfaceInputKind,
    /// Such as `a`, `enter` or `ctrl+c`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub alt: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub shift: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub ctrl: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mouse: Option<MouseInput>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SurfaceInputKind {
    Key,
    Mouse,
    Focus,
    Blur,
}

/// Coordinates are relative to the surface.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MouseInput {
    pub x: i32,
    pub y: i32,
    pub button: MouseButton,
    pub action: MouseAction,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub alt: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub shift: bool,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub ctrl: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MouseButton {
    Left,
    Middle,
    Right,
    WheelUp,
    WheelDown,
    WheelLeft,
    WheelRight,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MouseAction {
    Press,
    Release,
    Motion,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceResize {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    pub sequence: u64,
    pub width: u32,
    pub height: u32,
}

/// The host closed a surface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceClosed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_id: Option<String>,
    pub id: String,
    /// The sequence of the frame that opened it.
    pub open_sequence: u64,
}

/// Replaces the values given in `extension.initialize`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PersistentUiCapabilities {
    #[serde(default, deserialize_with = "or_default")]
    pub widgets: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub surfaces: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub transcript: bool,
}
