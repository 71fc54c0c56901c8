//! What an agent tells the pipeline about the run that a call belongs to.

use std::{any::Any, sync::Arc};

use kodelet_policy::Policy;
use kodelet_protocol::wire::ForkConversation;

use crate::ToolEntry;

pub trait Run: Any + Send + Sync {
    /// The policy for its calls, if that is not the host's.
    fn policy(&self) -> Option<Arc<Policy>>;

    /// Why it may not use this tool, if it may not.
    fn withholds(&self, tool: &ToolEntry) -> Option<String>;

    /// Copies its conversation for an extension's tool, and returns the copy's id. `None` if it is
    /// not being saved.
    fn fork(
        &self,
        extension: &str,
        tool: &str,
        request: ForkConversation,
    ) -> Option<Result<String, String>>;
}

impl std::fmt::Debug for dyn Run {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Run")
    }
}
