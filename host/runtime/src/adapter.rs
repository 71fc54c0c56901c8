//! Providers of tools that speak another protocol, supervised as extensions are.

use kodelet_protocol::{RawJson, peer::Transport, wire::Notification};
use tokio::process::{ChildStdin, ChildStdout, Command};

/// Translates between the extension protocol and whatever the provider speaks.
pub trait Adapter: Send + Sync {
    /// A reload keeps the running provider as long as this stays the same.
    fn identity(&self) -> String;

    /// The process that the host starts and watches, if there is one.
    fn command(&self) -> Option<Command>;

    /// Called for each start, with that process's pipes. Returns the host's end.
    fn connect(&self, pipes: Option<(ChildStdout, ChildStdin)>) -> Transport;
}

/// Replaces the answer to `extension.initialize`. Only an [`Adapter`] is heard.
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Reregister {
    pub registration: RawJson,
}

impl Notification for Reregister {
    const METHOD: &'static str = "kodelet.adapter.register";
}
