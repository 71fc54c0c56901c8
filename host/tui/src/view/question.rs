//! A question, in the middle of the screen and over everything else.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout,
    },
    style::Stylize,
    text::{Line, Span, Text},
    widgets::{Block, BorderType, Clear, List, ListState, Padding},
};

use crate::{
    questions::{Asker, Form, Question},
    text::inert_line,
    transcript::{ACCENT, CAUTION, EXTENSION, FAINT, PLAIN, Row, STRONG, rows},
};

const DIALOG_WIDTH: u16 = 76;

pub fn draw(frame: &mut Frame, question: &mut Question, is_drafting: bool) {
    let screen = frame.area();
    // Only an approval has the double border, and every other says whose it is.
    let (border, title, width) = match &question.asker {
        Asker::Approval { .. } => (
            Block::bordered().border_type(BorderType::Double).border_style(CAUTION),
            question.title.clone(),
            screen.width,
        ),
        Asker::Chat => {
            (Block::bordered().border_style(ACCENT), question.title.clone(), screen.width)
        }
        Asker::Extension(id) => (
            Block::bordered().border_style(EXTENSION),
            format!("[{id}] asks"),
            DIALOG_WIDTH.min(screen.width),
        ),
    };
    let (inside, room) = (width.saturating_sub(4), usize::from(screen.height.saturating_sub(4)));
    let footer: Vec<Line> =
        question.footer.iter().flat_map(|row| row.wrapped(inside)).take(room / 3).collect();
    let options: Vec<Text> = match &question.form {
        Form::List { options, .. } => options
            .iter()
            .map(|option| {
                let row = rows("", PLAIN, &inert_line(option), PLAIN).swap_remove(0);
                row.wrapped(inside.saturating_sub(2)).into_iter().take(room / 3 + 1).collect()
            })
            .collect(),
        _ => Vec::new(),
    };
    let form_height = match &question.form {
        Form::Keys(_) => 1,
        Form::List { .. } => options
            .iter()
            .map(Text::height)
            .sum::<usize>()
            .min(if question.body.is_empty() { room } else { room * 2 / 3 }),
        Form::Text { .. } => 3,
    };
    let gap = usize::from(!question.body.is_empty());
    let (body, has_more) = body_in_view(
        &question.body,
        &mut question.scroll,
        inside,
        room.saturating_sub(footer.len() + form_height + gap),
    );

    question.is_unread &= has_more || body.is_empty();

    let heights = [body.len(), gap, footer.len(), form_height].map(|height| height as u16);
    let area = screen.centered(Length(width), Length(heights.iter().sum::<u16>() + 2));
    let hint = match (&question.form, has_more, question.scroll > 0) {
        _ if is_drafting && !question.is_listening => {
            Span::styled(" You are typing. Tab comes here ", CAUTION.reversed())
        }
        (_, true, _) => Span::styled(" ↓ MORE BELOW: PgDn ", CAUTION.reversed()),
        (_, _, true) => " ↑ more above: PgUp ".into(),
        (Form::Keys(_), ..) => "".into(),
        _ => " Enter accepts · Esc dismisses ".into(),
    };
    let border = border
        .title(format!(" {title} ").bold())
        .title_bottom(Line::from(hint).right_aligned())
        .padding(Padding::horizontal(1));
    let [body_area, _, footer_area, form_area] =
        Layout::vertical([Fill(1), Length(heights[1]), Length(heights[2]), Length(heights[3])])
            .areas(border.inner(area));
    frame.render_widget(Clear, area);
    frame.render_widget(border, area);
    frame.render_widget(Text::from(body), body_area);
    frame.render_widget(Text::from(footer), footer_area);
    match &question.form {
        Form::Keys(keys) => {
            let offer = |(key, label): &(char, String)| {
                let is_pressed =
                    question.pressed.is_some_and(|pressed| pressed.eq_ignore_ascii_case(key));
                [
                    Span::styled(
                        format!("[{key}]"),
                        if is_pressed { STRONG.reversed() } else { STRONG },
                    ),
                    format!(" {label}   ").into(),
                ]
            };
            let line = match (question.is_listening, question.is_unread) {
                (false, _) => Line::styled("…", FAINT),
                (true, true) => "[n] no   To approve it, scroll to its end.".into(),
                (true, false) => keys.iter().flat_map(offer).collect(),
            };
            frame.render_widget(line, form_area);
        }
        Form::List { chosen, .. } => {
            let list = List::new(options).highlight_symbol("› ").highlight_style(ACCENT.bold());
            frame.render_stateful_widget(
                list,
                form_area,
                &mut ListState::default().with_selected(question.is_listening.then_some(*chosen)),
            );
        }
        Form::Text { field, .. } if question.is_listening => {
            frame.render_widget(&**field, form_area)
        }
        Form::Text { .. } => {}
    }
}

/// Brings `scroll` back to where the end is in view. Also returns whether more follows.
fn body_in_view(
    body: &[Row],
    scroll: &mut usize,
    width: u16,
    room: usize,
) -> (Vec<Line<'static>>, bool) {
    let mut lines: Vec<Line> = body
        .iter()
        .flat_map(|row| row.wrapped(width))
        .take(scroll.saturating_add(room + 1))
        .collect();
    *scroll = (*scroll).min(lines.len().saturating_sub(room));
    let has_more = lines.len() > *scroll + room;
    lines.truncate(*scroll + room);
    (lines.split_off(*scroll), has_more)
}
