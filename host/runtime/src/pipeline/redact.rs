//! Puts snapshots and results to the handlers that may replace them.

use kodelet_protocol::{
    RawJson,
    wire::{EventResult, ToolResult, ToolResultDetails, ToolUpdate},
};
use serde_json::Value;

use super::{Outcome, Passage, Snapshot, execute::check_depth};
use crate::{
    Refusal,
    events::encode,
    registry::{Audience, Subscriber},
};

impl Passage<'_> {
    pub(super) async fn redact_result(&self, outcome: Outcome) -> Outcome {
        let redacted = self.redact(self.registry.audience::<ToolResult>(), outcome).await;
        redacted.unwrap_or_else(Outcome::from)
    }

    /// A refusal's reason may quote the input, so it is redacted too. It stays a refusal.
    pub(super) async fn report_refusal(&self, refusal: Refusal) -> Outcome {
        let audience = self.registry.audience::<ToolResult>();
        let reason = match self.redact(audience, refusal.clone().into()).await {
            Ok(redacted) => redacted.reason.unwrap_or(redacted.content),
            Err(failed) => format!("{}\n{failed}", refusal.summary),
        };
        Outcome::blocked(refusal.decided_by, reason)
    }

    /// `None` when the snapshot must be withheld.
    pub(super) async fn redact_update(&self, update: Outcome) -> Option<Snapshot> {
        let registry = self.host.registry();
        let audience = registry.audience::<ToolUpdate>();
        let covers = |subscriber: &&Subscriber| self.name_for(&subscriber.subscription).is_some();
        let sees_updates = |redactor: &Subscriber| {
            audience
                .handlers
                .iter()
                .filter(covers)
                .any(|h| h.extension.id() == redactor.extension.id())
        };
        if !registry.audience::<ToolResult>().handlers.iter().filter(covers).all(sees_updates) {
            return None;
        }
        check_depth(&update.data).ok()?;
        let mut outcome = self
            .redact(audience, update)
            .await
            .inspect_err(|refusal| tracing::warn!("{refusal}"))
            .ok()?;
        self.truncate(&mut outcome);
        Some(Snapshot { content: outcome.content, data: outcome.data, withheld: false })
    }

    pub(super) async fn redact(
        &self,
        audience: &Audience,
        mut outcome: Outcome,
    ) -> Result<Outcome, Refusal> {
        if !self.is_heard_by(audience) {
            return Ok(outcome);
        }
        let mut envelope = self.envelope(&outcome);
        let mut payload = self.output_payload(&self.name, &envelope);
        for redactor in &audience.handlers {
            let Some(name) = self.name_for(&redactor.subscription) else { continue };
            let renamed = (name != self.name).then(|| self.output_payload(name, &envelope));
            let replaced = match self
                .host
                .deliver(redactor, renamed.as_ref().unwrap_or(&payload), &self.context)
                .await
            {
                Ok(EventResult { output: Some(output), data_checked, .. }) => {
                    self.outcome_from(&output).map(|new| (new, output, data_checked))
                }
                Ok(_) => continue,
                Err(failure) => Err(failure),
            };
            match replaced {
                Ok((mut new, mut output, data_checked)) => {
                    if !data_checked && overlooks_structured_content(&outcome, &new) {
                        new.structured_content = None;
                        output = output.with_member("data", None).unwrap_or_default();
                    }
                    (outcome, payload, envelope) =
                        (new, self.output_payload(&self.name, &output), output);
                }
                Err(failure) if redactor.fails_closed(&failure) => {
                    let refusal = Refusal::failed(
                        &redactor.extension,
                        "redactor",
                        &failure,
                        "the output is withheld",
                    );
                    return Err(Refusal::plain(refusal.decided_by, refusal.summary));
                }
                Err(_) => {}
            }
        }
        for name in [&self.name]
            .into_iter()
            .chain(&self.custom_name)
            .filter(|_| !audience.observers.is_empty())
        {
            let covers =
                |observer: &Subscriber| self.name_for(&observer.subscription) == Some(name);
            self.host.show_observers(
                audience,
                covers,
                &self.output_payload(name, &envelope),
                &self.context,
            );
        }
        Ok(outcome)
    }

    /// The two output events have the same payload.
    fn output_payload(&self, name: &str, output: &RawJson) -> RawJson {
        let (name, call_id, output) = (name.to_owned(), self.id().to_owned(), output.clone());
        encode(&ToolResult {
            tool: ToolResultDetails { name, call_id, input: self.input.clone(), output },
        })
    }
}

/// A redactor written for upstream may edit the text and copy the rest, relying on the host to
/// drop the machine-readable twin of what it redacted.
fn overlooks_structured_content(old: &Outcome, new: &Outcome) -> bool {
    let parsed =
        |json: &Option<RawJson>| json.as_ref().and_then(|json| json.decode::<Value>().ok());
    new.structured_content.is_some()
        && (old.content != new.content
            || old.reason != new.reason
            || parsed(&old.data) != parsed(&new.data))
        && parsed(&old.structured_content) == parsed(&new.structured_content)
}
