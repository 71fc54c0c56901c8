//! What a front end asks of whoever reads the configuration.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use kodelet_host::{
    Approver, ExtensionSpec, UserInterface,
    policy::{Mode, Tier},
};

use crate::{Agent, Event, conversation::Conversation};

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
    /// They come after the installed ones.
    pub extensions: Vec<ExtensionSpec>,
    /// One that the configuration has too is left out.
    pub mcp_servers: Vec<ExtensionSpec>,
    pub on_event: Box<dyn Fn(Event) + Send + Sync>,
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
    /// Takes effect from the next call on.
    pub fn set_stance(&self, mode: Mode, tier: Tier) -> Result<(), &'static str> {
        if mode == Mode::Execute && self.ceiling.0 == Mode::Plan || tier > self.ceiling.1 {
            return Err("your organisation's configuration does not allow that");
        }
        self.agent.host.policy().set_stance(mode, tier);
        Ok(())
    }
}
