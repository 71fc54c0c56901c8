//! What a hook and its background process say to each other. Both are the same binary.

use std::{env, io, os::unix::fs::MetadataExt};

use kodelet_host::RawJson;
use serde::{Deserialize, Serialize};

use super::Agent;

pub const METHOD: &str = "consult";

#[derive(Serialize, Deserialize)]
pub struct Envelope<Q> {
    /// A background process leaves when this is not its own.
    pub binary: String,
    pub question: Q,
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub agent: Agent,
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub about: About,
}

#[derive(Serialize, Deserialize)]
pub enum About {
    Call(ToolUse),
    Output(ToolUse, String),
    Prompt(String),
}

#[derive(Serialize, Deserialize)]
pub struct ToolUse {
    pub id: Option<String>,
    pub name: String,
    pub input: RawJson,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Unchanged {},
    Vetted { question: Option<String>, rewrite: Option<RawJson> },
    Changed(String),
    Refused(String),
    Outdated {},
}

pub fn binary() -> io::Result<String> {
    let file = env::current_exe()?.metadata()?;
    Ok(format!("{} {} {} {}", file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}
