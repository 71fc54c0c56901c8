use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use kodelet_protocol::{
    RawJson,
    peer::{CallError, CallOptions, Peer},
    wire::{
        CallContext, Capabilities, CommandInvocation, InitializeParams, Method, ToolUpdateRequest,
    },
};
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::sync::CancellationToken;

use crate::{Result, Storage, Ui, screen::Screen};

pub(crate) struct Connection {
    pub peer: Peer,
    pub params: InitializeParams,
    pub screen: Screen,
}

/// A handler's view of its call and of the host. Cheap to clone.
#[derive(Clone)]
pub struct Context {
    connection: Arc<Connection>,
    call: Arc<CallContext>,
    parent: Option<u64>,
    cancellation: CancellationToken,
    invocation: Option<Arc<CommandInvocation>>,
}

impl Context {
    pub(crate) fn new(
        connection: Arc<Connection>,
        call: Arc<CallContext>,
        parent: Option<u64>,
        cancellation: CancellationToken,
    ) -> Self {
        Self { connection, call, parent, cancellation, invocation: None }
    }

    pub(crate) fn outside_call(connection: Arc<Connection>) -> Self {
        Self::new(connection, Arc::default(), None, CancellationToken::new())
    }

    pub(crate) fn with_invocation(self, invocation: CommandInvocation) -> Self {
        Self { invocation: Some(Arc::new(invocation)), ..self }
    }

    /// For requests that may outlive the call.
    pub(crate) fn detached(&self) -> Self {
        Self { parent: None, ..self.clone() }
    }

    pub(crate) fn peer(&self) -> &Peer {
        &self.connection.peer
    }

    pub(crate) fn screen(&self) -> &Screen {
        &self.connection.screen
    }

    /// The workspace. The process's own working directory is the extension's folder.
    pub fn cwd(&self) -> &Path {
        Path::new(self.call.cwd.as_ref().unwrap_or(&self.connection.params.extension.cwd))
    }

    /// An existing file or folder, with links resolved. It is an error if that is outside the workspace.
    pub fn workspace_path(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let asked = self.cwd().join(path);
        let path = asked
            .canonicalize()
            .map_err(|error| format!("cannot find {}: {error}", asked.display()))?;
        if !path.starts_with(self.cwd().canonicalize()?) {
            return Err(format!("{} is outside the workspace", path.display()).into());
        }
        Ok(path)
    }

    /// A command that runs in the workspace with no input, and is killed if the call is cancelled.
    pub fn command(&self, program: impl AsRef<OsStr>) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(program);
        command.current_dir(self.cwd()).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// The conversation, model and recipe that this call belongs to.
    pub fn call(&self) -> &CallContext {
        &self.call
    }

    /// In a command: what the user typed.
    pub fn invocation(&self) -> Option<&CommandInvocation> {
        self.invocation.as_deref()
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.connection.params.capabilities
    }

    /// The user's `extensions.settings.ID.config`, which is `{}` when there is none.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        let extension = &self.connection.params.extension;
        serde_json::from_value(extension.config.decode()?).map_err(|error| {
            format!("`extensions.settings.{}.config` is invalid: {error}", extension.id).into()
        })
    }

    /// Files that outlive the process.
    pub fn storage(&self) -> Storage {
        Storage::new(&self.connection.params.extension.data_dir)
    }

    pub fn ui(&self) -> Ui<'_> {
        Ui(self)
    }

    /// In a tool: shows its output so far, in place of the last update.
    pub async fn update(&self, content: impl Into<String>) -> Result<(), CallError> {
        self.send_update(content.into(), None).await
    }

    /// Like [`update`](Self::update), with data for user interfaces.
    pub async fn update_with(
        &self,
        content: impl Into<String>,
        data: impl Serialize,
    ) -> Result<(), CallError> {
        let data =
            RawJson::encode(&data).map_err(|error| CallError::Unserializable(error.to_string()))?;
        self.send_update(content.into(), Some(data)).await
    }

    /// Resolves when the host cancels this call or leaves. The handler's future is dropped right
    /// after, so this matters most to work that the handler has spawned.
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Any request of the protocol, made on behalf of this call.
    pub async fn request<M: Method>(&self, params: &M) -> Result<M::Reply, CallError> {
        let options = CallOptions { parent: self.parent, ..CallOptions::default() };
        self.connection.peer.call(params, options).await
    }

    async fn send_update(&self, content: String, data: Option<RawJson>) -> Result<(), CallError> {
        if self.capabilities().tool_updates {
            self.request(&ToolUpdateRequest { content, data }).await?;
        }
        Ok(())
    }
}
