use kodelet_sdk::{json, testing::Harness};

#[tokio::test]
async fn lists_notes_inside_the_workspace_only() {
    let harness =
        Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-todos"), json!({})).await.unwrap();
    std::fs::write(
        harness.workspace().join("a.py"),
        "x = 1\r\ny = 2  # HACK: why\r\nHACKER = 3\r\n",
    )
    .unwrap();

    assert_eq!(
        harness.call_tool("find_todos", json!({})).await.unwrap().content,
        "a.py:2: HACK: why\n"
    );
    assert_eq!(harness.take_updates()[0].content, "0 files scanned, 0 notes");
    let error = harness.call_tool("find_todos", json!({ "path": ".." })).await.unwrap_err();
    assert!(error.to_string().contains("outside the workspace"));
}
