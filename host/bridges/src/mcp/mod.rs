//! The Model Context Protocol, in both directions.

mod elicitation;
mod exchange;
mod following;
mod prompts;
mod server;
mod source;
mod tools;

pub use elicitation::Elicitor;
pub use server::{ServeError, serve};
pub use source::{Endpoint, Source, tool_prefix};

fn implementation() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("kodelet", env!("CARGO_PKG_VERSION"))
}
