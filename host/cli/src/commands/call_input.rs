//! A tool's input, from `--input` and `key=value` arguments.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
};

use anyhow::{Context, Result, ensure};
use kodelet_host::{
    Host, RawJson,
    protocol::{codec::MAX_FRAME_BYTES, typed_argument},
};
use serde_json::Value;

use crate::{args::CallArgs, exit::BadUsage};

/// Checked before any extension starts; typed once the tool's schema is known.
pub struct CallInput {
    pub name: String,
    base: RawJson,
    fields: Vec<(String, String)>,
}

impl CallInput {
    pub fn read(arguments: CallArgs) -> Result<Self> {
        let split = |field: &String| match field.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
            _ => Err(BadUsage(format!(
                "`{field}` is not KEY=VALUE; quote a value that has spaces: text='a b'"
            ))),
        };
        let fields = arguments.fields.iter().map(split).collect::<Result<_, _>>()?;
        let base = arguments.input.map(read_object).transpose()?.unwrap_or_default();
        Ok(Self { name: arguments.name, base, fields })
    }

    /// A key that is repeated for a list adds to it.
    pub fn typed_for(&self, host: &Host) -> Result<RawJson> {
        let schema: Value = host
            .tool(&self.name)
            .and_then(|tool| tool.input_schema().decode().ok())
            .unwrap_or_default();
        let mut values: BTreeMap<&str, Value> = BTreeMap::new();
        for (key, text) in &self.fields {
            match (values.get_mut(key.as_str()), typed_argument(&schema, key, text)) {
                (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
                (_, value) => drop(values.insert(key, value)),
            }
        }
        let mut fields = values.into_iter();
        Ok(fields.try_fold(self.base.clone(), |input, (key, value)| {
            input.with_member(key, Some(&value.into()))
        })?)
    }
}

fn read_object(argument: String) -> Result<RawJson> {
    let text = match argument.strip_prefix('@') {
        Some(path) => File::open(path)
            .map_err(Into::into)
            .and_then(read_bounded)
            .with_context(|| format!("cannot read {path}"))?,
        None if argument == "-" => {
            read_bounded(io::stdin()).context("cannot read standard input")?
        }
        None => argument,
    };
    let input = RawJson::from_text(text.trim_start_matches('\u{feff}'))
        .map_err(|error| BadUsage(format!("--input is not valid JSON: {error}")))?;
    ensure!(
        input.is_object(),
        BadUsage("--input must be a JSON object, such as {\"text\": \"hi\"}".to_owned())
    );
    Ok(input)
}

fn read_bounded(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_FRAME_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_FRAME_BYTES,
        "it is over the limit of {} MiB",
        MAX_FRAME_BYTES >> 20
    );
    String::from_utf8(bytes).context("it is not UTF-8 text")
}
