//! Unified diffs.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use similar::TextDiff;

use super::change::{Change, Version};
use crate::{
    place::Place,
    text::{Style, count_newlines, with_lf, without_bom},
};

/// Makes the diffs of one call. Past its deadline they are still right, but not the shortest.
pub struct Differ {
    deadline: Instant,
}

impl Differ {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + Duration::from_secs(1) }
    }

    pub fn of(&self, change: &Change) -> String {
        let (place, before, after) = (&change.place, &change.before, &change.after);
        self.between((place, before.as_ref()), (place, after.as_ref()))
    }

    /// Empty if nothing differs.
    pub fn between(
        &self,
        (from, before): (&Place, Option<&Version>),
        (to, after): (&Place, Option<&Version>),
    ) -> String {
        if from.resolved == to.resolved && before == after {
            return String::new();
        }
        let mut diff = format!("--- {}\n+++ {}\n", name("a", from, before), name("b", to, after));
        let (mut old, mut new) = (shown(before), shown(after));
        // What both versions share throughout is only noise on a screen.
        if is_all_crlf(&old) && is_all_crlf(&new) {
            (old, new) = (with_lf(&old).into(), with_lf(&new).into());
        }
        if Style::of(old.as_bytes()).bom == Style::of(new.as_bytes()).bom {
            (old, new) = (without_bom(&old).to_owned().into(), without_bom(&new).to_owned().into());
        }
        // The library's own splitting would also end a line at a lone CR.
        let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let lines = TextDiff::configure()
            .deadline(self.deadline)
            .newline_terminated(true)
            .diff_slices(&old, &new);
        diff += &lines.unified_diff().to_string();
        diff
    }
}

fn name(side: &str, place: &Place, version: Option<&Version>) -> String {
    // A line break in a name must not pass for a line of the diff.
    let label = place.to_string().replace('\n', "\\n");
    match version {
        None => "/dev/null".into(),
        Some(_) if label.starts_with('/') => label,
        Some(_) => format!("{side}/{label}"),
    }
}

/// New text is always shown, even with NUL in it: a person is about to approve it.
fn shown(version: Option<&Version>) -> Cow<'_, str> {
    let bytes = version.map_or(&[][..], |version| &version.bytes);
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => format!("[{} bytes that are not UTF-8 text]\n", bytes.len()).into(),
    }
}

fn is_all_crlf(text: &str) -> bool {
    text.matches("\r\n").count() == count_newlines(text.as_bytes())
}
