//! Replays the conformance transcripts against an executable. See `protocol-spec/conformance`.

use std::{
    env, fs,
    path::Path,
    process::{ExitCode, Stdio},
    time::Duration,
};

use futures_util::StreamExt;
use kodelet_host::protocol::{
    PROTOCOL_VERSION,
    codec::{Frame, FrameCodec},
};
use kodelet_sdk::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};
use tokio_util::codec::FramedRead;

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Initialize(Value),
    Send(Value),
    SendText(String),
    Expect(Value),
    End(String),
    Note(serde::de::IgnoredAny),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let executable = fs::canonicalize(env::args().nth(1).ok_or("usage: replay EXECUTABLE")?)?;
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/protocol-spec/conformance"))?;
    let mut transcripts: Vec<_> = folder.flatten().map(|entry| entry.path()).collect();
    transcripts.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    transcripts.sort();
    let mut exit = ExitCode::SUCCESS;
    for transcript in transcripts {
        let name = transcript.file_name().unwrap_or_default().display();
        match replay(&executable, &fs::read_to_string(&transcript)?).await {
            Ok(()) => println!("ok      {name}"),
            Err(error) => {
                println!("FAILED  {name}: {error}");
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

async fn replay(executable: &Path, transcript: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(executable);
    command.env("HOME", scratch.path()).current_dir(&scratch).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut frames = FramedRead::new(child.stdout.take().ok_or("no pipe")?, FrameCodec::default());
    let mut latest_id = Value::Null;

    for (number, line) in (1..).zip(transcript.lines()) {
        let body = match serde_json::from_str(line)? {
            Step::Note(_) => continue,
            Step::SendText(text) => text,
            Step::Initialize(capabilities) => {
                let (cwd, config) = (scratch.path(), json!({ "greeting": "hi" }));
                let extension =
                    json!({ "id": "conformance", "config": config, "cwd": cwd, "dataDir": cwd });
                let params = json!({ "protocolVersion": PROTOCOL_VERSION, "extension": extension, "capabilities": capabilities });
                json!({ "jsonrpc": "2.0", "id": 1, "method": "extension.initialize", "params": params }).to_string()
            }
            Step::Send(mut message) => {
                message["jsonrpc"] = json!("2.0");
                if message["id"] == "$id" {
                    message["id"] = latest_id.clone();
                }
                message.to_string()
            }
            Step::Expect(pattern) => {
                let message: Value = match timeout(PATIENCE, frames.next()).await {
                    Ok(Some(Ok(Frame::Message(body)))) => serde_json::from_slice(&body)?,
                    other => {
                        return Err(
                            format!("line {number}: expected {pattern}, got {other:?}").into()
                        );
                    }
                };
                if !matches(&pattern, &message) {
                    return Err(format!("line {number}: expected {pattern}, got {message}").into());
                }
                latest_id = message["id"].clone();
                continue;
            }
            Step::End(file) => {
                let status = timeout(PATIENCE, child.wait()).await??;
                if !status.success() || !scratch.path().join(&file).exists() {
                    return Err(format!(
                        "line {number}: expected exit 0 and the file `{file}`, got {status}"
                    )
                    .into());
                }
                continue;
            }
        };
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        child.stdin.as_mut().ok_or("the input has ended")?.write_all(frame.as_bytes()).await?;
    }
    Ok(())
}

fn matches(pattern: &Value, value: &Value) -> bool {
    match (pattern, value) {
        (Value::String(word), _) if word == "$any" => !value.is_null(),
        (Value::String(word), Value::String(text))
            if let Some(part) = word.strip_prefix("$has:") =>
        {
            text.contains(part)
        }
        (Value::Object(members), Value::Array(items))
            if let Some(Value::Array(wanted)) = members.get("$includes") =>
        {
            wanted.iter().all(|pattern| items.iter().any(|item| matches(pattern, item)))
        }
        // A null result stands for an empty object.
        (Value::Object(members), Value::Object(_) | Value::Null) => {
            members.iter().all(|(name, pattern)| matches(pattern, &value[name]))
        }
        (Value::Array(patterns), Value::Array(items)) => {
            patterns.len() == items.len()
                && patterns.iter().zip(items).all(|(pattern, item)| matches(pattern, item))
        }
        _ => pattern == value,
    }
}
