//! The `language` of metadata, by which interfaces choose a highlighter.

use std::path::Path;

pub fn of(path: &Path) -> Option<String> {
    let name = match path.extension()?.to_str()? {
        "rs" => "rust",
        "py" | "pyi" => "python",
        "js" | "jsx" | "mjs" | "cjs" => "javascript",
        "ts" | "tsx" | "mts" | "cts" => "typescript",
        "c" | "h" => "c",
        "cc" | "cpp" | "cxx" | "hpp" => "cpp",
        "cs" => "csharp",
        "kt" | "kts" => "kotlin",
        "rb" => "ruby",
        "sh" | "bash" => "bash",
        "md" => "markdown",
        "yml" | "yaml" => "yaml",
        same @ ("css" | "go" | "html" | "java" | "json" | "lua" | "php" | "scala" | "sql"
        | "swift" | "toml" | "xml" | "zig") => same,
        _ => return None,
    };
    Some(name.into())
}
