//! Puts a call to the `tool.call` handlers.

use kodelet_policy::Decision;
use kodelet_protocol::{
    RawJson,
    wire::{EventResult, ToolCall, ToolCallDetails},
};

use super::{CALL_BLOCKED, Passage, Purpose};
use crate::{Failure, Refusal, ToolEntry, events::encode, registry::Subscriber};

impl Passage<'_> {
    /// Leaves the final input in `self.input`, and returns what guards want a person asked.
    pub(super) async fn consult_guards(
        &mut self,
        tool: &ToolEntry,
    ) -> Result<Vec<Decision>, Refusal> {
        let registry = self.registry.clone();
        let audience = registry.audience::<ToolCall>();
        let verdict = self.run_chain(tool, &audience.handlers).await;
        if !audience.observers.is_empty() && self.purpose == Purpose::Run {
            let covers = |observer: &Subscriber| observer.subscription.covers_tool(&self.name);
            self.host.show_observers(audience, covers, &self.call_payload(false), &self.context);
        }
        verdict
    }

    async fn run_chain(
        &mut self,
        tool: &ToolEntry,
        guards: &[Subscriber],
    ) -> Result<Vec<Decision>, Refusal> {
        let mut questions = Vec::new();
        let mut last_rewriter = 0;
        let mut payload = self.call_payload(false);
        for (position, guard) in guards.iter().enumerate() {
            let Some(input) = self.consult(guard, &payload, &mut questions).await? else {
                continue;
            };
            if input == self.input {
                continue;
            }
            match self.examine(tool, &input) {
                Ok(facts) => (self.input, self.facts) = (input, facts),
                Err(faults) => {
                    let failure =
                        Failure::Nonsense(format!("its rewritten input is invalid: {faults}"));
                    if guard.fails_closed(&failure) {
                        return Err(Refusal::failed(
                            &guard.extension,
                            "guard",
                            &failure,
                            CALL_BLOCKED,
                        ));
                    }
                    continue;
                }
            }
            payload = self.call_payload(false);
            last_rewriter = position;
        }
        // Those before the last rewriter have approved something other than what would run.
        if last_rewriter > 0 {
            let payload = self.call_payload(true);
            for guard in &guards[..last_rewriter] {
                self.consult(guard, &payload, &mut questions).await?;
            }
        }
        Ok(questions)
    }

    /// Returns the input that the guard wants instead, if any.
    async fn consult(
        &self,
        guard: &Subscriber,
        payload: &RawJson,
        questions: &mut Vec<Decision>,
    ) -> Result<Option<RawJson>, Refusal> {
        if !guard.subscription.covers_tool(&self.name) {
            return Ok(None);
        }
        let extension = &guard.extension;
        match self.host.deliver(guard, payload, &self.context).await {
            Ok(EventResult { block: Some(objection), .. }) => {
                Err(Refusal::blocked(extension, objection))
            }
            Ok(EventResult { ask, input, .. }) => {
                let question = ask.map(|objection| match objection.reason.trim() {
                    "" => Decision::ask(
                        extension.label(),
                        format!("extension `{}` asks", extension.id()),
                    ),
                    reason => Decision::ask(extension.label(), reason.to_owned()),
                });
                questions.extend(question.filter(|question| !questions.contains(question)));
                Ok(input)
            }
            Err(failure) if guard.fails_closed(&failure) => {
                Err(Refusal::failed(extension, "guard", &failure, CALL_BLOCKED))
            }
            Err(_) => Ok(None),
        }
    }

    fn call_payload(&self, recheck: bool) -> RawJson {
        let tool = ToolCallDetails {
            name: self.name.clone(),
            call_id: self.id().to_owned(),
            input: self.input.clone(),
            commands: self.facts.commands_for_guards(),
            paths: self.facts.paths_for_guards(),
        };
        encode(&ToolCall { tool, recheck })
    }
}
