//! A connection to a debug adapter, and what it has said of the program.

use std::{collections::HashMap, process::Stdio, time::Duration};

use futures_util::StreamExt;
use kodelet_sdk::{
    Result,
    codec::{Frame, FrameCodec},
    json,
};
use serde_json::Value;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::codec::FramedRead;

const ANSWER_LIMIT: Duration = Duration::from_secs(60);
const LEAVING_LIMIT: Duration = Duration::from_secs(3);
const KEPT_OUTPUT_BYTES: usize = 32 << 10;

#[derive(PartialEq)]
pub enum State {
    Running,
    Stopped { thread: Value, reason: String },
    Ended,
}

pub struct Adapter {
    process: Child,
    input: ChildStdin,
    messages: FramedRead<ChildStdout, FrameCodec>,
    last_sequence: u64,
    responses: HashMap<u64, Value>,
    pub is_initialized: bool,
    pub state: State,
    pub exit_code: Option<i64>,
    /// The end of what the program has written, in whole lines.
    pub output: String,
}

impl Adapter {
    pub fn start(mut command: Command) -> Result<Self> {
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::inherit())
            .kill_on_drop(true)
            .spawn();
        let mut process = spawned.map_err(|error| {
            format!("cannot start {}: {error}", command.as_std().get_program().display())
        })?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).ok_or("the debugger has no pipes")?;
        Ok(Self {
            process,
            input,
            messages: FramedRead::new(output, FrameCodec::default()),
            last_sequence: 0,
            responses: HashMap::new(),
            is_initialized: false,
            state: State::Running,
            exit_code: None,
            output: String::new(),
        })
    }

    /// Returns the number by which to [await](Self::answer_to) the answer.
    pub async fn send(&mut self, command: &str, arguments: Value) -> Result<u64> {
        self.last_sequence += 1;
        let body = json!({ "seq": self.last_sequence, "type": "request", "command": command, "arguments": arguments }).to_string();
        // An adapter that has gone is noticed when its answer does not come.
        let _ = self
            .input
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .await;
        Ok(self.last_sequence)
    }

    pub fn has_answered(&self, request: u64) -> bool {
        self.responses.contains_key(&request)
    }

    pub async fn answer_to(&mut self, request: u64) -> Result<Value> {
        self.listen_until(ANSWER_LIMIT, |adapter| adapter.has_answered(request)).await?;
        let mut response =
            self.responses.remove(&request).ok_or("the debugger did not answer within a minute")?;
        if response["success"] == true {
            return Ok(response["body"].take());
        }
        Err(response["message"]
            .as_str()
            .or(response["body"]["error"]["format"].as_str())
            .unwrap_or("the debugger refused")
            .into())
    }

    pub async fn request(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = self.send(command, arguments).await?;
        self.answer_to(request).await
    }

    /// Running out of time is no error.
    pub async fn listen_until(
        &mut self,
        limit: Duration,
        holds: impl Fn(&Self) -> bool,
    ) -> Result<()> {
        let listening = async {
            while !holds(self) {
                match self.messages.next().await {
                    Some(Ok(Frame::Message(body))) => self.note(serde_json::from_slice(&body)?),
                    Some(Ok(Frame::Stray(_))) => {}
                    _ if self.state == State::Ended => return Ok(()),
                    _ => return Err("the debugger has ended. Is it installed? `kodelet extension logs debug` has its last words".into()),
                }
            }
            Ok(())
        };
        timeout(limit, listening).await.unwrap_or(Ok(()))
    }

    fn note(&mut self, message: Value) {
        let body = &message["body"];
        match (message["event"].as_str(), message["request_seq"].as_u64()) {
            (_, Some(request)) => drop(self.responses.insert(request, message)),
            (Some("initialized"), _) => self.is_initialized = true,
            (Some("stopped"), _) => {
                let words = ["reason", "text", "description"]
                    .into_iter()
                    .filter_map(|member| body[member].as_str());
                self.state = State::Stopped {
                    thread: body["threadId"].clone(),
                    reason: words.collect::<Vec<_>>().join(": "),
                };
            }
            (Some("exited"), _) => self.exit_code = body["exitCode"].as_i64(),
            (Some("terminated"), _) => self.state = State::Ended,
            (Some("output"), _)
                if matches!(body["category"].as_str(), Some("stdout" | "stderr")) =>
            {
                self.output += body["output"].as_str().unwrap_or_default();
                // Half of a line could be half of a secret, which no redactor would recognise.
                if let Some(excess @ 1..) = self.output.len().checked_sub(KEPT_OUTPUT_BYTES) {
                    self.output = self.output[self.output.ceil_char_boundary(excess)..]
                        .split_once('\n')
                        .map_or("", |(_, rest)| rest)
                        .to_owned();
                }
            }
            _ => {}
        }
    }

    /// Ends the program too.
    pub async fn stop(mut self) {
        let _ = timeout(
            LEAVING_LIMIT,
            self.request("disconnect", json!({ "terminateDebuggee": true })),
        )
        .await;
        drop(self.input);
        let _ = timeout(LEAVING_LIMIT, self.process.wait()).await;
    }
}
