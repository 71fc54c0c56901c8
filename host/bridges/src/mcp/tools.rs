//! Our tools and their outcomes, in MCP's words.

use std::{path::Path, sync::Arc};

use kodelet_host::{
    Host, Outcome, Run, Status, ToolEntry,
    policy::Policy,
    wire::{Attachment, Effect, ForkConversation},
};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};

/// The rest of the built-in tools make sense only in our own agent.
const SERVABLE_CATEGORIES: [&str; 4] = ["files", "search", "shell", "web"];

/// Which tools the client is offered.
pub struct Menu {
    pub has_built_ins: bool,
}

impl Run for Menu {
    fn policy(&self) -> Option<Arc<Policy>> {
        None
    }

    fn withholds(&self, tool: &ToolEntry) -> Option<String> {
        let definition = tool.definition();
        let is_servable =
            definition.category.as_deref().is_some_and(|own| SERVABLE_CATEGORIES.contains(&own));
        (tool.is_built_in() && !(self.has_built_ins && is_servable))
            .then(|| format!("`{}` is not served; `kodelet mcp --built-in` adds the file, search and shell tools", definition.name))
    }

    fn fork(&self, _: &str, _: &str, _: ForkConversation) -> Option<Result<String, String>> {
        None
    }
}

impl Menu {
    pub fn tools(&self, host: &Host) -> Vec<Tool> {
        host.tools()
            .iter()
            .filter(|tool| self.withholds(tool).is_none())
            .map(|tool| describe(host, tool))
            .collect()
    }
}

fn describe(host: &Host, entry: &ToolEntry) -> Tool {
    let definition = entry.definition();
    let mut schema: JsonObject = entry.input_schema().decode().unwrap_or_default();
    schema.insert("type".to_owned(), "object".into());
    let mut tool = Tool::new(definition.name.clone(), definition.description.clone(), schema);
    tool.output_schema = promised_shape(host, entry).map(Arc::new);
    tool.annotations = definition.effect.map(|effect| {
        ToolAnnotations::new().read_only(effect == Effect::Read).destructive(effect != Effect::Read)
    });
    tool
}

/// Clients refuse a result that does not fit, and a redactor may drop or alter any part of one.
fn promised_shape(host: &Host, tool: &ToolEntry) -> Option<JsonObject> {
    let definition = tool.definition();
    let schema: JsonObject = definition.output_schema.as_ref()?.decode().ok()?;
    (schema.get("type")? == "object" && !host.is_redacted(&definition.name)).then_some(schema)
}

pub fn result(host: &Host, name: &str, outcome: Outcome) -> CallToolResult {
    let Outcome { status, content, structured_content, attachments, reason, decided_by, .. } =
        outcome;
    let reason = match (reason, decided_by) {
        (Some(reason), Some(decider)) => Some(format!("Blocked by {decider}: {reason}")),
        (None, _) if structured_content.is_none() && host.tool(name).is_some_and(|tool| promised_shape(host, &tool).is_some()) => {
            Some("The tool ran, but its structured result is missing or over `extensions.max_output_size`.".to_owned())
        }
        (reason, _) => reason,
    };
    let is_error = status != Status::Ok || reason.is_some();
    let content = match &structured_content {
        Some(json) if content.is_empty() => json.as_str().to_owned(),
        _ => content,
    };
    let texts =
        reason.into_iter().chain([content]).filter(|text| !text.is_empty()).map(ContentBlock::text);
    let images = attachments.into_iter().map(|attachment| {
        image(attachment, &host.options().workspace)
            .unwrap_or_else(|| ContentBlock::text("[An attached image cannot be read.]"))
    });
    let blocks = texts.chain(images).collect();
    let mut result =
        if is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) };
    result.structured_content = structured_content.and_then(|json| json.decode().ok());
    result
}

fn image(attachment: Attachment, workspace: &Path) -> Option<ContentBlock> {
    if let Some(data) = attachment.data {
        return Some(ContentBlock::image(
            data,
            attachment.mime_type.unwrap_or_else(|| "image/png".to_owned()),
        ));
    }
    let image = crate::image::read(&workspace.join(attachment.path?)).ok()?;
    Some(ContentBlock::image(&*image.base64, image.mime_type))
}
