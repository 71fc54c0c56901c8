use kodelet_sdk::{json, testing::Harness};

const PROGRAM: &str = env!("CARGO_BIN_EXE_kodelet-extension-guardrails");

#[tokio::test]
async fn blocks_credentials_and_lets_the_rest_pass() {
    let harness = Harness::spawn(PROGRAM, json!({ "protect": ["secrets/**"], "ask": ["deploy*"] }))
        .await
        .unwrap();
    for (input, is_blocked) in [
        (json!({ "file_path": "/app/.env.local" }), true),
        (json!({ "paths": ["src", "~/.ssh/"] }), true),
        (json!({ "path": "secrets/db" }), true),
        (json!({ "command": "ls && cat<'.env'" }), true),
        (json!({ "file_path": ".env.example" }), false),
        (json!({ "file_path": "README.md", "text": "copy .env" }), false),
    ] {
        assert_eq!(
            harness.guard("any", input.clone()).await.unwrap().block.is_some(),
            is_blocked,
            "{input}"
        );
    }
    assert!(harness.guard("deploy_web", json!({})).await.unwrap().ask.is_some());
}

#[tokio::test]
async fn refuses_to_start_with_a_misspelt_setting() {
    let error = Harness::spawn(PROGRAM, json!({ "protcet": [] })).await.err().unwrap();
    assert!(error.to_string().contains("protcet"), "{error}");
}
