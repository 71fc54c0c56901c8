//! What goes into the pipeline and what comes out.

use std::sync::Arc;

use kodelet_policy::Decision;
use kodelet_protocol::{
    RawJson,
    wire::{Attachment, CallContext, ToolUpdateRequest},
};
use serde::{Deserialize, Serialize};

use crate::{Refusal, Run};

/// A request to run a tool.
#[derive(Debug, Clone)]
pub struct Call {
    pub name: String,
    pub input: RawJson,
    pub caller: Caller,
    /// The id that handlers see. The host makes one up if there is none.
    pub id: Option<String>,
    /// Defaults to [`Host::context`](crate::Host::context).
    pub context: Option<Arc<CallContext>>,
    pub run: Option<Arc<dyn Run>>,
}

impl Call {
    pub fn new(caller: Caller, name: impl Into<String>, input: impl Into<RawJson>) -> Self {
        Self { name: name.into(), input: input.into(), caller, id: None, context: None, run: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    /// A person typed this very call, which answers the tier's question and no other.
    Person,
    /// A command in a recipe that a person invoked, which counts as typed.
    Recipe,
    Model,
    /// The model of an MCP client, which asks the tier's question itself.
    Mcp,
    Claude,
    Codex,
    Gemini,
}

impl Caller {
    /// Another agent, which runs its own tools and only consults this host.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::Gemini)
    }

    pub(super) fn is_typed(self) -> bool {
        matches!(self, Self::Person | Self::Recipe)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Error,
    /// The tool did not run, or its output is withheld.
    Blocked,
}

/// The end of a call: redacted, then truncated.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub status: Status,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<RawJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Why the status is not `Ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// Something was cut or left out for its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// It was blocked because it needed approval and there was nobody to ask.
    #[serde(skip)]
    pub lacked_approver: bool,
    /// What `content` was made from, for a tool in this process.
    #[serde(skip)]
    pub(super) metadata: Option<RawJson>,
}

impl Outcome {
    pub fn error(reason: String) -> Self {
        Self { status: Status::Error, reason: Some(reason), ..Self::default() }
    }

    pub fn blocked(decided_by: String, reason: String) -> Self {
        Self { status: Status::Blocked, decided_by: Some(decided_by), ..Self::error(reason) }
    }
}

impl From<ToolUpdateRequest> for Outcome {
    fn from(ToolUpdateRequest { content, data }: ToolUpdateRequest) -> Self {
        Self { content, data, ..Self::default() }
    }
}

impl From<Refusal> for Outcome {
    fn from(refusal: Refusal) -> Self {
        Self::blocked(refusal.decided_by, refusal.reason)
    }
}

/// The output of a running tool so far: redacted, then truncated. It replaces the one before.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Snapshot {
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<RawJson>,
    /// The tool made progress, but no redactor vouches for what it said.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

/// What would become of a call.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    #[serde(flatten)]
    pub decision: Decision,
    /// When the verdict is `ask`: whoever else wants a person to look.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further_questions: Vec<Decision>,
    /// After the guards' rewrites.
    pub input: RawJson,
}

impl Explanation {
    /// Who decides against an unknown tool, or input that does not fit its schema.
    pub const INVALID: &str = "validation";
}
