//! Tests an extension through the real protocol, in the test's own process or as its executable.

use std::{collections::VecDeque, path::Path, process::Stdio, sync::Arc, time::SystemTime};

use kodelet_protocol::{
    PROTOCOL_VERSION, RawJson, parse_slash_command,
    peer::{CallError, CallOptions, Closed, Handler, Peer, Request, RpcError, Transport},
    wire::{
        Accepted, Additions, Capabilities, CommandResult, ConfirmRequest, DialogResponse,
        DialogStatus, Event, EventResult, ExecuteCommand, ExecuteTool, ExtensionInfo,
        ExtensionToolMetadata, HandleEvent, InitializeParams, InitializeResult, InputRequest,
        Method, NotifyRequest, SelectRequest, ToolCall, ToolCallDetails, ToolExecutionResult,
        ToolOutput, ToolResult, ToolResultDetails, ToolUpdateRequest,
    },
};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Extension, Result};

/// Plays the host. Its workspace and the extension's storage are temporary directories.
pub struct Harness {
    peer: Peer,
    registration: InitializeResult,
    exchanges: Arc<Mutex<Exchanges>>,
    workspace: TempDir,
    _data: TempDir,
}

#[derive(Default)]
struct Exchanges {
    updates: Vec<ToolUpdateRequest>,
    answers: VecDeque<DialogResponse>,
}

impl Harness {
    pub async fn start(extension: Extension) -> Result<Self> {
        Self::start_with(extension, |_| {}).await
    }

    /// `adjust` can set the extension's `config`, or take capabilities away.
    pub async fn start_with(
        extension: Extension,
        adjust: impl FnOnce(&mut InitializeParams),
    ) -> Result<Self> {
        let (ours, theirs) = Transport::pair();
        tokio::spawn(extension.serve(theirs));
        Self::connect(ours, adjust).await
    }

    /// Runs the built program, such as `env!("CARGO_BIN_EXE_kodelet-extension-NAME")`, with
    /// `config` as the user's settings. It ends with the harness, when its input does.
    pub async fn spawn(executable: impl AsRef<Path>, config: Value) -> Result<Self> {
        let mut command = tokio::process::Command::new(executable.as_ref());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (stdout, stdin) = child.stdout.zip(child.stdin).ok_or("the child has no pipes")?;
        Self::connect(Transport::streams(stdout, stdin), |params| {
            params.extension.config = config.into()
        })
        .await
    }

    async fn connect(
        transport: Transport,
        adjust: impl FnOnce(&mut InitializeParams),
    ) -> Result<Self> {
        let (workspace, data) = (TempDir::new()?, TempDir::new()?);
        let mut params = InitializeParams {
            protocol_version: PROTOCOL_VERSION.to_owned(),
            extension: ExtensionInfo {
                id: "test-extension".to_owned(),
                cwd: workspace.path().to_string_lossy().into_owned(),
                data_dir: data.path().to_string_lossy().into_owned(),
                ..ExtensionInfo::default()
            },
            capabilities: Capabilities {
                tool_updates: true,
                additions: Additions {
                    tool_filters: true,
                    ask: true,
                    fail_closed: true,
                    ..Additions::default()
                },
                ..Capabilities::default()
            },
            ..InitializeParams::default()
        };
        adjust(&mut params);
        let exchanges = Arc::default();
        let peer = Peer::start(transport, FakeHost(Arc::clone(&exchanges)));
        let registration = peer.call(&params, CallOptions::default()).await?;
        Ok(Self { peer, registration, exchanges, workspace, _data: data })
    }

    pub fn registration(&self) -> &InitializeResult {
        &self.registration
    }

    /// What handlers get as `cwd`.
    pub fn workspace(&self) -> &Path {
        self.workspace.path()
    }

    pub async fn call_tool(
        &self,
        name: &str,
        input: Value,
    ) -> Result<ToolExecutionResult, CallError> {
        self.request(&ExecuteTool {
            name: name.to_owned(),
            input: input.into(),
            context: Arc::default(),
        })
        .await
    }

    /// Takes a command as a user would type it: `/name key=value text`.
    pub async fn run_command(&self, line: &str) -> Result<CommandResult> {
        let (invocation, text) = parse_slash_command(line).ok_or("a command starts with `/`")?;
        let typed = &invocation.command_name;
        let mut commands = self.registration.commands.iter();
        let name = commands.find(|c| c.aliases.contains(typed)).map_or(typed, |c| &c.name).clone();
        Ok(self.request(&ExecuteCommand::new(&name, invocation, text, Arc::default())).await?)
    }

    pub async fn emit<E: Event>(&self, event: &E) -> Result<EventResult> {
        let (event, payload) = (E::NAME.to_owned(), RawJson::encode(event)?);
        Ok(self.request(&HandleEvent { event, payload, ..HandleEvent::default() }).await?)
    }

    /// What the guards say to a call of any tool.
    pub async fn guard(&self, tool: &str, input: Value) -> Result<EventResult> {
        let tool = ToolCallDetails {
            name: tool.to_owned(),
            input: input.into(),
            ..ToolCallDetails::default()
        };
        self.emit(&ToolCall { tool, recheck: false }).await
    }

    /// What the `tool.result` handlers make of a tool's text.
    pub async fn redact(&self, tool: &str, text: &str) -> Result<String> {
        let metadata =
            ExtensionToolMetadata { output: text.to_owned(), ..ExtensionToolMetadata::default() };
        let output = RawJson::encode(&ToolOutput {
            tool_name: tool.to_owned(),
            success: true,
            metadata_type: Some(ExtensionToolMetadata::TYPE.to_owned()),
            metadata: Some(RawJson::encode(&metadata)?),
            timestamp: humantime::format_rfc3339(SystemTime::now()).to_string(),
            ..ToolOutput::default()
        })?;
        let tool = ToolResultDetails {
            name: tool.to_owned(),
            output: output.clone(),
            ..ToolResultDetails::default()
        };
        let output = self.emit(&ToolResult { tool }).await?.output.unwrap_or(output);
        Ok(output.member::<ExtensionToolMetadata>("metadata").unwrap_or_default().output)
    }

    /// The updates that tools have sent since the last time this was called.
    pub fn take_updates(&self) -> Vec<ToolUpdateRequest> {
        std::mem::take(&mut self.exchanges.lock().updates)
    }

    /// Queues the answer to an input or select dialog. Dialogs with no answer are `unavailable`.
    pub fn will_enter(&self, value: &str) {
        self.will_submit(Some(value.to_owned()), None);
    }

    pub fn will_confirm(&self, confirmed: bool) {
        self.will_submit(None, Some(confirmed));
    }

    fn will_submit(&self, value: Option<String>, confirmed: Option<bool>) {
        let response =
            DialogResponse { status: DialogStatus::Submitted, value, confirmed, reason: None };
        self.exchanges.lock().answers.push_back(response);
    }

    /// Any request of the protocol. Dropping the future cancels it.
    pub async fn request<M: Method>(&self, params: &M) -> Result<M::Reply, CallError> {
        self.peer.call(params, CallOptions::default()).await
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.peer.close(Closed::Locally);
    }
}

struct FakeHost(Arc<Mutex<Exchanges>>);

impl Handler for FakeHost {
    fn request(&mut self, Request { message, responder }: Request) {
        let mut exchanges = self.0.lock();
        match message.method() {
            ToolUpdateRequest::METHOD => responder.respond(message.params().map(|call| {
                exchanges.updates.push(call.params);
                Accepted { accepted: true, reason: None }
            })),
            InputRequest::METHOD | ConfirmRequest::METHOD | SelectRequest::METHOD => {
                responder.succeed(&exchanges.answers.pop_front().unwrap_or_default());
            }
            NotifyRequest::METHOD => responder.succeed(&DialogResponse::default()),
            method => responder.fail(RpcError::unknown_method(method)),
        }
    }
}
