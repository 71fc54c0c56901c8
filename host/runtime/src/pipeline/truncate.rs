//! Cuts an outcome to the output limit. It runs last, so that no cut hides a secret from a redactor.

use super::{Outcome, Passage, Status};
use crate::{registry::Provider, tool::OutputLimit};

const MARKER: &str = "\n\n[TRUNCATED - Output exceeded extension max output limit]";
/// A reason is how a person learns what went wrong, so even a tiny limit leaves it this much.
const MIN_REASON_BYTES: usize = 4 << 10;

impl Passage<'_> {
    pub(super) fn truncate(&self, outcome: &mut Outcome) {
        outcome.metadata = None;
        match self.tool.as_ref().map(|tool| &tool.provider) {
            Some(Provider::Native(native)) if outcome.status != Status::Blocked => {
                fit_own(outcome, native.output_limit())
            }
            _ => fit(outcome, self.host.options().max_output_size),
        }
    }
}

/// For a tool in this process, whose output is only text.
fn fit_own(outcome: &mut Outcome, OutputLimit { bytes, keeps_end }: OutputLimit) {
    let text = &outcome.content;
    if bytes == 0 || text.len() <= bytes {
        return;
    }
    let end_bytes = if keeps_end { bytes / 2 } else { 0 };
    let (start, end) = (
        &text[..text.floor_char_boundary(bytes - end_bytes)],
        &text[text.ceil_char_boundary(text.len() - end_bytes)..],
    );
    let gap = if keeps_end { "\n\n" } else { "" };
    outcome.content =
        format!("{start}\n\n[TRUNCATED - the output is over the limit of {bytes} bytes]{gap}{end}");
    outcome.truncated = true;
}

/// Everything but attachments shares `limit` bytes; zero is no limit. JSON cannot be cut, so it
/// is kept whole or dropped, and never takes more than half from the text.
fn fit(outcome: &mut Outcome, limit: usize) {
    if limit == 0 {
        return;
    }
    let reason_length = outcome.reason.as_ref().map_or(0, String::len);
    let text_share = (outcome.content.len() + reason_length).min(limit / 2);
    let mut room = limit;
    for json in [&mut outcome.structured_content, &mut outcome.data] {
        match json.as_ref().map_or(0, |json| json.as_str().len()) {
            length if length + text_share <= room => room -= length,
            _ => (*json, outcome.truncated) = (None, true),
        }
    }
    if let Some(reason) = &mut outcome.reason {
        let allowance = room.saturating_sub(outcome.content.len().min(room / 2));
        outcome.truncated |= cut(reason, allowance.max(MIN_REASON_BYTES));
        room -= reason_length.min(allowance);
    }
    outcome.truncated |= cut(&mut outcome.content, room);
}

fn cut(text: &mut String, limit: usize) -> bool {
    let is_over = text.len() > limit;
    if is_over {
        *text = [&text[..text.floor_char_boundary(limit)], MARKER].concat();
    }
    is_over
}
