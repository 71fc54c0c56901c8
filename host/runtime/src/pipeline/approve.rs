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
        let tool = self.tool.clone().expect("only a resolved tool is allowed");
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
        let Some(approver) = &shared.options.approver else {
            self.trail.answered(Answer::Nobody);
            let reasons: Vec<&str> = questions.iter().map(|question| &*question.reason).collect();
            let refusal = Refusal::plain(
                &*questions[0].decided_by,
                "needs a person's approval, and there is nobody to ask".into(),
            );
            return Err(Refusal {
                reason: format!("{}: {}", refusal.summary, reasons.join("; ")),
                ..refusal
            });
        };
        let request = ApprovalRequest {
            tool: &tool,
            input: &self.input,
            questions: &questions,
            preview: preview.as_ref(),
        };
        let approval = approver.approve(request).await;
        self.trail.answered(if approval == Approval::Declined {
            Answer::Declined
        } else {
            Answer::Approved
        });
        match approval {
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
