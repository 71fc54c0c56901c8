//! Write kodelet extensions in Rust.
//!
//! ```no_run
//! use kodelet_sdk::{Context, Extension, Result, Tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Input {
//!     /// The text to count.
//!     text: String,
//! }
//!
//! async fn count_words(input: Input, _: Context) -> Result<String> {
//!     Ok(format!("{} words", input.text.split_whitespace().count()))
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Extension::new("word-count").tool(Tool::new("count_words", "Count words.", count_words)).run()
//! }
//! ```
//!
//! Handlers run concurrently on one thread: move long blocking work to
//! `tokio::task::spawn_blocking`. Log with `tracing`. Test with [`testing::Harness`].
//!
//! This crate depends on no kodelet crate but the protocol, and on no HTTP or terminal crate.

mod chain;
mod command;
mod context;
mod events;
mod extension;
mod progress;
mod redact;
mod schema;
mod screen;
mod server;
mod services;
mod shortcut;
mod stdio;
mod storage;
pub mod testing;
mod tool;
mod ui;

pub use command::{Command, Reply};
pub use context::Context;
pub use events::{AgentPatch, HandledEvent, MessageVerdict, On, Verdict};
pub use extension::Extension;
pub use kodelet_protocol::{
    RawJson, codec,
    peer::{CallError, Transport},
    wire::{self, Effect},
};
pub use progress::{TaskProgress, TaskRun};
pub use screen::{Surface, SurfaceEvent};
pub use serde_json::json;
pub use services::{Lease, ServiceError};
pub use shortcut::Shortcut;
pub use storage::{Storage, StorageError};
pub use tool::{NoInput, Output, Tool};
pub use tracing;
pub use ui::Ui;

/// Whatever a handler fails with. `?` converts any error, and `"text".into()` makes one.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

pub type Result<T, E = Error> = std::result::Result<T, E>;

type BoxedHandler<In, Out> =
    Box<dyn Fn(In, Context) -> futures_util::future::BoxFuture<'static, Result<Out>> + Send + Sync>;

/// Erases a handler's types: `parse` makes its argument, and its answer is converted.
fn boxed_handler<In, Argument, Answer, Out, Running>(
    parse: impl Fn(In) -> Result<Argument> + Send + Sync + 'static,
    handler: impl Fn(Argument, Context) -> Running + Send + Sync + 'static,
    convert: fn(Answer) -> Result<Out>,
) -> BoxedHandler<In, Out>
where
    Running: Future<Output = Result<Answer>> + Send + 'static,
    Answer: 'static,
    Out: 'static,
{
    Box::new(move |input, context| {
        let running = parse(input).map(|argument| handler(argument, context));
        Box::pin(async move { convert(running?.await?) })
    })
}

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust-sdk.md")]
#[doc = include_str!("../../docs/tutorial-rust.md")]
#[doc = include_str!("../../README.md")]
struct Manual;
