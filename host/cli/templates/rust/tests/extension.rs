use kodelet_sdk::{Result, json, testing::Harness};

const PROGRAM: &str = env!("CARGO_BIN_EXE_kodelet-extension-__NAME__");
const TOOL: &str = "__TOOL__";

#[tokio::test]
async fn counts_words_and_guards_its_input() -> Result<()> {
    let harness = Harness::spawn(PROGRAM, json!({})).await?;

    let result = harness.call_tool(TOOL, json!({ "text": "one two" })).await?;
    assert_eq!(result.content, "2 words");

    let verdict = harness.guard(TOOL, json!({ "text": "BEGIN PRIVATE KEY" })).await?;
    assert!(verdict.block.is_some());
    Ok(())
}
