//! An embeddable extension host: it finds extensions, supervises them, and puts every tool call
//! through one pipeline of validation, guards, approval and redaction.
//!
//! Its invariant: a guard that breaks stops the call, and a redactor that breaks stops the output.
//!
//! It takes plain values and reads no configuration. It must not depend on HTTP, command-line or
//! terminal crates: an embedder supplies an [`Approver`] and a [`UserInterface`]. Warnings go to
//! `tracing`.

mod adapter;
pub mod audit;
mod commands;
mod custom;
pub mod discovery;
mod events;
mod extension;
pub mod files;
mod host;
mod lazy;
mod leases;
mod pipeline;
mod record;
mod refusal;
mod registration;
mod registry;
mod reload;
mod run;
mod schema_cost;
mod screen;
mod settings;
mod shortcuts;
mod suggest;
pub mod tool;
mod ui;
mod watch;

pub use adapter::{Adapter, Reregister};
pub use commands::{CommandError, Routed};
pub use custom::CustomTool;
pub use extension::{
    ExtensionStatus, Failure, Finding, Lifeline, RestartPolicy, Severity, launch_fault,
};
pub use host::Host;
pub use kodelet_policy as policy;
pub use kodelet_protocol::{self as protocol, RawJson, wire};
pub use pipeline::{Call, Caller, Explanation, Outcome, Snapshot, Status, Vetted};
pub use record::{LastRun, StateDir};
pub use refusal::Refusal;
pub use registry::{CommandEntry, ToolEntry};
pub use reload::{Change, Reloaded};
pub use run::Run;
pub use screen::{Panel, Placement, Screen};
pub use settings::{
    ExtensionSettings, ExtensionSpec, HostOptions, Launch, OnFailure, PROVIDER_KEY_VARIABLES,
    Program, Sandbox, WITHHELD_NOTE,
};
pub use shortcuts::Shortcut;
pub use suggest::nearest;
pub use ui::{Approval, ApprovalRequest, Approver, Dialog, UserInterface};
pub use watch::{WatchError, Watcher};
