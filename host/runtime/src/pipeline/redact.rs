//! Puts snapshots and results to the handlers that may replace them.

use kodelet_protocol::{
    RawJson,
    wire::{EventResult, ToolResult, ToolResultDetails, ToolUpdate, ToolUpdateRequest},
};
use serde_json::Value;

use super::{Outcome, Passage, Snapshot, execute::check_depth, truncate};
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
    pub(super) async fn redact_update(&self, update: ToolUpdateRequest) -> Option<Snapshot> {
        let registry = self.host.registry();
        let audience = registry.audience::<ToolUpdate>();
        let sees_updates = |redactor: &Subscriber| {
            audience.handlers_for(&self.name).any(|h| h.extension.id() == redactor.extension.id())
        };
        if !registry.audience::<ToolResult>().handlers_for(&self.name).all(sees_updates) {
            return None;
        }
        check_depth(&update.data).ok()?;
        let outcome = Outcome { content: update.content, data: update.data, ..Outcome::default() };
        let mut outcome = self
            .redact(audience, outcome)
            .await
            .inspect_err(|refusal| tracing::warn!("{refusal}"))
            .ok()?;
        truncate::fit(&mut outcome, self.host.options().max_output_size);
        Some(Snapshot { content: outcome.content, data: outcome.data, withheld: false })
    }

    async fn redact(&self, audience: &Audience, mut outcome: Outcome) -> Result<Outcome, Refusal> {
        if !audience.hears_of(&self.name) {
            return Ok(outcome);
        }
        let mut payload = self.output_payload(self.envelope(&outcome));
        for redactor in audience.handlers_for(&self.name) {
            let replaced = match self.host.deliver(redactor, &payload, &self.context).await {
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
                    (outcome, payload) = (new, self.output_payload(output));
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
        let covers = |observer: &Subscriber| observer.subscription.covers_tool(&self.name);
        self.host.show_observers(audience, covers, &payload, &self.context);
        Ok(outcome)
    }

    /// The two output events have the same payload.
    fn output_payload(&self, output: RawJson) -> RawJson {
        let (name, call_id) = (self.name.clone(), self.id().to_owned());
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
