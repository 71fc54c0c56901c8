use std::process::ExitCode;

use kodelet_sdk::{Context, Effect, Extension, On, Result, Tool, Verdict, wire::ToolCall};

const TOOL: &str = "__TOOL__";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    /// The text to count.
    text: String,
}

async fn count_words(input: Input, _: Context) -> Result<String> {
    Ok(format!("{} words", input.text.split_whitespace().count()))
}

async fn guard(call: ToolCall, _: Context) -> Result<Verdict> {
    let text: String = call.tool.input.member("text").unwrap_or_default();
    if text.contains("PRIVATE KEY") {
        return Ok(Verdict::Block("that looks like a private key".into()));
    }
    Ok(Verdict::Allow)
}

fn main() -> ExitCode {
    Extension::new("__NAME__")
        .lazy()
        .tool(Tool::new(TOOL, "Count the words in a text.", count_words).effect(Effect::Read))
        .subscribe(On::handle(guard).tools([TOOL]))
        .run()
}
