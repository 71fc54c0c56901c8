//! The kodelet extension protocol: wire types, the frame codec and a two-way peer.
//!
//! Both the host and the Rust SDK are built on this crate. It knows nothing of processes, files
//! or policy, and must not depend on any other kodelet crate.

mod arguments;
pub mod codec;
mod json;
pub mod peer;
mod schema;
mod slash;
pub mod wire;

pub use arguments::typed_argument;
pub use json::RawJson;
pub use schema::protocol_schema;
pub use slash::{parse_slash_command, parse_slash_command_with};

/// The value of `protocolVersion` in `extension.initialize`.
pub const PROTOCOL_VERSION: &str = "2026-05-30";
