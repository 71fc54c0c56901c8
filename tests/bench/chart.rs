//! Draws how far each row is from its target.

use std::fmt::Write;

use crate::report::Line;

const ROW_HEIGHT: usize = 22;
const LEFT: f64 = 300.0;
/// The width that stands for "exactly at the target".
const TARGET_WIDTH: f64 = 220.0;

pub fn svg(lines: &[Line]) -> String {
    let shares: Vec<(&Line, f64)> =
        lines.iter().filter_map(|line| Some((line, line.share_of_target()?))).collect();
    let (height, target_x) = (shares.len() * ROW_HEIGHT + 56, LEFT + TARGET_WIDTH);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="1040" height="{height}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="1040" height="{height}" fill="#fff"/>
<text x="12" y="22" font-weight="bold">Cost as a share of the target: shorter is better</text>
<text x="{target_x}" y="22" text-anchor="middle">target</text>
"##
    );
    for (number, (line, share)) in shares.into_iter().enumerate() {
        let (y, width) = (40 + number * ROW_HEIGHT, share.min(1.9) * TARGET_WIDTH);
        let (colour, note) = if share <= 1.0 { ("#2b7bba", "") } else { ("#d95f02", ", missed") };
        let (name, text_y, label_x) =
            (line.name.replace('`', ""), y + 12, LEFT + width.max(TARGET_WIDTH) + 8.0);
        writeln!(
            svg,
            r#"<text x="{}" y="{text_y}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{y}" width="{width:.1}" height="15" fill="{colour}"/><text x="{label_x:.1}" y="{text_y}">{}{note}</text>"#,
            LEFT - 8.0,
            line.figure_text(),
        )
        .unwrap();
    }
    svg + &format!("<path d=\"M{target_x} 30V{}\" stroke=\"#222\"/>\n</svg>\n", height - 12)
}
