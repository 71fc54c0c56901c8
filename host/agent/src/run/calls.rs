//! Runs the calls of one reply, and subagents.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use kodelet_host::{
    Call, Caller, Outcome, Status,
    wire::{CallContext, Effect},
};

use super::Run;
use crate::{
    Ending, Event, Limits,
    conversation::{Conversation, Message, StoreError, ToolUse},
    tools,
};

const MAX_PARALLEL_CALLS: usize = 8;
const SUBAGENT_STEPS: u32 = 12;
const MAX_QUOTED_CHARACTERS: usize = 200;

impl Run {
    /// Neighbours that only read run together. Any other waits for those before it.
    pub(super) async fn run_calls(self: &Arc<Self>, calls: &[ToolUse]) -> Result<(), StoreError> {
        let is_parallel = |call: &ToolUse| {
            !tools::SEQUENTIAL.contains(&call.name.as_str())
                && self
                    .agent
                    .host
                    .tool(&call.name)
                    .is_some_and(|tool| tool.definition().effect == Some(Effect::Read))
        };
        let groups: Vec<&[ToolUse]> =
            calls.chunk_by(|first, second| is_parallel(first) && is_parallel(second)).collect();
        let mut is_declined = false;
        for group in groups {
            if is_declined {
                group.iter().try_for_each(|call| {
                    self.conversation.push(Message::result(
                        call,
                        "Not run, because the user declined an earlier call.",
                        true,
                    ))
                })?;
                continue;
            }
            let pending: Vec<_> = group.iter().map(|call| self.run_call(call)).collect();
            let mut finishing = stream::iter(pending).buffer_unordered(MAX_PARALLEL_CALLS);
            while let Some((call, outcome)) = finishing.next().await {
                is_declined |= outcome.decided_by.as_deref() == Some("user");
                self.finish.lock().lacked_approval |= outcome.lacked_approver;
                self.conversation.push(Message::result(
                    call,
                    for_model(&outcome),
                    outcome.status != Status::Ok,
                ))?;
                self.emit(Event::ToolResult {
                    id: &call.id,
                    name: &call.name,
                    depth: self.depth,
                    outcome: &outcome,
                });
            }
        }
        Ok(())
    }

    async fn run_call<'a>(self: &Arc<Self>, call: &'a ToolUse) -> (&'a ToolUse, Outcome) {
        let ToolUse { id, name, input } = call;
        self.emit(Event::ToolCall { id, name, input, depth: self.depth });
        if !input.is_object() {
            let written: String = input
                .as_str()
                .map_or_else(|| input.to_string(), str::to_owned)
                .chars()
                .take(MAX_QUOTED_CHARACTERS)
                .collect();
            return (
                call,
                Outcome::error(format!(
                    "the arguments are not a valid JSON object, so nothing ran; they began: {written}"
                )),
            );
        }
        let request = Call {
            id: Some(id.clone()),
            context: Some(self.context.clone()),
            run: Some(self.clone()),
            ..Call::new(Caller::Model, name, input.clone())
        };
        (
            call,
            self.agent
                .host
                .call_streaming(request, |snapshot| {
                    self.emit(Event::ToolUpdate { id, snapshot: &snapshot })
                })
                .await,
        )
    }

    /// Runs a subagent with its own history and no more than this run's tools, and returns its report.
    pub async fn delegate(&self, task: String, role: Option<&str>) -> Result<String, String> {
        let skills = self.agent.toolbox.skills();
        let role = role.map(|name| tools::find_skill(&skills, name)).transpose()?;
        let steps = SUBAGENT_STEPS.min(self.limits.max_steps_hard);
        let subagent = Arc::new(Self {
            agent: self.agent.clone(),
            conversation: Arc::new(Conversation::unsaved()),
            context: Arc::new(CallContext {
                invoked_by: Some(tools::DELEGATE.to_owned()),
                ..CallContext::clone(&self.context)
            }),
            depth: self.depth + 1,
            limits: Limits { max_steps: steps, step_check: false, ..self.limits },
            images: Vec::new(),
            notes: self.notes.clone(),
            scope: self.scope.lock().for_subagent(role)?.into(),
            finish: self.finish.clone(),
            task,
        });
        role.map_or(Ok(()), |skill| subagent.activate(skill))?;
        subagent
            .conversation
            .push(Message::user(&subagent.task))
            .map_err(|error| error.to_string())?;
        let finish =
            subagent.drive().await.map_err(|error| format!("the subagent failed: {error}"))?;
        match finish.ending {
            Ending::TurnLimit => Err(format!(
                "the subagent ran out of steps; give it a smaller task. It last said: {}",
                finish.text
            )),
            Ending::Incomplete => {
                Err(format!("the subagent's report is incomplete: {}", finish.text))
            }
            _ => Ok(finish.text),
        }
    }
}

fn for_model(outcome: &Outcome) -> String {
    let reason = outcome.reason.as_deref().unwrap_or_default();
    match outcome.status {
        Status::Ok if outcome.content.trim().is_empty() => outcome.structured_content.as_ref().map_or("(no output)", |json| json.as_str()).to_owned(),
        Status::Ok => outcome.content.clone(),
        Status::Error => format!("Error: {reason}\n{}", outcome.content).trim_end().to_owned(),
        Status::Blocked if outcome.decided_by.as_deref() == Some("user") => "The user declined this call. Do not retry it or work around it; ask the user what to do instead.".to_owned(),
        Status::Blocked if outcome.lacked_approver => format!("Denied: it {reason}. Do not work around it; say what is left undone."),
        Status::Blocked => format!("Blocked by {}: {reason}", outcome.decided_by.as_deref().unwrap_or_default()),
    }
}
