//! Converts between an outcome and the `tool.output` that handlers see and replace.

use std::time::SystemTime;

use kodelet_protocol::{
    RawJson,
    wire::{BlockedMetadata, ExtensionToolMetadata, ToolOutput},
};
use serde::Deserialize;

use super::{Outcome, Passage, Status, execute::check_depth};
use crate::{Failure, ToolEntry, events::encode, registry::Provider};

const BLOCKED_PREFIX: &str = "blocked by extension: ";

impl Passage<'_> {
    pub(super) fn envelope(&self, outcome: &Outcome) -> RawJson {
        let mut output = ToolOutput {
            tool_name: self.name.clone(),
            success: outcome.status == Status::Ok,
            error: outcome.reason.clone(),
            data: outcome.structured_content.clone(),
            attachments: outcome.attachments.clone(),
            timestamp: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            ..ToolOutput::default()
        };
        let has_run = outcome.status == Status::Ok || self.trail.execution_time.is_some();
        if outcome.status == Status::Blocked {
            let reason = outcome.reason.clone().unwrap_or_default();
            output.error = Some(format!("{BLOCKED_PREFIX}{reason}"));
            output.metadata_type = Some(BlockedMetadata::TYPE.to_owned());
            output.metadata =
                Some(encode(&BlockedMetadata { tool_name: self.name.clone(), reason }));
        } else if outcome.metadata.is_some() {
            output.metadata_type = Some(self.name.clone());
            output.metadata.clone_from(&outcome.metadata);
        } else if let Some(extension) = self
            .tool
            .as_ref()
            .and_then(ToolEntry::extension_id)
            .or(self.caller.is_foreign().then_some(""))
            .filter(|_| has_run)
        {
            output.metadata_type = Some(ExtensionToolMetadata::TYPE.to_owned());
            output.metadata = Some(encode(&ExtensionToolMetadata {
                extension_id: extension.to_owned(),
                tool_name: self.name.clone(),
                output: outcome.content.clone(),
                data: outcome.data.clone(),
                execution_time: self.trail.execution_time.unwrap_or_default().as_nanos() as u64,
                truncated: false,
            }));
        }
        encode(&output)
    }

    /// Builds the outcome from a handler's replacement alone: nothing of the original survives.
    pub(super) fn outcome_from(&self, replacement: &RawJson) -> Result<Outcome, Failure> {
        /// Where handlers put text, in the envelope or in its metadata.
        #[derive(Default, Deserialize)]
        struct Text {
            output: Option<String>,
            content: Option<String>,
            lines: Option<Vec<String>>,
            reason: Option<String>,
            data: Option<RawJson>,
        }
        let nonsense = |error| Failure::Nonsense(format!("its `output` is malformed: {error}"));
        let output: ToolOutput = replacement.decode_object().map_err(nonsense)?;
        let text: Text = match &output.metadata {
            Some(metadata) => metadata.decode_object().map_err(nonsense)?,
            None => Text { data: None, ..replacement.decode_object().map_err(nonsense)? },
        };
        check_depth(text.data.iter().chain(&output.data))?;

        let is_known_shape = matches!(
            output.metadata_type.as_deref(),
            Some(ExtensionToolMetadata::TYPE | BlockedMetadata::TYPE)
        );
        let other_metadata = output.metadata.as_ref().filter(|_| !is_known_shape);
        let is_own_shape = output.metadata_type.as_ref().is_none_or(|kind| *kind == self.name);
        let content = match (self.tool.as_ref().map(|tool| &tool.provider), other_metadata) {
            (Some(Provider::Native(native)), Some(metadata)) if is_own_shape => {
                Some(native.render(metadata).map_err(nonsense)?)
            }
            _ => text
                .output
                .or(text.content)
                .or(text.lines.map(|lines| lines.join("\n")))
                .or_else(|| Some(other_metadata?.as_str().to_owned())),
        };
        let error = output.error.filter(|error| !error.is_empty());
        let error = error
            .map(|error| error.strip_prefix(BLOCKED_PREFIX).map_or(error.clone(), str::to_owned));
        let reason = (!output.success).then(|| {
            error
                .or(text.reason)
                .unwrap_or_else(|| "a handler marked the output as failed".to_owned())
        });
        Ok(Outcome {
            status: if output.success { Status::Ok } else { Status::Error },
            content: content.unwrap_or_default(),
            data: text.data,
            structured_content: output.data,
            attachments: output.attachments,
            reason,
            ..Outcome::default()
        })
    }
}
