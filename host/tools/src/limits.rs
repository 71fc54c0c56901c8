//! How much output the tools keep.

use crate::Settings;

/// Kept beyond the visible limit wherever a line must be cut, so that a redactor sees the whole
/// of any secret that starts in the visible part.
pub const MARGIN: usize = 64 << 10;

/// Stands in for a limit of zero, since memory must be bounded all the same.
const UNLIMITED: usize = 4 << 20;

impl Settings {
    pub(crate) fn output_bytes(&self) -> usize {
        nonzero_or(self.max_tool_output_bytes, UNLIMITED)
    }

    pub(crate) fn file_bytes(&self) -> usize {
        nonzero_or(self.max_file_bytes, UNLIMITED)
    }
}

/// Models that fill in every field send zero for a number that they do not care about.
pub fn nonzero_or(value: usize, default: usize) -> usize {
    if value == 0 { default } else { value }
}

/// What is left of `limit` for lines, after room for a note on how to get the rest.
pub fn room_for_lines(limit: usize) -> usize {
    limit - (limit / 2).min(128)
}
