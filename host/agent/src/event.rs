//! What a front end is told.

use kodelet_host::{Outcome, Snapshot};
use serde::Serialize;
use serde_json::Value;

use crate::{Activation, conversation::Usage, tools::Step};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event<'a> {
    /// The next piece of the reply.
    Text {
        delta: &'a str,
    },
    Reasoning {
        delta: &'a str,
    },
    /// The reply is whole and stored. Its text is that of the pieces.
    Message {
        text: &'a str,
        usage: Usage,
    },
    /// The pieces since the last message are void.
    Retry {
        reason: &'a str,
        wait_ms: u64,
    },
    /// `depth` is above zero for a subagent's.
    ToolCall {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
        depth: u32,
    },
    ToolUpdate {
        id: &'a str,
        #[serde(flatten)]
        snapshot: &'a Snapshot,
    },
    ToolResult {
        id: &'a str,
        name: &'a str,
        depth: u32,
        #[serde(flatten)]
        outcome: &'a Outcome,
    },
    /// A message that was sent during the run has joined the conversation.
    Steered {
        text: &'a str,
    },
    Skill(&'a Activation),
    Plan {
        steps: &'a [Step],
    },
    /// The history so far has been replaced with a summary.
    Compacted,
    Warning {
        message: &'a str,
    },
}
