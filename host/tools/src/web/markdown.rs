//! HTML as Markdown.

use htmd::{
    HtmlToMarkdown,
    options::{NestingDepthLimit, Options},
};

/// The conversion recurses once for each level of nesting.
const MAX_DEPTH: usize = 512;
pub const STACK_BYTES: usize = 16 << 20;

pub fn from_html(html: &str) -> std::io::Result<String> {
    let options = Options {
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        // Padding would multiply the widest cell by the number of rows.
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let unread = vec!["head", "script", "style", "noscript", "template", "svg", "iframe"];
    HtmlToMarkdown::builder().options(options).skip_tags(unread).build().convert(html)
}
