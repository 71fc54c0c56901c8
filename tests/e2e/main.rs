//! The real binary and the host library against real child processes.

mod commands;
mod configuration;
mod discovery;
mod events;
mod examples;
mod guards;
mod processes;
mod python_sdk;
mod redaction;
mod supervision;
mod support;
mod terminal;
mod tool_call;
mod trust;
mod wire;
