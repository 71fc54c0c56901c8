//! An MCP server's tools and results, in the extension protocol's words.

use kodelet_host::{
    RawJson,
    wire::{Attachment, Effect, InitializeResult, ToolDefinition, ToolExecutionResult},
};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};

use super::{Source, tool_prefix};

/// The most that the host takes with one result.
const MAX_IMAGES: usize = 8;

pub fn registration(source: &Source, tools: Vec<Tool>) -> InitializeResult {
    let define = |tool: Tool| {
        let only_reads =
            source.is_read_only.or(tool.annotations.and_then(|hints| hints.read_only_hint));
        ToolDefinition {
            name: tool_prefix(&source.name) + &tool.name,
            description: tool
                .description
                .map(String::from)
                .filter(|text| !text.trim().is_empty())
                .or(tool.title)
                .unwrap_or(tool.name.into()),
            input_schema: RawJson::encode(&tool.input_schema).ok(),
            output_schema: tool.output_schema.and_then(|schema| RawJson::encode(&schema).ok()),
            timeout_in_sec: source.call_timeout.map(|limit| limit.as_secs_f64()),
            effect: Some(if only_reads == Some(true) { Effect::Read } else { Effect::Command }),
            category: Some("mcp".to_owned()),
            ..ToolDefinition::default()
        }
    };
    InitializeResult {
        name: source.name.clone(),
        tools: tools.into_iter().map(define).collect(),
        ..InitializeResult::default()
    }
}

pub fn result(result: CallToolResult) -> ToolExecutionResult {
    let (mut texts, mut attachments) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(block) => texts.push(block.text),
            ContentBlock::Image(image) if attachments.len() < MAX_IMAGES => {
                attachments.push(Attachment {
                    data: Some(image.data),
                    mime_type: Some(image.mime_type),
                    ..Attachment::default()
                });
            }
            ContentBlock::Resource(ref embedded)
                if let ResourceContents::TextResourceContents { uri, text, .. } =
                    &embedded.resource =>
            {
                texts.push(format!("{uri}\n{text}"))
            }
            ContentBlock::ResourceLink(link) => texts.push(format!("{}: {}", link.name, link.uri)),
            _ => texts.push("[Binary content is left out.]".to_owned()),
        }
    }
    let mut content = texts.join("\n");
    let error = (result.is_error == Some(true)).then(|| {
        Some(std::mem::take(&mut content))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| "the tool failed".to_owned())
    });
    ToolExecutionResult {
        content,
        error,
        attachments,
        structured_content: result.structured_content.map(RawJson::from),
        data: None,
    }
}
