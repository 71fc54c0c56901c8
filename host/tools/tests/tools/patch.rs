use serde_json::json;

use crate::support::{Workspace, patch};

#[tokio::test]
async fn a_patch_adds_updates_moves_and_deletes() {
    let work = Workspace::with(&[("run", "a\nb\n"), ("old", "x\n")]);
    work.chmod("run", 0o755);
    let body = "*** Add File: docs/new\n+hi\n\n*** Update File: run\n*** Move to: bin/run\n\
        @@\n a\n-b\n+c\n*** Delete File: old\n*** Update File: docs/new\n@@\n+more";
    let text = work.ok("apply_patch", patch(body)).await;
    assert!(text.contains("--- a/run\n+++ b/bin/run\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"), "{text}");
    assert_eq!(work.names("."), ["bin", "docs"]);
    assert_eq!([work.read("docs/new"), work.read("bin/run")], ["hi\nmore\n", "a\nc\n"]);
    assert_eq!(work.mode("bin/run"), 0o755);
}

#[tokio::test]
async fn hunks_find_their_place() {
    for (before, hunks, after) in [
        ("f\nx\ng\nx\n", "@@ g\n-x\n+y", "f\nx\ng\ny\n"),
        ("f\nx\ng\nx\n", "@@ g\n g\n-x\n+y", "f\nx\ng\ny\n"),
        ("A\nf\nx\nB\nf\nx\n", "@@ B\n@@ f\n-x\n+y", "A\nf\nx\nB\nf\ny\n"),
        ("x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"),
        ("x\nx\n", "@@\n-x\n+1\n@@ -2 +2 @@\n-x\n+2", "1\n2\n"),
        ("f\ng\n", "@@ f\n+x", "f\nx\ng\n"),
        ("\ta \n\nb\n", "@@\n \ta\n\n-b\n+c", "\ta \n\nc\n"),
        ("\u{feff}a\r\nb", "@@\n-a\n+c\n b\n+d", "\u{feff}c\r\nb\r\nd"),
        ("", "@@\n+a", "a\n"),
    ] {
        let work = Workspace::with(&[("a", before)]);
        work.ok("apply_patch", patch(&format!("*** Update File: a\n{hunks}"))).await;
        assert_eq!(work.read("a"), after, "{hunks}");
    }
}

#[tokio::test]
async fn a_patch_may_come_with_crlf_a_bom_and_blank_lines() {
    let work = Workspace::with(&[]);
    let input = "\u{feff}\r\n*** Begin Patch\r\n*** Add File: a\r\n+x\r\n*** End Patch\r\n\r\n";
    work.ok("apply_patch", json!({ "input": input })).await;
    assert_eq!(work.read("a"), "x\n");
}

#[tokio::test]
async fn a_patch_that_fails_anywhere_changes_nothing() {
    let work = Workspace::with(&[("a", "x\n"), ("b", "y\n")]);
    work.link("link", "b");
    for (rest, reason) in [
        ("*** Update File: b\n@@\n-absent", "hunk at line 6"),
        ("*** Update File: b\n@@ absent\n-y", "`@@ absent`"),
        ("*** Update File: b\né", "line 6 of the patch"),
        ("*** Update File: b\n*** Move to: a", "it exists"),
        ("*** Add File: b\n+z", "it exists"),
        ("*** Delete File: missing", "no such file"),
        ("*** Delete File: link", "symbolic link"),
        // This one fails only at its last rename, when two files are already in place.
        ("*** Add File: c/d\n+z\n*** Add File: c\n+z", "No file was changed"),
    ] {
        let input = patch(&format!("*** Update File: a\n-x\n+changed\n{rest}"));
        work.fails("apply_patch", input, reason).await;
        assert_eq!(work.names("."), ["a", "b", "link"]);
        assert_eq!([work.read("a"), work.read("b")], ["x\n", "y\n"]);
    }
    work.fails("apply_patch", json!({ "input": "--- a\n+++ b" }), "*** Begin Patch").await;
}

#[tokio::test]
async fn a_hunk_with_other_indentation_is_not_applied() {
    let work = Workspace::with(&[("a", "if a:\n    x=1\n")]);
    work.call("apply_patch", patch("*** Update File: a\n@@\n-x=1\n+x=2")).await;
    assert_eq!(work.read("a"), "if a:\n    x=1\n");
}
