//! Extensions' widgets and surfaces, in the terminal's terms.

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use kodelet_host::wire::{
    self, FrameLine, MouseAction, MouseButton, MouseInput, SizeValue, SurfaceAnchor, SurfaceInput,
    SurfaceInputKind, SurfaceOptions,
};
use ratatui::{
    layout::Rect,
    style::{Modifier, Style},
    text::{Line, Span},
};

use crate::text::inert;

const MIN_SURFACE_WIDTH: usize = 30;

pub fn line(line: &FrameLine) -> Line<'static> {
    let clean = |text: &str| {
        inert(&anstream::adapter::strip_str(text).to_string())
            .replace('\n', " ")
            .replace('\t', "    ")
    };
    match line {
        FrameLine::Plain(text) => clean(text).into(),
        FrameLine::Styled { spans } => spans
            .iter()
            .map(|span| {
                Span::styled(clean(&span.text), span.style.as_ref().map(style).unwrap_or_default())
            })
            .collect(),
    }
}

fn style(own: &wire::Style) -> Style {
    let colour = |written: &Option<String>| written.as_ref()?.parse().ok();
    let modifiers = [
        (own.bold, Modifier::BOLD),
        (own.dim, Modifier::DIM),
        (own.italic, Modifier::ITALIC),
        (own.underline, Modifier::UNDERLINED),
        (own.strikethrough, Modifier::CROSSED_OUT),
        (own.reverse, Modifier::REVERSED),
    ];
    let style = Style { fg: colour(&own.foreground), bg: colour(&own.background), ..Style::new() };
    modifiers
        .into_iter()
        .filter(|(is_set, _)| *is_set)
        .fold(style, |style, (_, modifier)| style.add_modifier(modifier))
}

/// Where a surface goes, with the border that names its extension. It never leaves `screen`.
pub fn place(options: &SurfaceOptions, lines: &[FrameLine], screen: Rect) -> Rect {
    use SurfaceAnchor::*;
    let margin = options.margin.clone().unwrap_or_default();
    let widest = || {
        lines
            .iter()
            .take(screen.height.into())
            .map(|own| line(own).width())
            .fold(MIN_SURFACE_WIDTH, usize::max)
    };
    let (across, down) = match options.anchor.unwrap_or(Center) {
        TopLeft => (0, 0),
        Top => (1, 0),
        TopRight => (2, 0),
        Left => (0, 1),
        Center => (1, 1),
        Right => (2, 1),
        BottomLeft => (0, 2),
        Bottom => (1, 2),
        BottomRight => (2, 2),
    };
    let axis = |whole: u16,
                margins: [u32; 2],
                [wanted, most]: [&Option<SizeValue>; 2],
                natural: usize,
                halves: i64,
                offset: i32| {
        let (whole, [before, after]) = (i64::from(whole), margins.map(i64::from));
        let cells = |size: &Option<SizeValue>| match size.as_ref()? {
            SizeValue::Cells(cells) => Some(i64::from(*cells)),
            SizeValue::Share(share) => share
                .trim_end_matches('%')
                .trim()
                .parse::<f64>()
                .ok()
                .map(|percent| (whole as f64 * percent.clamp(0.0, 100.0) / 100.0) as i64),
        };
        let room = (whole - before - after).max(3).min(whole);
        let length =
            (cells(wanted).unwrap_or(natural as i64).min(cells(most).unwrap_or(whole)).max(1) + 2)
                .min(room);
        (
            (before + (room - length) * halves / 2 + i64::from(offset)).clamp(0, whole - length)
                as u16,
            length as u16,
        )
    };
    let (x, width) = axis(
        screen.width,
        [margin.left, margin.right],
        [&options.width, &options.max_width],
        widest(),
        across,
        options.offset_x,
    );
    let (y, height) = axis(
        screen.height,
        [margin.top, margin.bottom],
        [&options.height, &options.max_height],
        lines.len(),
        down,
        options.offset_y,
    );
    Rect { x: screen.x + x, y: screen.y + y, width, height }
}

/// Such as `a`, `enter` or `ctrl+alt+r`.
pub fn key_name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(typed) => typed.to_string(),
        KeyCode::F(number) => format!("f{number}"),
        KeyCode::BackTab => "tab".to_owned(),
        KeyCode::PageUp => "pgup".to_owned(),
        KeyCode::PageDown => "pgdown".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    let held = if matches!(key.code, KeyCode::Char(_)) {
        key.modifiers - KeyModifiers::SHIFT
    } else {
        key.modifiers
    };
    let prefixes = [
        (KeyModifiers::CONTROL, "ctrl+"),
        (KeyModifiers::ALT, "alt+"),
        (KeyModifiers::SHIFT, "shift+"),
    ];
    prefixes
        .into_iter()
        .filter(|(modifier, _)| held.contains(*modifier))
        .map(|(_, prefix)| prefix)
        .chain([&*base])
        .collect()
}

pub fn input(kind: SurfaceInputKind, held: KeyModifiers) -> SurfaceInput {
    let [alt, shift, ctrl] = [KeyModifiers::ALT, KeyModifiers::SHIFT, KeyModifiers::CONTROL]
        .map(|modifier| held.contains(modifier));
    SurfaceInput {
        scope_id: None,
        id: String::new(),
        sequence: 0,
        kind,
        key: None,
        text: None,
        alt,
        shift,
        ctrl,
        mouse: None,
    }
}

pub fn key_input(key: KeyEvent) -> SurfaceInput {
    let text = key
        .code
        .as_char()
        .filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty())
        .map(String::from);
    SurfaceInput { key: Some(key_name(key)), text, ..input(SurfaceInputKind::Key, key.modifiers) }
}

pub fn mouse_input(event: MouseEvent, surface: Rect) -> SurfaceInput {
    let own = |button| match button {
        event::MouseButton::Left => MouseButton::Left,
        event::MouseButton::Middle => MouseButton::Middle,
        event::MouseButton::Right => MouseButton::Right,
    };
    let (button, action) = match event.kind {
        MouseEventKind::Down(button) => (own(button), MouseAction::Press),
        MouseEventKind::Up(button) => (own(button), MouseAction::Release),
        MouseEventKind::Drag(button) => (own(button), MouseAction::Motion),
        MouseEventKind::Moved => (MouseButton::None, MouseAction::Motion),
        MouseEventKind::ScrollUp => (MouseButton::WheelUp, MouseAction::Press),
        MouseEventKind::ScrollDown => (MouseButton::WheelDown, MouseAction::Press),
        MouseEventKind::ScrollLeft => (MouseButton::WheelLeft, MouseAction::Press),
        MouseEventKind::ScrollRight => (MouseButton::WheelRight, MouseAction::Press),
    };
    let input = input(SurfaceInputKind::Mouse, event.modifiers);
    let (x, y) = (
        i32::from(event.column) - i32::from(surface.x),
        i32::from(event.row) - i32::from(surface.y),
    );
    SurfaceInput {
        mouse: Some(MouseInput {
            x,
            y,
            button,
            action,
            alt: input.alt,
            shift: input.shift,
            ctrl: input.ctrl,
        }),
        ..input
    }
}
