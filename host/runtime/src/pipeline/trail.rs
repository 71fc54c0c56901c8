//! What the audit log will say of a call, gathered as it goes.

use std::{
    borrow::Cow,
    time::{Duration, Instant, SystemTime},
};

use kodelet_policy::{Decision, Effect, Verdict};
use kodelet_protocol::RawJson;

use super::{Outcome, Passage, Purpose, Status};
use crate::audit::{self, Answer, Ending, Entry, Timings};

pub(super) struct Trail {
    input: RawJson,
    began: Instant,
    decision: Option<Decision>,
    answer: Option<Answer>,
    ending: Ending,
    /// A refusal's reason, once redacted.
    reason: Option<String>,
    decided_after: Duration,
    answered_after: Duration,
    /// Set once the tool has run.
    pub execution_time: Option<Duration>,
}

impl Trail {
    pub fn new(input: RawJson) -> Self {
        Self {
            input,
            began: Instant::now(),
            decision: None,
            answer: None,
            ending: Ending::Cancelled,
            reason: None,
            decided_after: Duration::ZERO,
            answered_after: Duration::ZERO,
            execution_time: None,
        }
    }

    pub fn decided(&mut self, decision: Decision) {
        (self.decision, self.decided_after) = (Some(decision), self.began.elapsed());
    }

    pub fn lacked_approver(&self) -> bool {
        matches!(self.answer, Some(Answer::Nobody))
    }

    pub fn answered(&mut self, answer: Answer) {
        (self.answer, self.answered_after) = (Some(answer), self.began.elapsed());
    }

    pub fn passed_on(&mut self) {
        self.ending = Ending::Passed;
    }

    pub fn ended(&mut self, outcome: &Outcome) {
        self.ending = match outcome.status {
            Status::Ok => Ending::Ok,
            Status::Error => Ending::Error,
            Status::Blocked => Ending::Blocked,
        };
        // A tool's own error is output, which the log never holds.
        self.reason = outcome.reason.clone().filter(|_| outcome.status == Status::Blocked);
    }
}

/// On drop, so that a cancelled call is recorded too.
impl Drop for Passage<'_> {
    fn drop(&mut self) {
        let Some(log) = self.host.shared().audit.as_ref().filter(|_| self.purpose == Purpose::Run)
        else {
            return;
        };
        let trail = &self.trail;
        let (verdict, decided_by) = trail
            .decision
            .as_ref()
            .map_or((Verdict::Deny, "cancellation"), |d| (d.verdict, &d.decided_by));
        let microseconds = |duration: Duration| duration.as_micros() as u64;
        let entry = Entry {
            version: audit::FORMAT_VERSION,
            time: SystemTime::now(),
            workspace: self.host.options().workspace.to_string_lossy(),
            conversation: self.context.conversation_id.as_deref().map(Cow::from),
            caller: self.caller,
            tool: audit::clipped(self.called_name()).into(),
            input: audit::abridged(&trail.input),
            final_input: (self.input != trail.input).then(|| audit::abridged(&self.input)),
            verdict,
            decided_by: decided_by.into(),
            reason: trail.reason.as_deref().map(|reason| audit::clipped(reason).into()),
            approval: trail.answer,
            status: trail.ending,
            microseconds: Timings {
                decide: microseconds(trail.decided_after),
                approve: microseconds(trail.answered_after.saturating_sub(trail.decided_after)),
                run: microseconds(trail.execution_time.unwrap_or_default()),
                total: microseconds(trail.began.elapsed()),
            },
        };
        let may_change_things = self
            .tool
            .as_ref()
            .is_some_and(|tool| matches!(tool.effect(), Some(Effect::Write | Effect::Command)));
        log.append(
            &entry,
            verdict != Verdict::Allow || may_change_things || self.caller.is_foreign(),
        );
    }
}
