use nix::{sys::stat::Mode, unistd::mkfifo};
use serde_json::json;

use crate::support::Workspace;

fn project() -> Workspace {
    Workspace::with(&[
        (".git/config", "needle"),
        (".gitignore", "target\n"),
        ("target/out.rs", "needle"),
        ("image.bin", "needle\n\0"),
        ("src/a.rs", "one\nneedle()\nthree\n"),
        ("src/deep/b.txt", "\u{feff}Needle\r\nend\r\n"),
    ])
}

#[tokio::test]
async fn listings_are_sorted_and_skip_what_git_ignores() {
    let work = project();
    assert_eq!(work.ok("list_dir", json!({})).await, ".gitignore\nimage.bin\nsrc/");
    let deep = work.ok("list_dir", json!({ "path": "src", "depth": 2 })).await;
    assert_eq!(deep, "src/a.rs\nsrc/deep/\nsrc/deep/b.txt");
    work.fails("list_dir", json!({ "path": "src/a.rs" }), "not a directory").await;
    work.fails("list_dir", json!({ "path": "missing" }), "No such file").await;
}

#[tokio::test]
async fn globs_match_names_or_paths() {
    let work = project();
    for (input, expected) in [
        (json!({ "pattern": "*.rs" }), "src/a.rs"),
        (json!({ "pattern": "*.rs", "ignore_gitignore": true }), "src/a.rs\ntarget/out.rs"),
        (json!({ "pattern": "./src/*.{rs,txt}" }), "src/a.rs"),
        (json!({ "pattern": work.path("src/**/*.txt") }), "src/deep/b.txt"),
        (json!({ "pattern": "deep/*", "path": "src" }), "src/deep/b.txt"),
        (json!({ "pattern": "config", "ignore_gitignore": true }), "No files match."),
    ] {
        assert_eq!(work.ok("glob_tool", input).await, expected);
    }
    work.fails("glob_tool", json!({ "pattern": "[" }), "not a valid glob").await;
    work.fails("glob_tool", json!({ "pattern": "../*" }), "as `path`").await;
}

#[tokio::test]
async fn grep_honours_each_option() {
    let work = project();
    mkfifo(&work.path("pipe"), Mode::S_IRWXU).unwrap();
    for (input, expected) in [
        (json!({ "pattern": "needle" }), "src/a.rs:2:needle()"),
        (json!({ "pattern": "^needle$", "ignore_case": true }), "src/deep/b.txt:1:Needle"),
        (json!({ "pattern": "e(", "fixed_strings": true }), "src/a.rs:2:needle()"),
        (json!({ "pattern": "eedle", "include": "*.txt" }), "src/deep/b.txt:1:Needle"),
        (json!({ "pattern": "needle", "path": "target/out.rs" }), "target/out.rs:1:needle"),
        (json!({ "pattern": "one", "surround_lines": 1 }), "src/a.rs:1:one\nsrc/a.rs-2-needle()"),
        (json!({ "pattern": "absent" }), "No matches."),
    ] {
        assert_eq!(work.ok("grep_tool", input).await, expected);
    }
    work.fails("grep_tool", json!({ "pattern": "e(" }), "fixed_strings").await;
    work.fails("grep_tool", json!({ "pattern": "e", "path": "pipe" }), "not a regular file").await;
}

#[tokio::test]
async fn a_limit_keeps_the_first_results_in_whole_lines() {
    let mut work = Workspace::with(&[]);
    let names: Vec<_> = (0..300).map(|n| format!("{:02}/{}", n / 10, n % 10)).collect();
    names.iter().for_each(|name| work.write(name, "needle\n"));
    work.settings.max_tool_output_bytes = 600;
    let few = work.ok("grep_tool", json!({ "pattern": "needle", "max_results": 2 })).await;
    assert!(few.starts_with("00/0:1:needle\n00/1:1:needle\n[More files match"), "{few}");
    for (tool, pattern, suffix) in [("grep_tool", "needle", ":1:needle"), ("glob_tool", "?", "")] {
        let text = work.ok(tool, json!({ "pattern": pattern })).await;
        let (lines, note) = text.rsplit_once('\n').unwrap();
        assert!((400..=600).contains(&text.len()) && note.ends_with(".]"), "{text}");
        assert!(lines.lines().zip(&names).all(|(line, name)| line == format!("{name}{suffix}")));
    }
}

#[tokio::test]
async fn a_long_line_is_left_out_whole() {
    let work = Workspace::with(&[("a", &"needle".repeat(1000))]);
    let text = work.ok("grep_tool", json!({ "pattern": "needle" })).await;
    assert_eq!(text, "a:1:[a line of 6000 bytes; see it with file_read]");
}

#[tokio::test]
async fn denied_files_are_left_out_even_through_links() {
    let mut work = Workspace::with(&[("app/.env", "KEY=1"), ("app/main", "KEY=2")]);
    work.link("app/alias", "app/.env");
    work.denied = vec!["file_read(**/.env)"];
    assert_eq!(work.ok("grep_tool", json!({ "pattern": "KEY" })).await, "app/main:1:KEY=2");
    assert_eq!(work.ok("list_dir", json!({ "path": "app" })).await, "app/main");
    assert_eq!(work.ok("glob_tool", json!({ "pattern": "app/*" })).await, "app/main");
}
