//! The real binary and the host library against real child processes.

mod approval;
mod audit;
mod commands;
mod configuration;
mod confinement;
mod conformance;
mod diagnosis;
mod discovery;
mod events;
mod examples;
mod guards;
mod install;
mod lazy;
mod policy;
mod processes;
mod python_sdk;
mod redaction;
mod reload;
mod scaffolds;
mod supervision;
mod support;
mod terminal;
mod tool_call;
mod trust;
mod wire;
