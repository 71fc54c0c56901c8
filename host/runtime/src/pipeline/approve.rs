//! From a ruling to a call that may run.

use kodelet_policy::{Decision, Ruling};

use super::{Passage, Stop};
use crate::{
    Approval, ApprovalRequest, Refusal, ToolEntry,
    audit::Answer,
    registry::Provider,
    tool::{Plan, Preview},
};

/// Proof that a call has passed every check. Only [`Passage::admit`] makes one.
pub(super) struct Admitted {
    tool: ToolEntry,
    /// For a tool in this process: exactly what was approved.
    plan: Option<Plan>,
}

impl Admitted {
    pub fn open(self) -> (ToolEntry, Option<Plan>) {
        (self.tool, self.plan)
    }
}

impl Passage<'_> {
    pub(super) async fn admit(&mut self) -> Result<Admitted, Stop> {
        let ruling = self.judge().await.inspect_err(|stop| self.trail.decided(stop.decision()))?;
        self.trail.decided(ruling.decision().clone());
        let questions = match ruling {
            Ruling::Deny(denial) => return Err(Refusal::by_policy(denial).into()),
            Ruling::Ask(questions) => questions,
            Ruling::Allow(_) => Vec::new(),
        };
        let tool = self
            .tool
            .clone()
            .ok_or_else(|| Stop::Invalid("another agent's call cannot run here".to_owned()))?;
        let plan = match &tool.provider {
            Provider::Native(native) => {
                Some(native.prepare(&self.input, self.cwd()).await.map_err(Stop::Invalid)?)
            }
            _ => None,
        };
        if !questions.is_empty() {
            let preview = plan.as_ref().and_then(|plan| plan.preview.clone());
            Box::pin(self.seek_approval(questions, preview)).await?;
        }
        Ok(Admitted { tool, plan })
    }

    async fn seek_approval(
        &mut self,
        mut questions: Vec<Decision>,
        preview: Option<Preview>,
    ) -> Result<(), Refusal> {
        let (shared, tool) = (self.host.shared(), self.called_name().to_owned());
        let key = |question: &Decision| (tool.clone(), question.decided_by.to_string());
        questions.retain(|question| !shared.always_approved.lock().contains(&key(question)));
        if questions.is_empty() {
            self.trail.answered(Answer::Earlier);
            return Ok(());
        }
        let call_id = self.id().to_owned();
        let request = ApprovalRequest {
            call_id: &call_id,
            tool: &tool,
            input: &self.input,
            questions: &questions,
            preview: preview.as_ref(),
        };
        let approval = match &shared.options.approver {
            Some(approver) => approver.approve(request).await,
            None => Approval::Unavailable,
        };
        self.trail.answered(match approval {
            Approval::Once | Approval::Always => Answer::Approved,
            Approval::Declined => Answer::Declined,
            Approval::Unavailable => Answer::Nobody,
        });
        match approval {
            Approval::Unavailable => return Err(Refusal::unanswered(&questions)),
            Approval::Declined => {
                return Err(Refusal::plain("user", "the user declined this call".to_owned()));
            }
            Approval::Always => shared
                .always_approved
                .lock()
                .extend(questions.iter().filter(|q| q.can_be_answered_once()).map(key)),
            Approval::Once => {}
        }
        Ok(())
    }
}
