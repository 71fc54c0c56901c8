//! A unified diff as the protocol's before-and-after blocks, one for each hunk.
//!
//! The tools' own before and after are not used: only the diff has passed the redactors.

use std::path::Path;

use serde_json::{Value, json};

pub fn blocks(unified: &str, workspace: &Path) -> Vec<Value> {
    let (mut blocks, mut lines) = (Vec::new(), unified.split_inclusive('\n'));
    let (mut old_path, mut new_path) = (None, None);
    while let Some(line) = lines.next() {
        let path = |side: &str| {
            Some(line[4..].trim_end())
                .filter(|path| *path != "/dev/null")
                .map(|path| workspace.join(path.strip_prefix(side).unwrap_or(path)))
        };
        if line.starts_with("--- ") {
            old_path = path("a/");
        } else if line.starts_with("+++ ") {
            new_path = path("b/");
        } else if let Some(mut left) = lengths(line) {
            let mut sides = [String::new(), String::new()];
            while left != [0, 0]
                && let Some(line) = lines.next()
            {
                for (side, mark) in ['-', '+'].into_iter().enumerate() {
                    if let Some(text) = line.strip_prefix([mark, ' ']) {
                        sides[side] += text;
                        left[side] = left[side].saturating_sub(1);
                    }
                }
            }
            let [before, after] = sides;
            blocks.push(json!({ "type": "diff", "path": new_path.as_ref().or(old_path.as_ref()), "oldText": old_path.as_ref().map(|_| before), "newText": after }));
        }
    }
    // Such as a move with no change, or a file that is not text.
    if blocks.is_empty() { vec![super::updates::verbatim(unified.trim_end())] } else { blocks }
}

/// How many lines each side of a hunk has, from `@@ -1,2 +1,3 @@`.
fn lengths(header: &str) -> Option<[usize; 2]> {
    let mut ranges = header
        .strip_prefix("@@ ")?
        .split(' ')
        .map(|range| range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok()));
    Some([ranges.next()??, ranges.next()??])
}
