//! Serves a host to other agents and to editors, and lets MCP servers join it.
//!
//! Its invariant: a bridge only translates. Every call goes through the host's pipeline, and
//! whatever a bridge cannot carry across becomes a refusal, never a pass.
//!
//! It reads none of our configuration: the command line hands it a [`Workspace`].

pub mod acp;
pub mod connect;
pub mod hook;
mod image;
pub mod mcp;
mod stdio;
mod workspace;

pub use workspace::{Served, Workspace};
