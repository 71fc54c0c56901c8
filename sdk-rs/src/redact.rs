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

/// Works on the JSON text, so that numbers and key order come through exactly.
fn redact_json(json: &RawJson, keys: Keys, redactor: &Redactor) -> Result<RawJson> {
    let source = json.as_str();
    let mut rewritten = String::new();
    let (mut copied, mut scanned) = (0, 0);
    while let Some(start) =
        memchr::memchr(b'"', &source.as_bytes()[scanned..]).map(|at| scanned + at)
    {
        let mut literal =
            serde_json::Deserializer::from_str(&source[start..]).into_iter::<String>();
        let text = literal.next().ok_or("a string does not end")??;
        scanned = start + literal.byte_offset();
        if keys == Keys::Kept && source[scanned..].trim_start().starts_with(':') {
            continue;
        }
        let redacted = redactor(&text);
        if redacted != text {
            rewritten.push_str(&source[copied..start]);
            rewritten.push_str(&serde_json::to_string(&redacted)?);
            copied = scanned;
        }
    }
    if copied == 0 {
        return Ok(json.clone());
    }
    Ok(RawJson::from_text(rewritten + &source[copied..])?)
}
