//! The one path that every tool call takes: resolve, validate, guard, decide, approve, execute,
//! redact, truncate, audit.

mod approve;
mod envelope;
mod execute;
mod facts;
mod foreign;
mod guard;
mod judge;
mod outcome;
mod redact;
mod trail;
mod truncate;
mod updates;

use std::sync::{Arc, OnceLock};

use kodelet_policy::{Decision, Ruling};
use kodelet_protocol::{
    RawJson,
    wire::{CallContext, Subscription, ToolResult},
};

pub(crate) use self::updates::Updates;
use self::{facts::Facts, trail::Trail};
pub use self::{
    foreign::Vetted,
    outcome::{Call, Caller, Explanation, Outcome, Snapshot, Status},
};
use crate::{
    Host, Refusal, Run, ToolEntry,
    registry::{Audience, Registry},
};

const CALL_BLOCKED: &str = "the call was blocked";

impl Host {
    /// Runs a tool. Dropping the future cancels the call.
    pub fn call(&self, call: Call) -> impl Future<Output = Outcome> + Send {
        self.call_streaming(call, drop)
    }

    /// Like [`call`](Self::call). `on_snapshot` sees progress in order, and never after the end.
    pub async fn call_streaming(
        &self,
        call: Call,
        mut on_snapshot: impl FnMut(Snapshot) + Send,
    ) -> Outcome {
        let mut passage = Passage::new(self, call, Purpose::Run);
        let mut outcome = match passage.admit().await {
            Ok(admitted) => passage.execute(admitted, &mut on_snapshot).await,
            Err(Stop::Invalid(reason)) => Outcome::error(reason),
            Err(Stop::Refused(refusal)) => Box::pin(passage.report_refusal(refusal)).await,
        };
        passage.refresh_registry();
        if outcome.status != Status::Blocked
            && passage.is_heard_by(passage.registry.audience::<ToolResult>())
        {
            outcome = Box::pin(passage.redact_result(outcome)).await;
        }
        passage.truncate(&mut outcome);
        outcome.lacked_approver = passage.trail.lacked_approver();
        passage.trail.ended(&outcome);
        outcome
    }

    /// Decides a call with the real rules and guards. Nothing runs, nobody is asked, and neither
    /// observers nor the audit log hear of it.
    pub async fn explain(&self, call: Call) -> Explanation {
        let mut passage = Passage::new(self, call, Purpose::Explain);
        let ruling = passage.judge().await.unwrap_or_else(|stop| Ruling::Deny(stop.decision()));
        let decision = ruling.decision().clone();
        let further_questions = if let Ruling::Ask(mut questions) = ruling {
            questions.split_off(1)
        } else {
            Vec::new()
        };
        Explanation { decision, further_questions, input: passage.input.clone() }
    }
}

/// One call on its way through the pipeline.
struct Passage<'a> {
    host: &'a Host,
    registry: Arc<Registry>,
    purpose: Purpose,
    id: OnceLock<String>,
    context: Arc<CallContext>,
    caller: Caller,
    run: Option<Arc<dyn Run>>,
    /// Of the tool that will run. A custom tool becomes a call of `bash`.
    name: String,
    /// The custom tool that it was.
    custom_name: Option<String>,
    /// As the guards have rewritten it so far.
    input: RawJson,
    /// What `input` touches.
    facts: Facts,
    tool: Option<ToolEntry>,
    trail: Trail,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run,
    Explain,
    /// The output of a foreign call, which was audited when it was vetted.
    Redact,
}

/// Why a call does not reach its tool.
enum Stop {
    Invalid(String),
    Refused(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Stop {
    fn decision(&self) -> Decision {
        match self {
            Self::Invalid(reason) => Decision::deny(Explanation::INVALID, reason.clone()),
            Self::Refused(refusal) => Decision {
                is_failure: refusal.is_failure,
                ..Decision::deny(refusal.decided_by.clone(), refusal.reason.clone())
            },
        }
    }
}

impl<'a> Passage<'a> {
    fn new(host: &'a Host, call: Call, purpose: Purpose) -> Self {
        Self {
            host,
            registry: host.registry(),
            purpose,
            id: call.id.map_or_else(OnceLock::new, OnceLock::from),
            context: call.context.unwrap_or_else(|| host.context().clone()),
            caller: call.caller,
            run: call.run,
            name: call.name,
            custom_name: None,
            trail: Trail::new(call.input.clone()),
            input: call.input,
            facts: Facts::default(),
            tool: None,
        }
    }

    fn id(&self) -> &str {
        self.id.get_or_init(|| {
            format!("call_{}_{}", std::process::id(), self.host.shared().next_serial())
        })
    }

    /// The name that the caller used.
    fn called_name(&self) -> &str {
        self.custom_name.as_ref().unwrap_or(&self.name)
    }

    /// The name under which a subscriber hears of this call's output, if it does.
    fn name_for(&self, subscription: &Subscription) -> Option<&str> {
        [&self.name]
            .into_iter()
            .chain(&self.custom_name)
            .find(|name| subscription.covers_tool(name))
            .map(String::as_str)
    }

    fn is_heard_by(&self, audience: &Audience) -> bool {
        audience
            .handlers
            .iter()
            .chain(&audience.observers)
            .any(|s| self.name_for(&s.subscription).is_some())
    }

    fn refresh_registry(&mut self) {
        if !self.host.is_current(&self.registry) {
            self.registry = self.host.registry();
        }
    }
}
