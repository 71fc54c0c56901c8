//! The widget and the surface are tested in the chat itself, in the repository's `tests/e2e/chat.rs`.

use kodelet_sdk::{json, testing::Harness};

#[tokio::test]
async fn it_has_its_key_and_hears_of_results() {
    let harness = Harness::spawn(env!("CARGO_BIN_EXE_kodelet-extension-touched-files"), json!({}))
        .await
        .unwrap();
    assert_eq!(harness.registration().shortcuts[0].key, "ctrl+g");
    assert_eq!(harness.registration().subscriptions[0].event, "tool.result");
}
