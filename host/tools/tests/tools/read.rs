use nix::{sys::stat::Mode, unistd::mkfifo};
use serde_json::json;

use crate::support::Workspace;

#[tokio::test]
async fn lines_are_numbered_whatever_their_endings() {
    let work = Workspace::with(&[("a", "x\ny\nz\n"), ("b", "\u{feff}x\r\ny\r\nz"), ("empty", "")]);
    for name in ["a", "b"] {
        assert_eq!(work.ok("file_read", json!({ "file_path": name })).await, "1: x\n2: y\n3: z");
        let part = json!({ "file_path": name, "offset": 2, "line_limit": 1 });
        assert_eq!(
            work.ok("file_read", part).await,
            "2: y\n[1 more line. Continue with offset=3.]"
        );
    }
    assert_eq!(work.ok("file_read", json!({ "file_path": "empty" })).await, "(The file is empty.)");
}

#[tokio::test]
async fn following_the_notes_reads_every_line_once() {
    let text: String = (1..=300).map(|number| format!("line {number}\n")).collect();
    let mut work = Workspace::with(&[("a", &text)]);
    work.settings.max_file_bytes = 500;
    let (mut seen, mut offset) = (String::new(), Some(1));
    while let Some(from) = offset.take() {
        let part = work.ok("file_read", json!({ "file_path": "a", "offset": from })).await;
        assert!(part.len() <= 500);
        for line in part.lines() {
            match line.split_once("offset=") {
                Some((_, next)) => offset = Some(next.trim_end_matches(".]").parse().unwrap()),
                None => seen.extend([line.split_once(": ").unwrap().1, "\n"]),
            }
        }
    }
    assert_eq!(seen, text);
}

#[tokio::test]
async fn a_huge_line_is_left_for_the_pipeline_to_cut() {
    let mut work = Workspace::with(&[("a", &format!("{}\nnext\n", "é".repeat(1 << 20)))]);
    work.settings.max_file_bytes = 1000;
    let outcome = work.call("file_read", json!({ "file_path": "a" })).await;
    assert!(outcome.truncated);
    assert!(outcome.content.starts_with("[1 more line. Continue with offset=2.]\n1: éé"));
}

#[tokio::test]
async fn what_cannot_be_read_is_explained() {
    let work = Workspace::with(&[("dir/a", "x\ny\n"), ("binary", "a\0b"), ("late", "some text\0")]);
    mkfifo(&work.path("pipe"), Mode::S_IRWXU).unwrap();
    for (name, reason) in [
        ("dir", "list_dir"),
        ("binary", "binary file"),
        ("late", "binary file"),
        ("pipe", "not a regular file"),
        ("missing", "No such file"),
    ] {
        work.fails("file_read", json!({ "file_path": name }), reason).await;
    }
    let past_the_end = json!({ "file_path": "dir/a", "offset": 3 });
    work.fails("file_read", past_the_end, "line count is 2").await;
}
