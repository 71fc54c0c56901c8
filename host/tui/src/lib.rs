//! The chat screen.
//!
//! Its invariants: no text from a model, a tool or an extension reaches the terminal as a control
//! sequence; nothing covers an approval or gets its keys; and the terminal is restored however the
//! chat ends. It reads no configuration: the command line hands it a [`Workspace`].

mod app;
mod composer;
mod panels;
mod questions;
mod report;
mod state;
mod terminal;
pub mod text;
mod transcript;
mod view;

use futures_util::future::LocalBoxFuture;
use kodelet_agent::{Agent, Sessions};

pub use self::{app::Chat, state::Notices};

pub trait Workspace: Sessions {
    /// Reloads the agent's extensions as they are edited. Returns when settings have changed that
    /// only a new session can take.
    fn follow<'a>(&'a self, agent: &'a Agent) -> LocalBoxFuture<'a, ()>;

    /// Reads its recipes and skills again.
    fn refresh_library(&self, agent: &Agent);

    /// For this user, from now on.
    fn switch_skill(&self, id: &str, is_enabled: bool) -> Result<(), String>;
}
