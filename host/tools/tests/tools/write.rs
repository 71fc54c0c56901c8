use std::fs;

use kodelet_host::tool::Preview;
use serde_json::{Value, json};

use crate::support::{Workspace, assert_fails};

fn edit(old: &str, new: &str) -> Value {
    json!({ "file_path": "a", "old_text": old, "new_text": new })
}

#[tokio::test]
async fn the_same_diff_is_shown_before_and_after() {
    const DIFF: &str = "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n";
    let work = Workspace::with(&[("a", "\u{feff}one\r\ntwo\r\n")]);
    let check = |preview: &Preview| assert_eq!(*preview, Preview::Diff(DIFF.into()));
    let outcome = work.approved("file_edit", edit("two", "2"), check).await;
    assert!(outcome.content.ends_with(DIFF), "{outcome:?}");
}

#[tokio::test]
async fn a_write_creates_parents() {
    let work = Workspace::with(&[]);
    let text = work.ok("file_write", json!({ "file_path": "x/y/z", "text": "hi\n" })).await;
    assert!(text.ends_with("--- /dev/null\n+++ b/x/y/z\n@@ -0,0 +1 @@\n+hi\n"), "{text}");
    assert_eq!((work.read("x/y/z"), work.names("x/y")), ("hi\n".into(), vec!["z".into()]));
}

#[tokio::test]
async fn a_write_keeps_links_modes_and_conventions() {
    let work = Workspace::with(&[("real", "\u{feff}old\r\n")]);
    work.link("a", "real");
    work.chmod("real", 0o750);
    work.ok("file_write", json!({ "file_path": "a", "text": "x\ny\n" })).await;
    assert_eq!((work.read("real"), work.mode("real")), ("\u{feff}x\r\ny\r\n".into(), 0o750));
    assert!(work.path("a").is_symlink());
}

#[tokio::test]
async fn an_edit_leaves_other_lines_as_they_are() {
    for (before, old, new, after) in [
        ("a\r\nb\r\nc\r\nd\ne", "b\nc", "x\ny", "a\r\nx\r\ny\r\nd\ne"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("é\nb\r\nc\n", "é\n", "", "b\r\nc\n"),
    ] {
        let work = Workspace::with(&[("a", before)]);
        work.ok("file_edit", edit(old, new)).await;
        assert_eq!(work.read("a"), after);
    }
}

#[tokio::test]
async fn an_edit_needs_one_match_or_replace_all() {
    let work = Workspace::with(&[("a", "x\n\tif y:\n\t\tzzz\nx\n")]);
    work.fails("file_edit", edit("x", "w"), "2 times, first on lines 1, 4").await;
    work.fails("file_edit", edit("zz", "w"), "2 times").await;
    work.fails("file_edit", edit("  if y:\n    zzz", "w"), "line 2 differs only").await;
    work.fails("file_edit", edit("absent", "w"), "Read the file again").await;
    let mut all = edit("x", "xx");
    all["replace_all"] = true.into();
    assert!(work.ok("file_edit", all).await.contains("in 2 places"));
    assert_eq!(work.read("a"), "xx\n\tif y:\n\t\tzzz\nxx\n");
}

#[tokio::test]
async fn some_files_are_not_changed() {
    let work = Workspace::with(&[]);
    work.fails("file_edit", edit("x", "y"), "no such file").await;
    work.write("a", b"x\xff");
    work.fails("file_edit", edit("x", "y"), "not UTF-8").await;
    work.chmod("a", 0o444);
    for (path, reason) in [("a", "read-only"), (".", "directory"), ("new/", "directory")] {
        work.fails("file_write", json!({ "file_path": path, "text": "" }), reason).await;
    }
}

#[tokio::test]
async fn a_file_that_changes_or_appears_during_approval_is_kept() {
    for files in [&[("a", "before")][..], &[]] {
        let work = Workspace::with(files);
        let path = work.path("a");
        let interfere = move |_: &_| fs::write(&path, "theirs").unwrap();
        let input = json!({ "file_path": "a", "text": "ours" });
        assert_fails(&work.approved("file_write", input, interfere).await, "has changed since");
        assert_eq!((work.read("a"), work.names(".").len()), ("theirs".into(), 1));
    }
}
