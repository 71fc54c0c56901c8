//! Applies one function to every string in a tool's output.

use std::{collections::BTreeMap, sync::Arc};

use kodelet_protocol::{
    RawJson,
    wire::{EventResult, ToolOutput, ToolResult, ToolResultDetails, ToolUpdate},
};

use crate::{On, Result};

type Redactor = dyn Fn(&str) -> String + Send + Sync;

pub(crate) fn handlers(redactor: Arc<Redactor>) -> [On; 2] {
    let redact =
        move |tool: ToolResultDetails| std::future::ready(redact_output(&tool.output, &*redactor));
    let on_update = redact.clone();
    [
        On::new(move |event: ToolUpdate, _| on_update(event.tool), Ok),
        On::new(move |event: ToolResult, _| redact(event.tool), Ok),
    ]
}

fn redact_output(output: &RawJson, redactor: &Redactor) -> Result<EventResult> {
    let original: ToolOutput = output.decode()?;
    let mut output = original.clone();
    let attachment_texts =
        output.attachments.iter_mut().flat_map(|a| [&mut a.path, &mut a.filename, &mut a.alt]);
    for text in attachment_texts.chain([&mut output.error]).flatten() {
        *text = redactor(text);
    }
    if let Some(data) = &mut output.data {
        *data = redact_json(data, Keys::Redacted, redactor)?;
    }
    if let Some(metadata) = &mut output.metadata {
        redact_metadata(metadata, redactor)?;
    }
    if output == original {
        return Ok(EventResult::default());
    }
    Ok(EventResult {
        output: Some(RawJson::encode(&output)?),
        data_checked: true,
        ..EventResult::default()
    })
}

fn redact_metadata(metadata: &mut RawJson, redactor: &Redactor) -> Result<()> {
    let mut members: BTreeMap<String, RawJson> = metadata.decode()?;
    let mut is_changed = false;
    for (name, value) in &mut members {
        let redacted = match name.as_str() {
            "data" => redact_json(value, Keys::Redacted, redactor)?,
            // A file's lines are redacted as one text, or a key that spans several would pass.
            "lines" if let Ok(lines) = value.decode::<Vec<String>>() => {
                let text = lines.join("\n");
                match redactor(&text) {
                    same if same == text => continue,
                    redacted => RawJson::encode(&redacted.split('\n').collect::<Vec<_>>())?,
                }
            }
            _ => redact_json(value, Keys::Kept, redactor)?,
        };
        is_changed |= redacted != *value;
        *value = redacted;
    }
    if is_changed {
        *metadata = RawJson::encode(&members)?;
    }
    Ok(())
}

/// A tool's own data may have a secret as a key. The protocol's keys must stay as they are.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Redacted,
    Kept,
}

fn redact_json(json: &RawJson, keys: Keys, redactor: &Redactor) -> serde_json::Result<RawJson> {
    json.replace_strings(|literal, is_key| {
        if is_key && keys == Keys::Kept {
            return Ok(None);
        }
        let text: String = serde_json::from_str(literal)?;
        Some(redactor(&text))
            .filter(|redacted| *redacted != text)
            .as_ref()
            .map(serde_json::to_string)
            .transpose()
    })
}
