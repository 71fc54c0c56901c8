//! The extensions of the soak. Each guard and redactor has a duty that no other covers, so that
//! skipping any one of them shows.

use std::{
    fs::OpenOptions, io::Write, path::PathBuf, process::ExitCode, sync::Arc, time::Duration,
};

use kodelet_sdk::{
    Context, Extension, On, Output, RawJson, Result, Tool, Verdict, json,
    wire::{ToolCall, ToolOutput, ToolResult, ToolUpdate},
};
use serde::{Deserialize, Serialize};

pub const TOOLS: u32 = 40;
pub const GUARDS: u32 = 5;
pub const REDACTORS: u32 = 5;
pub const SECRET: &str = "planted-secret";
const TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
pub enum Role {
    /// Adds each call's number to the ledger.
    Tool {
        number: u32,
        ledger: PathBuf,
    },
    Guard(u32),
    Redactor(u32),
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub struct Input {
    pub call: u32,
    /// The one guard that objects to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forbidden_by: Option<u32>,
    pub streams: bool,
    pub fails: bool,
}

pub fn play() -> ExitCode {
    Extension::new("soak")
        .setup(|extension, context| {
            Ok(match context.config()? {
                Role::Tool { number, ledger } => extension.tool(tool(number, ledger)?),
                Role::Guard(number) => extension.subscribe(guard(number)),
                Role::Redactor(number) => {
                    let on_result =
                        On::handle(move |it: ToolResult, _| redact(it.tool.output, number));
                    let on_update =
                        On::handle(move |it: ToolUpdate, _| redact(it.tool.output, number));
                    extension
                        .subscribe(on_result.timeout(TIMEOUT))
                        .subscribe(on_update.timeout(TIMEOUT))
                }
            })
        })
        .run()
}

fn tool(number: u32, ledger: PathBuf) -> Result<Tool> {
    let ledger = Arc::new(OpenOptions::new().append(true).open(ledger)?);
    let run = move |input: Input, context: Context| {
        let written = (&*ledger).write_all(&input.call.to_le_bytes());
        async move {
            written?;
            let secrets: String =
                (0..REDACTORS).map(|number| format!(" {SECRET}-{number}")).collect();
            let text = format!("<{}>{secrets}", input.call);
            if input.streams {
                context.update(&text).await?;
            }
            let output = Output::text(&text).data(json!({ "text": text }));
            Ok(if input.fails { output.failed(text) } else { output })
        }
    };
    Ok(Tool::new(format!("tool_{number}"), "Returns secrets.", run).timeout(TIMEOUT))
}

fn guard(number: u32) -> On {
    let judge = move |call: ToolCall, _| async move {
        let objects = call.tool.input.decode::<Input>()?.forbidden_by == Some(number);
        Ok(if objects { Verdict::Block("forbidden".into()) } else { Verdict::Allow })
    };
    On::handle(judge).timeout(TIMEOUT)
}

async fn redact(output: RawJson, number: u32) -> Result<Option<ToolOutput>> {
    Ok(Some(serde_json::from_str(
        &output.as_str().replace(&format!("{SECRET}-{number}"), "hidden"),
    )?))
}
