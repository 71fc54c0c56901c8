//! A tool that touches no file and answers with text.

use std::{path::Path, sync::Arc};

use futures_util::future::BoxFuture;
use kodelet_host::{
    HostOptions, RawJson,
    tool::{Done, Footprint, OutputLimit, Permit, Plan, Tool},
    wire::{Effect, ToolDefinition},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) const OUTPUT_LIMIT: OutputLimit =
    OutputLimit { bytes: HostOptions::DEFAULT_MAX_OUTPUT_SIZE, keeps_end: false };

type Work = dyn Fn(&RawJson, Permit) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

struct TextTool {
    definition: ToolDefinition,
    work: Arc<Work>,
}

pub(super) fn define(
    name: &str,
    category: &str,
    description: &str,
    properties: Value,
    required: &[&str],
) -> ToolDefinition {
    ToolDefinition {
        name: name.to_owned(),
        description: description.to_owned(),
        input_schema: Some(json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }).into()),
        effect: Some(Effect::Read),
        category: Some(category.to_owned()),
        ..ToolDefinition::default()
    }
}

pub(super) fn text_tool<
    Input: DeserializeOwned,
    Answer: Future<Output = Result<String, String>> + Send + 'static,
>(
    definition: ToolDefinition,
    work: impl Fn(Input, Permit) -> Answer + Send + Sync + 'static,
) -> Arc<dyn Tool> {
    let work = move |input: &RawJson, permit| -> BoxFuture<'static, _> {
        let answer =
            input.decode().map(|input| work(input, permit)).map_err(|error| error.to_string());
        Box::pin(async move { answer?.await })
    };
    Arc::new(TextTool { definition, work: Arc::new(work) })
}

pub(super) fn done(answer: Result<String, String>) -> Done {
    Done {
        metadata: answer.as_ref().ok().map(|content| json!({ "content": content }).into()),
        error: answer.err(),
    }
}

pub(super) fn content_of(metadata: &RawJson) -> serde_json::Result<String> {
    metadata.member("content").ok_or_else(|| serde::de::Error::missing_field("content"))
}

impl Tool for TextTool {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    fn footprint(&self, _: &RawJson, _: &Path) -> Result<Footprint, String> {
        Ok(Footprint::default())
    }

    fn prepare<'a>(
        &'a self,
        input: &'a RawJson,
        _: &'a Path,
    ) -> BoxFuture<'a, Result<Plan, String>> {
        let (work, input) = (self.work.clone(), input.clone());
        Box::pin(async move {
            Ok(Plan {
                preview: None,
                run: Box::new(move |permit| {
                    Box::pin(async move { done(work(&input, permit).await) })
                }),
            })
        })
    }

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String> {
        content_of(metadata)
    }

    fn output_limit(&self) -> OutputLimit {
        OUTPUT_LIMIT
    }
}
