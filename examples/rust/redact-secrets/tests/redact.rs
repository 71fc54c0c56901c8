use kodelet_sdk::{json, testing::Harness};

#[tokio::test]
async fn hides_secrets_and_keeps_their_context() {
    let program = env!("CARGO_BIN_EXE_kodelet-extension-redact-secrets");
    let harness = Harness::spawn(program, json!({ "patterns": ["(acme)-[0-9]+"] })).await.unwrap();
    for (text, expected) in [
        ("key AKIAIOSFODNN7EXAMPLE.", "key [REDACTED]."),
        ("DB_PASSWORD='hunter22'", "DB_PASSWORD='[REDACTED]'"),
        ("postgres://app:s3cret@db:5432/x", "postgres://app:[REDACTED]@db:5432/x"),
        ("a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n", "a\n[REDACTED]"),
        ("acme-42", "[REDACTED]"),
        ("\x1b[32mAKIAIOSFODNN7EXAMPLE", "\x1b[32m[REDACTED]"),
        ("see http://localhost:8080/ for the token", "see http://localhost:8080/ for the token"),
    ] {
        assert_eq!(harness.redact("any", text).await.unwrap(), expected);
    }
}
