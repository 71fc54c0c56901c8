//! The three agents, and how each wants to be answered.

use std::fmt;

use kodelet_host::Caller;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Event, output::Texts};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Prompt,
    BeforeTool,
    AfterTool,
}

impl Moment {
    pub const ALL: [Self; 3] = [Self::Prompt, Self::BeforeTool, Self::AfterTool];
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        })
    }
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn event_name(self, moment: Moment) -> &'static str {
        match (self, moment) {
            (Self::Gemini, Moment::Prompt) => "BeforeAgent",
            (Self::Gemini, Moment::BeforeTool) => "BeforeTool",
            (Self::Gemini, Moment::AfterTool) => "AfterTool",
            (_, Moment::Prompt) => "UserPromptSubmit",
            (_, Moment::BeforeTool) => "PreToolUse",
            (_, Moment::AfterTool) => "PostToolUse",
        }
    }

    /// Holds the folder in which its session began. Codex starts its hooks there instead.
    pub fn project_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("CLAUDE_PROJECT_DIR"),
            Self::Codex => None,
            Self::Gemini => Some("GEMINI_PROJECT_DIR"),
        }
    }

    /// What its hooks give us no way to enforce.
    pub fn gaps(self) -> &'static str {
        match self {
            Self::Claude => {
                "a failed command's output and streamed output are not redacted; files named with @ in a prompt pass no guard; a search can show a file that a rule hides"
            }
            Self::Codex => {
                "`ask` becomes a deny; hosted tools pass no guard, and text typed into a running command may not; streamed output and its session files are not redacted; a new or changed hook is skipped until you trust it in /hooks"
            }
            Self::Gemini => {
                "`ask` becomes a deny; streamed output is not redacted; files named with @ in a prompt pass no guard; a search or a glob can show a file that a rule hides; project hooks need a trusted folder"
            }
        }
    }

    pub(super) fn moment(self, event_name: &str) -> Option<Moment> {
        Moment::ALL.into_iter().find(|&moment| self.event_name(moment) == event_name)
    }

    pub(super) fn caller(self) -> Caller {
        match self {
            Self::Claude => Caller::Claude,
            Self::Codex => Caller::Codex,
            Self::Gemini => Caller::Gemini,
        }
    }

    /// Codex runs the tool on `ask`, and in Gemini it overrules the user's own deny rules.
    pub(super) fn can_ask(self) -> bool {
        self == Self::Claude
    }

    pub(super) fn block(self, reason: &str) -> Value {
        json!({ "decision": if self == Self::Gemini { "deny" } else { "block" }, "reason": reason })
    }

    pub(super) fn deny(self, reason: &str) -> Value {
        match self {
            Self::Gemini => self.block(reason),
            _ => self.specific(
                Moment::BeforeTool,
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            ),
        }
    }

    /// For a call that nothing has denied. `question` may be empty.
    pub(super) fn proceed(
        self,
        event: &Event,
        question: &str,
        rewritten: Option<Map<String, Value>>,
    ) -> Result<Option<Value>, String> {
        let mut members = match (self, rewritten) {
            (_, None) if question.is_empty() => return Ok(None),
            (_, None) => json!({}),
            (Self::Claude, Some(input)) => json!({ "updatedInput": input }),
            // Codex takes a rewrite only with this word. Its own approvals still apply.
            (Self::Codex, Some(input)) => {
                json!({ "permissionDecision": "allow", "updatedInput": input })
            }
            (Self::Gemini, Some(input)) => {
                if super::tools::input_of(event)?.keys().any(|field| !input.contains_key(field)) {
                    return Err(
                        "a guard removed a field of this call, which gemini would put back"
                            .to_owned(),
                    );
                }
                json!({ "tool_input": input })
            }
        };
        if !question.is_empty() {
            (members["permissionDecision"], members["permissionDecisionReason"]) =
                (json!("ask"), json!(question));
        }
        Ok(Some(self.specific(Moment::BeforeTool, members)))
    }

    pub(super) fn replace_output(self, original: &Texts, replacement: &str) -> Value {
        match self {
            // It ignores a replacement that has another shape than the original.
            Self::Claude => self.specific(
                Moment::AfterTool,
                json!({ "updatedToolOutput": original.with(replacement) }),
            ),
            _ => self.block(&original.flattened(replacement)),
        }
    }

    pub(super) fn add_context(self, text: &str) -> Value {
        self.specific(Moment::Prompt, json!({ "additionalContext": text }))
    }

    fn specific(self, moment: Moment, mut members: Value) -> Value {
        members["hookEventName"] = json!(self.event_name(moment));
        json!({ "hookSpecificOutput": members })
    }
}
