//! The lines that have been said. Only those in view are ever wrapped, so length costs nothing.

use std::collections::VecDeque;

use ratatui::{
    style::{Color, Style},
    text::{Line, Span},
};

use crate::text::inert;

const MAX_ROWS: usize = 200_000;
/// A longer line is kept as several, so that wrapping one is quick.
const MAX_ROW_BYTES: usize = 4096;

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const CAUTION: Style = Style::new().fg(Color::Yellow);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const EXTENSION: Style = Style::new().fg(Color::Magenta);

/// One line of inert text, before wrapping.
#[derive(Clone)]
pub struct Row {
    /// Says who is speaking. No text can pass for it, since text always starts after it.
    mark: Span<'static>,
    text: String,
    style: Style,
    shown: Shown,
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Always,
    WhenUnfolded,
    WhenFolded,
}

/// `mark` is on the first line, and the others are indented as far.
pub fn rows(mark: &'static str, mark_style: Style, text: &str, style: Style) -> Vec<Row> {
    let (text, mut rows) = (inert(text).replace('\t', "    "), Vec::new());
    for mut line in text.split('\n') {
        loop {
            let (text, rest) = line.split_at(line.floor_char_boundary(MAX_ROW_BYTES));
            let mark = Span::styled(mark, mark_style);
            let mark =
                if rows.is_empty() || mark.content.contains('│') { mark } else { blank(&mark) };
            rows.push(Row { mark, text: text.to_owned(), style, shown: Shown::Always });
            line = rest;
            if line.is_empty() {
                break;
            }
        }
    }
    rows
}

fn blank(mark: &Span) -> Span<'static> {
    Span::raw(&"        "[..mark.width()])
}

pub fn diff_rows(mark: &'static str, diff: &str) -> Vec<Row> {
    let style = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => STRONG,
        [b'+', ..] => GOOD,
        [b'-', ..] => BAD,
        [b'@', b'@', ..] => ACCENT,
        _ => PLAIN,
    };
    diff.lines().flat_map(|line| rows(mark, FAINT, line, style(line))).collect()
}

/// All but the first `kept` are shown only on request.
pub fn folded(mut all: Vec<Row>, kept: usize) -> Vec<Row> {
    if let Some(hidden @ 2..) = all.len().checked_sub(kept) {
        all[kept..].iter_mut().for_each(|row| row.shown = Shown::WhenUnfolded);
        all.extend(
            rows("    ", FAINT, &format!("… {hidden} more lines (Ctrl-O)"), FAINT)
                .into_iter()
                .map(|row| Row { shown: Shown::WhenFolded, ..row }),
        );
    }
    all
}

impl Row {
    pub fn wrapped(&self, width: u16) -> Vec<Line<'static>> {
        let room = usize::from(width).saturating_sub(self.mark.width()).max(1);
        let pieces = textwrap::wrap(
            &self.text,
            textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation),
        );
        let line = |(number, piece): (usize, std::borrow::Cow<str>)| {
            let mark = if number == 0 || self.mark.content.contains('│') {
                self.mark.clone()
            } else {
                blank(&self.mark)
            };
            Line::from(vec![mark, Span::styled(piece.into_owned(), self.style)])
        };
        pieces.into_iter().enumerate().map(line).collect()
    }
}

#[derive(Default)]
pub struct Transcript {
    rows: VecDeque<Row>,
    /// The reply that is streaming in. It joins `rows` when it is whole.
    draft: Draft,
    /// The lowest row in view, and how many of its lines are below the view. `None` follows the end.
    bottom: Option<(usize, usize)>,
    pub is_unfolded: bool,
}

#[derive(Default)]
struct Draft {
    rows: Vec<Row>,
    /// How many of `rows` are final.
    settled: usize,
    last_line: String,
    is_in_code: bool,
}

impl Transcript {
    pub fn push(&mut self, rows: Vec<Row>) {
        self.rows.extend(rows);
        let excess = self.rows.len().saturating_sub(MAX_ROWS);
        self.rows.drain(..excess);
        self.bottom = self.bottom.map(|(row, below)| (row.saturating_sub(excess), below));
    }

    /// After an empty line.
    pub fn paragraph(&mut self, new: Vec<Row>) {
        if !self.rows.is_empty() {
            self.push(rows("", PLAIN, "", PLAIN));
        }
        self.push(new);
    }

    pub fn stream(&mut self, delta: &str) {
        let draft = &mut self.draft;
        if draft.rows.is_empty() {
            (draft.rows, draft.settled) = (rows("", PLAIN, "", PLAIN), 1);
        }
        for piece in delta.split_inclusive('\n') {
            draft.last_line += piece;
            let line = draft.last_line.trim_end_matches(['\n', '\r']);
            let is_fence = line.trim_start().starts_with("```");
            let style = if is_fence {
                FAINT
            } else if draft.is_in_code {
                ACCENT
            } else if line.starts_with('#') {
                STRONG
            } else {
                PLAIN
            };
            draft.rows.truncate(draft.settled);
            draft.rows.extend(rows("  ", PLAIN, line, style));
            if piece.ends_with('\n') || draft.last_line.len() > MAX_ROW_BYTES {
                (draft.settled, draft.is_in_code) =
                    (draft.rows.len(), draft.is_in_code != is_fence);
                draft.last_line.clear();
            }
        }
    }

    pub fn keep_draft(&mut self) {
        let draft = std::mem::take(&mut self.draft);
        self.push(draft.rows);
    }

    pub fn drop_draft(&mut self) {
        self.draft = Draft::default();
    }

    pub fn is_scrolled(&self) -> bool {
        self.bottom.is_some()
    }

    pub fn follow(&mut self) {
        self.bottom = None;
    }

    fn len(&self) -> usize {
        self.rows.len() + self.draft.rows.len()
    }

    fn lines_of(&self, index: usize, width: u16) -> Vec<Line<'static>> {
        let row = self.rows.get(index).or_else(|| self.draft.rows.get(index - self.rows.len()));
        let hidden = if self.is_unfolded { Shown::WhenFolded } else { Shown::WhenUnfolded };
        row.filter(|row| row.shown != hidden).map_or_else(Vec::new, |row| row.wrapped(width))
    }

    /// From the bottom of the view upwards, each with the position that would put it at the bottom.
    fn upwards(&self, width: u16) -> impl Iterator<Item = ((usize, usize), Line<'static>)> {
        let (last, below) = self
            .bottom
            .filter(|(row, _)| *row < self.len())
            .unwrap_or((self.len().saturating_sub(1), 0));
        let lines = move |index| {
            self.lines_of(index, width)
                .into_iter()
                .rev()
                .enumerate()
                .map(move |(below, line)| ((index, below), line))
        };
        (0..=last)
            .rev()
            .flat_map(lines)
            .skip_while(move |((index, own), _)| *index == last && *own < below)
    }

    pub fn in_view(&self, width: u16, height: u16) -> Vec<Line<'static>> {
        let mut lines: Vec<_> =
            self.upwards(width).take(height.into()).map(|(_, line)| line).collect();
        lines.reverse();
        lines
    }

    pub fn scroll_up(&mut self, lines: usize, width: u16, height: u16) {
        let above: Vec<_> = self
            .upwards(width)
            .take(lines + usize::from(height))
            .map(|(position, _)| position)
            .collect();
        if let Some(distance @ 1..) = above.len().checked_sub(height.max(1).into()) {
            self.bottom = Some(above[distance]);
        }
    }

    pub fn scroll_down(&mut self, lines: usize, width: u16) {
        let Some((last, below)) = self.bottom else { return };
        let positions = |index| {
            (0..if index == last { below } else { self.lines_of(index, width).len() })
                .rev()
                .map(move |below| (index, below))
        };
        let mut ahead = (last..self.len()).flat_map(positions);
        let reached = ahead.nth(lines.saturating_sub(1)).filter(|_| ahead.next().is_some());
        self.bottom = reached;
    }
}
