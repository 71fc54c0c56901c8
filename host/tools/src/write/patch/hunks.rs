//! Finds hunks in a file and applies them.

use super::parse::{Hunk, Role};
use crate::{
    stop::Stop,
    text::{Style, without_bom, without_ending},
};

/// Lines that no hunk changes keep every byte, and so does the file's last line ending or its lack.
pub fn apply(original: &str, hunks: &[Hunk], stop: &Stop) -> Result<String, String> {
    let style = Style::of(original.as_bytes());
    let mut text = without_bom(original).to_owned();
    let lacks_last_ending = !text.is_empty() && !text.ends_with('\n');
    if lacks_last_ending {
        text += style.ending();
    }
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut patched, mut next) = (String::from(style.bom), 0);
    for hunk in hunks {
        let start = locate(hunk, &lines, next, stop).map_err(|missing| {
            format!(
                "{missing} of the hunk at line {} of the patch cannot be found. Hunks must be in \
                 the file's order; read the file again and copy its lines exactly.",
                hunk.line_number
            )
        })?;
        patched.extend(lines[next..start].iter().copied());
        next = start;
        for &(role, text) in &hunk.lines {
            match role {
                Role::Context => patched += lines[next],
                Role::Added => patched.extend([text, style.ending()]),
                Role::Removed => {}
            }
            next += usize::from(role != Role::Added);
        }
    }
    patched.extend(lines[next..].iter().copied());
    if lacks_last_ending {
        patched.truncate(without_ending(&patched).len());
    }
    Ok(patched)
}

/// The index of the hunk's first line, or what is missing.
fn locate(hunk: &Hunk, lines: &[&str], from: usize, stop: &Stop) -> Result<usize, String> {
    let (mut after_anchors, mut earliest) = (from, from);
    for anchor in &hunk.anchors {
        let rest = &lines[after_anchors..];
        let found = (rest.iter().position(|line| line.trim() == *anchor))
            .or_else(|| rest.iter().position(|line| line.trim_start().starts_with(anchor)));
        // A hunk may repeat its anchor as its own first line.
        earliest = after_anchors + found.ok_or_else(|| format!("the line `@@ {anchor}`"))?;
        after_anchors = earliest + 1;
    }
    let old = hunk.lines.iter().filter(|(role, _)| *role != Role::Added);
    let old: Vec<_> = old.map(|&(_, text)| text).collect();
    if old.is_empty() {
        return Ok(if hunk.anchors.is_empty() || hunk.at_end {
            lines.len()
        } else {
            after_anchors
        });
    }
    if hunk.at_end {
        earliest = earliest.max(lines.len().saturating_sub(old.len()));
    }
    // An exact match anywhere beats one that differs in trailing spaces. Indentation must match.
    let forms: [fn(&str) -> &str; 2] = [without_ending, str::trim_end];
    let found = forms.into_iter().find_map(|form| {
        let mut windows = lines[earliest..].windows(old.len()).take_while(|_| !stop.is_requested());
        windows.position(|window| window.iter().zip(&old).all(|(a, b)| form(a) == form(b)))
    });
    found.map(|index| earliest + index).ok_or_else(|| "the context and `-` lines".into())
}
