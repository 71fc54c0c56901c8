//! What only some hosts offer: forks of the conversation, and leases that outlast a run.

use kodelet_protocol::{
    peer::{CallError, RpcError},
    wire::{AcquireLease, ForkConversation, ReleaseLease},
};

use crate::Context;

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("this host does not offer {0}")]
    Unavailable(&'static str),
    #[error("the host refused: {0}")]
    Refused(String),
    #[error(transparent)]
    Call(#[from] CallError),
}

/// Keeps the process alive after the run that started it, until released.
#[must_use = "the lease lasts until `release` is called"]
pub struct Lease {
    context: Context,
    id: Option<String>,
}

impl Context {
    /// In a tool: saves a copy of the conversation so far, and returns its id.
    pub async fn fork_conversation(
        &self,
        options: ForkConversation,
    ) -> Result<String, ServiceError> {
        let offered = &self.capabilities().conversations;
        if offered.fork && (offered.hierarchy || !options.as_child) {
            match self.request(&options).await {
                Err(CallError::Remote(RpcError { code: RpcError::FORK_UNAVAILABLE, .. })) => {}
                fork => return Ok(fork?.conversation_id),
            }
        }
        Err(ServiceError::Unavailable("this fork of the conversation"))
    }

    pub async fn acquire_lease(
        &self,
        description: impl Into<String>,
    ) -> Result<Lease, ServiceError> {
        if !self.capabilities().runtime.background_tasks {
            return Err(ServiceError::Unavailable("background tasks"));
        }
        let id = match self.request(&AcquireLease { description: Some(description.into()) }).await {
            Err(CallError::Remote(RpcError { code: RpcError::UNKNOWN_METHOD, .. })) => None,
            lease => lease?.lease_id,
        };
        Ok(Lease { context: self.detached(), id })
    }
}

impl Lease {
    pub async fn release(self) -> Result<(), CallError> {
        if let Some(lease_id) = self.id {
            self.context.request(&ReleaseLease { lease_id }).await?;
        }
        Ok(())
    }
}
