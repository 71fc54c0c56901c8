//! Calls that another agent runs by itself. The pipeline judges them and redacts their output.

use std::sync::Arc;

use kodelet_policy::{Decision, Mode, Policy, PolicySettings, Ruling, Tier};
use kodelet_protocol::{
    RawJson,
    wire::{BashMetadata, FileReadMetadata, ToolDefinition, ToolResult},
};

use super::{Call, Outcome, Passage, Purpose, Status, Stop};
use crate::{
    Host, Refusal, ToolEntry, audit::Answer, events::encode, registration::RegisteredTool,
    registry::Provider,
};

/// What rules and guards make of another agent's call. Each `input` is the final one.
#[derive(Debug, Clone)]
pub enum Vetted {
    NoObjection { input: RawJson },
    Ask { reason: String, input: RawJson },
    Deny { reason: String },
}

impl Host {
    /// For a [foreign](super::Caller::is_foreign) caller. Unless that can ask a person, a question
    /// is a denial.
    pub async fn vet(&self, call: Call, can_ask: bool) -> Vetted {
        let mut passage = Passage::new(self, call, Purpose::Run);
        let ruling = passage.judge().await;
        passage.trail.decided(
            ruling.as_ref().map_or_else(Stop::decision, |ruling| ruling.decision().clone()),
        );
        let input = passage.input.clone();
        let refusal = match ruling {
            Ok(Ruling::Allow(_)) => {
                passage.trail.passed_on();
                return Vetted::NoObjection { input };
            }
            Ok(Ruling::Ask(questions)) if can_ask => {
                passage.trail.passed_on();
                return Vetted::Ask { reason: Decision::reasons(&questions), input };
            }
            Ok(Ruling::Ask(questions)) => {
                passage.trail.answered(Answer::Nobody);
                Refusal::unanswered(&questions)
            }
            Ok(Ruling::Deny(denial)) => Refusal::by_policy(denial),
            Err(Stop::Refused(refusal)) => refusal,
            Err(Stop::Invalid(reason)) => Refusal::plain(super::Explanation::INVALID, reason),
        };
        let outcome = passage.report_refusal(refusal).await;
        passage.trail.ended(&outcome);
        Vetted::Deny { reason: outcome.reason.unwrap_or_default() }
    }

    /// The text that the other agent's model may see in place of `output`.
    pub async fn redact_foreign(&self, call: Call, output: String) -> Result<String, Refusal> {
        self.require_indispensable(&*self.fresh_registry().await, "the output is withheld").await?;
        let passage = Passage::new(self, call, Purpose::Redact);
        let text = |name| passage.input.member(name).unwrap_or_default();
        let metadata = match passage.name.as_str() {
            "bash" => Some(encode(&BashMetadata {
                command: text("command"),
                output: output.clone(),
                ..BashMetadata::default()
            })),
            "file_read" => Some(encode(&FileReadMetadata {
                file_path: text("file_path"),
                offset: 1,
                lines: output.split('\n').map(str::to_owned).collect(),
                ..FileReadMetadata::default()
            })),
            _ => None,
        };
        let outcome = Outcome { content: output, metadata, ..Outcome::default() };
        let outcome = passage.redact(passage.registry.audience::<ToolResult>(), outcome).await?;
        Ok(match outcome.reason.filter(|_| outcome.status != Status::Ok) {
            Some(reason) => format!("{reason}\n{}", outcome.content),
            None => outcome.content,
        })
    }

    /// Tiers, plan mode and the sandbox are the other agent's to apply.
    pub(super) fn foreign_policy(&self) -> &Policy {
        self.shared().foreign_policy.get_or_init(|| {
            Policy::new(PolicySettings {
                tier: Tier::Full,
                mode: Mode::Execute,
                sandbox: false,
                ..self.options().policy.clone()
            })
        })
    }
}

impl Passage<'_> {
    pub(super) async fn judge_foreign(&mut self) -> Result<Ruling, Stop> {
        let is_counterpart =
            |entry: &&ToolEntry| entry.is_built_in() && entry.definition().name == self.name;
        let own = self.host.shared().own_tools.lock().iter().find(is_counterpart).cloned();
        let tool = match own {
            Some(own) => {
                if let Some(exclusion) =
                    self.host.foreign_policy().exclusion(&self.name, own.effect())
                {
                    return Ok(Ruling::Deny(exclusion));
                }
                own
            }
            None => ToolEntry {
                tool: Arc::new(RegisteredTool::new(ToolDefinition {
                    name: self.name.clone(),
                    ..ToolDefinition::default()
                })),
                provider: Provider::Foreign,
            },
        };
        Ok(match self.judge_input(&tool, true).await? {
            Ruling::Allow(_) => Ruling::Allow(Decision::new(
                kodelet_policy::Verdict::Allow,
                "default",
                "no rule or guard objects",
            )),
            ruling => ruling,
        })
    }
}
