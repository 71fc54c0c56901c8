//! Draws the screen: the transcript, what is under way, the composer, and whatever lies over them.

mod question;

use kodelet_host::{Panel, Placement, wire::WidgetPlacement};
use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    style::Stylize,
    text::{Line, Span, Text},
    widgets::{Block, Borders, Clear, List, ListState},
};

use crate::{
    composer::Composer,
    panels,
    state::State,
    text::inert_line,
    transcript::{ACCENT, EXTENSION, FAINT, Row, STRONG, rows},
};

const MAX_COMPLETIONS: usize = 8;

pub struct Scene<'a> {
    pub state: &'a mut State,
    pub composer: &'a Composer,
    pub panels: &'a [Panel],
    /// At the left and the right of the last line.
    pub status: [Line<'static>; 2],
}

/// Where things were drawn, for the mouse and for scrolling.
#[derive(Default)]
pub struct Places {
    pub transcript: Rect,
    /// Inside their borders, the topmost last. None while a question is shown.
    pub surfaces: Vec<(u64, Rect)>,
}

pub fn draw(frame: &mut Frame, Scene { state, composer, panels, status }: Scene) -> Places {
    let screen = frame.area();
    let (width, share) = (screen.width, usize::from(screen.height / 4).max(1));
    let steering: Vec<Row> = state
        .steering
        .iter()
        .flat_map(|text| rows("› ", FAINT, &format!("(next) {}", inert_line(text)), FAINT))
        .collect();
    let mut above = running_calls(state, width, share + 2);
    above.extend(
        first_lines(&state.plan, width, share)
            .into_iter()
            .chain(first_lines(&steering, width, 2))
            .chain(widgets(panels, WidgetPlacement::AboveComposer, share)),
    );
    if !above.is_empty() {
        above.insert(0, Line::default());
    }
    let below = widgets(panels, WidgetPlacement::BelowComposer, share / 2 + 1);
    let typed = composer.field.lines().iter().take(share + 1).map(|line| {
        textwrap::wrap(
            &line[..line.floor_char_boundary(4096)],
            usize::from(width.saturating_sub(3)).max(1),
        )
        .len()
    });
    let typed = typed.sum::<usize>().clamp(1, share + 1) as u16;

    // On a tiny screen, the composer is the last to give way.
    let [rest, composer_area, below_area, status_area] =
        Layout::vertical([Fill(1), Length(typed + 2), Length(below.len() as u16), Length(1)])
            .areas(screen);
    let [transcript, above_area] =
        Layout::vertical([Fill(1), Length(above.len() as u16)]).areas(rest);
    frame.render_widget(Text::from(state.transcript.in_view(width, transcript.height)), transcript);
    frame.render_widget(Text::from(above), above_area);
    frame.render_widget(Text::from(below), below_area);

    let mut rules = Block::new().borders(Borders::TOP | Borders::BOTTOM).border_style(FAINT);
    if state.transcript.is_scrolled() {
        rules = rules.title(" ↓ more below (PgDn) ");
    }
    let [mark, field] = Layout::horizontal([Length(2), Fill(1)]).areas(rules.inner(composer_area));
    frame.render_widget(rules, composer_area);
    frame.render_widget(Span::styled("›", ACCENT), mark);
    frame.render_widget(&composer.field, field);
    let [left, right] = status;
    let [left_area, right_area] =
        Layout::horizontal([Length(left.width() as u16 + 1), Fill(1)]).areas(status_area);
    frame.render_widget(left, left_area);
    frame.render_widget(right.right_aligned(), right_area);
    completions(frame, composer, rest);

    let mut places = Places { transcript, surfaces: Vec::new() };
    match state.questions.first_mut() {
        Some(question) => question::draw(frame, question, !composer.field.is_empty()),
        None => {
            places.surfaces = panels
                .iter()
                .filter_map(|panel| {
                    Some((panel.number, surface(frame, panel, rest, status_area.y)?))
                })
                .collect()
        }
    }
    places
}

fn first_lines(all: &[Row], width: u16, most: usize) -> Vec<Line<'static>> {
    all.iter().take(most).filter_map(|row| row.wrapped(width).into_iter().next()).collect()
}

/// Their progress shares what room their titles leave.
fn running_calls(state: &State, width: u16, room: usize) -> Vec<Line<'static>> {
    let each = room.saturating_sub(state.calls.len()) / state.calls.len().max(1);
    let lines = |call: &crate::state::RunningCall| {
        [
            first_lines(&rows("… ", ACCENT, &call.title, STRONG), width, 1),
            first_lines(&call.progress, width, each),
        ]
        .concat()
    };
    state.calls.iter().take(room).flat_map(lines).collect()
}

/// Each keeps its first line. The rest of the room goes to the oldest first.
fn widgets(panels: &[Panel], wanted: WidgetPlacement, room: usize) -> Vec<Line<'static>> {
    let here: Vec<&Panel> = panels
        .iter()
        .filter(|panel| {
            matches!(panel.placement, Placement::Widget(own) if own == wanted)
                && !panel.lines.is_empty()
        })
        .take(room)
        .collect();
    let mut spare = room - here.len();
    let mut lines = Vec::new();
    for panel in here {
        let more = (panel.lines.len() - 1).min(spare);
        spare -= more;
        lines.extend(panel.lines[..=more].iter().map(|own| {
            Line::from_iter([Span::styled("│ ", EXTENSION)].into_iter().chain(panels::line(own)))
        }));
    }
    lines
}

fn completions(frame: &mut Frame, composer: &Composer, room: Rect) {
    let found = composer.completions();
    let height = (found.len().min(MAX_COMPLETIONS) as u16).min(room.height);
    let area = Rect { y: room.bottom() - height, height, ..room };
    let widest = found.iter().map(|entry| entry.name.len()).max().unwrap_or(0).min(28);
    let items = found.iter().map(|entry| {
        Line::from(vec![
            format!("  /{:widest$}  ", inert_line(&entry.name)).into(),
            Span::styled(entry.detail.clone(), FAINT),
        ])
    });
    frame.render_widget(Clear, area);
    frame.render_stateful_widget(
        List::new(items).highlight_style(ACCENT.reversed()),
        area,
        &mut ListState::default().with_selected(Some(composer.chosen)),
    );
}

/// One that leaves the keyboard to the composer stays above it. Another may reach `bottom`.
fn surface(frame: &mut Frame, panel: &Panel, above: Rect, bottom: u16) -> Option<Rect> {
    let Placement::Surface(options) = &panel.placement else { return None };
    let room = if options.non_capturing { above } else { Rect { height: bottom, ..above } };
    let area = panels::place(options, &panel.lines, room);
    let mut border = Block::bordered()
        .border_style(EXTENSION)
        .title(format!("[{}]", inert_line(&panel.extension)));
    if !options.non_capturing {
        border = border.title_bottom(Line::from("Ctrl-C closes").dim().right_aligned());
    }
    let inside = border.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(border, area);
    frame.render_widget(
        panel.lines.iter().take(inside.height.into()).map(panels::line).collect::<Text>(),
        inside,
    );
    Some(inside)
}
