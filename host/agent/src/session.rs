//! What a front end asks of whoever reads the configuration.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use kodelet_host::{
    Approver, ExtensionSpec, Screen, UserInterface,
    policy::{Mode, Tier},
};

use tokio_util::sync::CancellationToken;

use crate::{Agent, AgentError, Event, Finish, Request, conversation::Conversation};

pub trait Sessions: Send + Sync + 'static {
    /// The session's host is not started yet. An error is for a person to read.
    fn open(&self, opening: Opening) -> BoxFuture<'_, Result<Session, String>>;
}

pub struct Opening {
    /// Decides the workspace, and so the configuration and trust.
    pub cwd: Option<PathBuf>,
    pub beginning: Beginning,
    pub approver: Option<Arc<dyn Approver>>,
    pub interface: Option<Arc<dyn UserInterface>>,
    pub screen: Option<Arc<Screen>>,
    /// They come after the installed ones.
    pub extensions: Vec<ExtensionSpec>,
    /// One that the configuration has too is left out.
    pub mcp_servers: Vec<ExtensionSpec>,
    pub on_event: Box<dyn Fn(Event) + Send + Sync>,
}

impl Opening {
    /// With nobody to ask, and nothing added.
    pub fn new(beginning: Beginning, on_event: Box<dyn Fn(Event) + Send + Sync>) -> Self {
        Self {
            cwd: None,
            approver: None,
            interface: None,
            screen: None,
            extensions: Vec::new(),
            mcp_servers: Vec::new(),
            beginning,
            on_event,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Beginning {
    New { id: String, parent: Option<String> },
    Resume(String),
}

impl Beginning {
    pub fn new(parent: Option<String>) -> Self {
        Self::New { id: crate::conversation::new_id(), parent }
    }

    pub fn id(&self) -> &str {
        let (Self::New { id, .. } | Self::Resume(id)) = self;
        id
    }
}

pub struct Session {
    pub agent: Arc<Agent>,
    pub conversation: Arc<Conversation>,
    /// The loosest that the organisation allows.
    pub ceiling: (Mode, Tier),
}

impl Session {
    /// `None` if it is cancelled.
    pub async fn prompt(
        &self,
        request: Request,
        cancellation: &CancellationToken,
    ) -> Option<Result<Finish, AgentError>> {
        let finish =
            cancellation.run_until_cancelled(self.agent.prompt(&self.conversation, request)).await;
        self.agent.cancelled().await;
        finish
    }

    /// Ends its extensions, and lets others open its conversation.
    pub async fn close(&self) {
        self.agent.cancelled().await;
        self.conversation.release();
        self.agent.host.shutdown().await;
    }

    /// Takes effect from the next call on.
    pub fn set_stance(&self, mode: Mode, tier: Tier) -> Result<(), &'static str> {
        if mode == Mode::Execute && self.ceiling.0 == Mode::Plan || tier > self.ceiling.1 {
            return Err("your organisation's configuration does not allow that");
        }
        self.agent.host.policy().set_stance(mode, tier);
        Ok(())
    }
}
