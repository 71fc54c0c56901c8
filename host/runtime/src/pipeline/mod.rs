//! The one path that every tool call takes: resolve, validate, guard, decide, approve, execute,
//! redact, truncate.

mod envelope;
mod execute;
mod guard;
mod outcome;
mod redact;
mod truncate;
mod updates;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use kodelet_policy::Decision;
use kodelet_protocol::{
    RawJson,
    wire::{CallContext, ToolCall, ToolResult},
};

pub use self::outcome::{Call, Caller, Outcome, Snapshot, Status};
pub(crate) use self::updates::Updates;
use crate::{Approval, ApprovalRequest, Host, Refusal, ToolEntry, nearest, registry::Registry};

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
        let mut passage = Passage {
            host: self,
            registry: self.registry(),
            id: call.id.map_or_else(OnceLock::new, OnceLock::from),
            context: call.context.unwrap_or_else(|| self.context().clone()),
            name: call.name,
            input: call.input,
            caller: call.caller,
            tool: None,
            execution_time: None,
        };
        let mut outcome = match passage.admit().await {
            Ok(permit) => passage.execute(permit, &mut on_snapshot).await,
            Err(Stop::Invalid(reason)) => Outcome::error(reason),
            Err(Stop::Refused(refusal)) => Box::pin(passage.report_refusal(refusal)).await,
        };
        passage.refresh_registry();
        if outcome.status != Status::Blocked
            && passage.registry.audience::<ToolResult>().hears_of(&passage.name)
        {
            outcome = Box::pin(passage.redact_result(outcome)).await;
        }
        truncate::fit(&mut outcome, self.options().max_output_size);
        outcome
    }
}

/// One call on its way through the pipeline.
struct Passage<'a> {
    host: &'a Host,
    registry: Arc<Registry>,
    id: OnceLock<String>,
    context: Arc<CallContext>,
    name: String,
    /// As the guards have rewritten it so far.
    input: RawJson,
    caller: Caller,
    tool: Option<ToolEntry>,
    /// Set once the tool has run.
    execution_time: Option<Duration>,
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

/// Proof that a call has passed every check. Only [`Passage::admit`] makes one.
struct Permit {
    tool: ToolEntry,
}

impl Passage<'_> {
    fn id(&self) -> &str {
        self.id.get_or_init(|| {
            format!("call_{}_{}", std::process::id(), self.host.shared().next_serial())
        })
    }

    fn refresh_registry(&mut self) {
        if !self.host.is_current(&self.registry) {
            self.registry = self.host.registry();
        }
    }

    async fn admit(&mut self) -> Result<Permit, Stop> {
        let tool = self.resolve().await?;
        tool.tool.validate(&self.input).map_err(|faults| {
            Stop::Invalid(format!("invalid input for `{}`: {faults}", self.name))
        })?;
        let mut questions = Vec::new();
        if self.registry.audience::<ToolCall>().hears_of(&self.name) {
            questions = Box::pin(self.consult_guards(&tool)).await?;
        }
        if self.caller == Caller::Model {
            questions.extend(self.registry.strangers.iter().map(|extension| {
                let reason =
                    format!("extension `{}` has never started, and may be a guard", extension.id());
                Decision::ask(extension.label(), reason)
            }));
        }
        if !questions.is_empty() {
            Box::pin(self.seek_approval(questions)).await?;
        }
        Ok(Permit { tool })
    }

    /// Starts whatever the call depends on first, because a new process may register new guards.
    async fn resolve(&mut self) -> Result<ToolEntry, Stop> {
        self.host.require_indispensable(&self.registry, CALL_BLOCKED).await?;
        if let Some(entry) = self.registry.tool(&self.name)
            && !entry.extension.is_running()
        {
            // A failure is reported on execution, once the guards have had their say.
            let _ = entry.extension.session().await;
        }
        self.refresh_registry();
        let name = &self.name;
        let Some(entry) = self.registry.tool(name) else {
            if self.host.options().disabled_tools.contains(name) {
                let reason =
                    format!("tool `{name}` is switched off by `extensions.tools.{name}.enabled`");
                return Err(Refusal::plain("settings", reason).into());
            }
            let known = self.registry.tools.iter().map(|entry| entry.definition().name.as_str());
            let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
            return Err(Stop::Invalid(format!(
                "unknown tool `{name}`{}",
                hint.unwrap_or_default()
            )));
        };
        if let Some(fault) = entry.tool.schema_fault() {
            return Err(Stop::Invalid(format!("tool `{name}` is unavailable: {fault}")));
        }
        self.tool = Some(entry.clone());
        Ok(entry.clone())
    }

    async fn seek_approval(&self, questions: Vec<Decision>) -> Result<(), Refusal> {
        let reasons = questions.iter().map(|question| question.reason.as_str());
        let reasons = reasons.collect::<Vec<_>>().join("; ");
        let request =
            ApprovalRequest { tool: &self.name, input: &self.input, questions: &questions };
        let Some(approver) = &self.host.options().approver else {
            let refusal = Refusal::plain(
                &questions[0].decided_by,
                "needs a person's approval, and there is nobody to ask".into(),
            );
            return Err(Refusal { reason: format!("{}: {reasons}", refusal.summary), ..refusal });
        };
        match approver.approve(request).await {
            Approval::Once => Ok(()),
            Approval::Declined => {
                Err(Refusal::plain("user", "the user declined this call".to_owned()))
            }
        }
    }
}
