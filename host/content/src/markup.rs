/// Text that stays text inside a prompt's tags and attributes.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A document between tags. It is passed on as written, code and all, except that it cannot
/// close its own tag.
pub(crate) fn enclose(tag: &str, attributes: &[(&str, &str)], document: &str) -> String {
    let attributes: String =
        attributes.iter().map(|(name, value)| format!(" {name}=\"{}\"", escape(value))).collect();
    let document = document.trim_matches('\n').replace(&format!("</{tag}"), &format!("&lt;/{tag}"));
    format!("<{tag}{attributes}>\n{document}\n</{tag}>")
}
