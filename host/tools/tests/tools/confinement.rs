use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::support::{Workspace, assert_fails, patch};

#[tokio::test]
async fn no_file_tool_leaves_the_workspace() {
    let work = Workspace::with(&[("../home/secret", "needle\n")]);
    work.link("out", "../home");
    for folder in ["~", "../home", "out", "missing/../out"] {
        let file = format!("{folder}/secret");
        for (tool, input) in [
            ("file_read", json!({ "file_path": file })),
            ("list_dir", json!({ "path": folder })),
            ("glob_tool", json!({ "pattern": "*", "path": folder })),
            ("grep_tool", json!({ "pattern": "needle", "path": folder })),
            ("file_write", json!({ "file_path": format!("{folder}/new"), "text": "x" })),
            ("file_edit", json!({ "file_path": file, "old_text": "needle", "new_text": "x" })),
            ("apply_patch", patch(&format!("*** Delete File: {file}"))),
        ] {
            work.fails(tool, input, "outside the workspace").await;
        }
    }
    work.link("dangling", "../home/new");
    let input = json!({ "file_path": "dangling", "text": "x" });
    work.fails("file_write", input, "outside the workspace").await;
    assert_eq!(work.ok("grep_tool", json!({ "pattern": "needle" })).await, "No matches.");
    assert_eq!(work.ok("list_dir", json!({ "depth": 5 })).await, "dangling\nout");
}

#[tokio::test]
async fn without_the_sandbox_any_path_works() {
    let mut work = Workspace::with(&[]);
    work.settings.sandbox = false;
    work.ok("file_write", json!({ "file_path": "~/notes/a", "text": "x" })).await;
    assert_eq!(work.ok("file_read", json!({ "file_path": "../home/notes/a" })).await, "1: x");
    let found = work.ok("grep_tool", json!({ "pattern": "x", "path": "~/notes" })).await;
    assert_eq!(found, format!("{}/notes/a:1:x", work.settings.home.display()));
}

#[tokio::test]
async fn a_folder_that_becomes_a_link_during_approval_is_not_followed() {
    for target in ["../home", "other"] {
        let work = Workspace::with(&[("other/keep", "")]);
        let (folder, before) = (work.path("folder"), work.names(target));
        fs::create_dir(&folder).unwrap();
        let swap = move |_: &_| {
            fs::remove_dir(&folder).unwrap();
            symlink(target, &folder).unwrap();
        };
        let input = json!({ "file_path": "folder/new", "text": "x" });
        assert_fails(&work.approved("file_write", input, swap).await, "leads elsewhere");
        assert_eq!(work.names(target), before);
    }
}
