//! The `*** Begin Patch` format.

use std::iter::Peekable;

use crate::text::without_bom;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";
/// Bounds the work of one call, and its memory.
const MAX_SECTIONS: usize = 1000;

pub struct Section<'a> {
    pub path: &'a str,
    pub action: Action<'a>,
}

pub enum Action<'a> {
    Add(String),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Default)]
pub struct Hunk<'a> {
    /// Where it starts in the patch.
    pub line_number: usize,
    /// Lines that come before it in the file, in order.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<(Role, &'a str)>,
    pub at_end: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Context,
    Removed,
    Added,
}

impl<'a> Section<'a> {
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let destination = match self.action {
            Action::Update { move_to, .. } => move_to,
            _ => None,
        };
        [self.path].into_iter().chain(destination)
    }
}

type Line<'a> = (usize, &'a str);

pub fn parse(patch: &str) -> Result<Vec<Section<'_>>, String> {
    let numbered = (1..).zip(without_bom(patch).trim_end().lines());
    let lines: Vec<Line> = numbered.skip_while(|(_, line)| line.trim().is_empty()).collect();
    let body = match &lines[..] {
        [(_, first), body @ .., (_, last)] if first.trim() == BEGIN && last.trim() == END => body,
        _ => return Err(format!("a patch must start with `{BEGIN}` and end with `{END}`")),
    };
    let mut lines = body.iter().copied().peekable();
    let mut sections = Vec::new();
    while let Some(header) = lines.find(|(_, line)| !line.trim().is_empty()) {
        sections.push(section(header, &take_body(&mut lines))?);
    }
    match sections.len() {
        0 => Err("the patch names no file".into()),
        1..=MAX_SECTIONS => Ok(sections),
        _ => Err(format!("a patch can change at most {MAX_SECTIONS} files; split it")),
    }
}

/// The lines up to the next file's header, without the empty ones that only set it apart.
fn take_body<'a>(lines: &mut Peekable<impl Iterator<Item = Line<'a>>>) -> Vec<Line<'a>> {
    let is_header = |line: &str| [ADD, DELETE, UPDATE].iter().any(|mark| line.starts_with(mark));
    let mut body: Vec<_> =
        std::iter::from_fn(|| lines.next_if(|(_, line)| !is_header(line))).collect();
    while body.pop_if(|(_, line)| line.is_empty()).is_some() {}
    body
}

fn section<'a>((number, header): Line<'a>, body: &[Line<'a>]) -> Result<Section<'a>, String> {
    let (path, action) = if let Some(path) = path_after(ADD, header) {
        (path, Action::Add(body.iter().map(added_line).collect::<Result<_, _>>()?))
    } else if let Some(path) = path_after(DELETE, header) {
        if let Some(&(number, _)) = body.first() {
            return Err(expected(number, "nothing more for a deleted file"));
        }
        (path, Action::Delete)
    } else if let Some(path) = path_after(UPDATE, header) {
        let move_to = body.first().and_then(|(_, line)| path_after(MOVE, line));
        let hunks = hunks(&body[usize::from(move_to.is_some())..])?;
        if hunks.is_empty() && move_to.is_none() {
            return Err(expected(number, "a hunk after this header"));
        }
        (path, Action::Update { move_to, hunks })
    } else {
        return Err(expected(number, &format!("`{ADD} PATH`, `{UPDATE} PATH` or `{DELETE} PATH`")));
    };
    Ok(Section { path, action })
}

fn path_after<'a>(mark: &str, line: &'a str) -> Option<&'a str> {
    line.strip_prefix(mark).map(str::trim).filter(|path| !path.is_empty())
}

fn added_line(&(number, line): &Line) -> Result<String, String> {
    let text = line.strip_prefix('+').or(line.is_empty().then_some(""));
    let text = text.ok_or_else(|| expected(number, "`+` before each line of a new file"))?;
    Ok(format!("{text}\n"))
}

fn hunks<'a>(body: &[Line<'a>]) -> Result<Vec<Hunk<'a>>, String> {
    let mut hunks: Vec<Hunk> = Vec::new();
    for &(line_number, line) in body {
        let is_between_hunks = hunks.last().is_none_or(|hunk| hunk.at_end);
        if is_between_hunks && line.is_empty() {
            continue;
        }
        let anchor = line.strip_prefix("@@");
        let has_lines = hunks.last().is_some_and(|hunk| !hunk.lines.is_empty());
        if is_between_hunks || (anchor.is_some() && has_lines) {
            hunks.push(Hunk { line_number, ..Hunk::default() });
        }
        let hunk = hunks.last_mut().expect("one has been pushed");
        if let Some(anchor) = anchor {
            hunk.anchors.extend(Some(without_ranges(anchor.trim())).filter(|it| !it.is_empty()));
        } else if line.trim_end() == END_OF_FILE {
            hunk.at_end = true;
        } else {
            hunk.lines.push(match line.split_at_checked(1) {
                Some((" ", text)) => (Role::Context, text),
                Some(("-", text)) => (Role::Removed, text),
                Some(("+", text)) => (Role::Added, text),
                _ if line.is_empty() => (Role::Context, ""),
                _ => return Err(expected(line_number, "a space, `-`, `+` or `@@` at its start")),
            });
        }
    }
    match hunks.iter().find(|hunk| hunk.lines.is_empty()) {
        Some(empty) => Err(expected(empty.line_number, "lines in this hunk")),
        None => Ok(hunks),
    }
}

/// Models often write a unified diff's `@@ -1,2 +1,3 @@`, whose numbers are not to be trusted.
fn without_ranges(anchor: &str) -> &str {
    match anchor.split_once("@@") {
        Some((ranges, rest)) if ranges.chars().all(|c| "0123456789-+, ".contains(c)) => rest.trim(),
        _ => anchor,
    }
}

fn expected(number: usize, what: &str) -> String {
    format!("line {number} of the patch: expected {what}")
}
