//! Our messages in the library's terms, and back.

use std::time::Duration;

use genai::{
    ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{
        CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ContentPart,
        ReasoningEffort, StreamEnd, Tool, ToolCall, ToolResponse,
    },
    resolver::{AuthData, Endpoint},
};
use serde_json::{Value, json};

use super::{Api, Effort, ModelSettings, Offer, offer::wire_name};
use crate::conversation::{Conversation, Message, Reply, Thought, ToolUse, Usage};

/// A local model can take minutes to read a long prompt.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);

const MIN_BUDGET: u32 = 1024;
/// Of Claude. Later ones take an effort and no budget.
const BUDGETED_VERSIONS: [&str; 5] = ["-3-", "-4-0", "-4-1", "-4-2025", "-4-5"];

pub(crate) struct Question<'a> {
    pub model: &'a str,
    pub effort: Option<Effort>,
    pub max_tokens: Option<u32>,
    pub system: &'a str,
    pub conversation: &'a Conversation,
    pub tools: &'a [Offer],
}

impl Question<'_> {
    pub(super) fn for_library(
        &self,
        settings: &ModelSettings,
    ) -> (ServiceTarget, ChatRequest, ChatOptions) {
        let adapter = match settings.api {
            Api::Messages => AdapterKind::Anthropic,
            Api::Responses => AdapterKind::OpenAIResp,
            Api::ChatCompletions => AdapterKind::OpenAI,
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(format!("{}/", settings.base_url.trim_end_matches('/'))),
            auth: AuthData::from_single(settings.key.clone()),
            model: ModelIden::new(adapter, self.model.to_owned()),
        };
        let mut request = ChatRequest::new(self.messages(settings.api));
        let tool = |offer: &Offer| {
            let tool = Tool::new(wire_name(&offer.name).into_owned())
                .with_description(&offer.description)
                .with_schema(offer.schema.clone());
            // Or that API makes every field required.
            if settings.api == Api::Responses { tool.with_strict(false) } else { tool }
        };
        request.tools = (!self.tools.is_empty()).then(|| self.tools.iter().map(tool).collect());
        let mut options = self.options(settings);
        if settings.api == Api::Messages {
            // One cache mark after what never changes, and one that moves with the history.
            request
                .messages
                .insert(0, ChatMessage::system(self.system).with_options(CacheControl::Ephemeral));
            request
                .messages
                .last_mut()
                .into_iter()
                .for_each(|last| last.options = Some(CacheControl::Ephemeral.into()));
        } else {
            request.system = Some(self.system.to_owned());
            // Without a key, the library switches caching off for OpenAI's newer models.
            options.prompt_cache_key = settings
                .base_url
                .starts_with("https://api.openai.com/")
                .then(|| format!("kodelet-{}", self.conversation.header().id));
        }
        (target, request, options)
    }

    fn options(&self, settings: &ModelSettings) -> ChatOptions {
        let (effort, budget, max_tokens) = self.thinking(settings);
        let effort = effort.map(|effort| match effort {
            Effort::None => ReasoningEffort::Zero,
            Effort::Minimal => ReasoningEffort::Minimal,
            Effort::Low => ReasoningEffort::Low,
            Effort::Medium => ReasoningEffort::Medium,
            Effort::High => ReasoningEffort::High,
            Effort::XHigh => ReasoningEffort::XHigh,
            Effort::Max => ReasoningEffort::Max,
        });
        ChatOptions {
            max_tokens,
            reasoning_effort: effort.or(budget.map(ReasoningEffort::Budget)),
            capture_usage: Some(true),
            capture_content: Some(true),
            capture_tool_calls: Some(true),
            // That API refuses to be asked for the reasoning of a model that has none.
            capture_reasoning_content: Some(
                settings.api != Api::Responses
                    || self.effort.is_some_and(|effort| effort != Effort::None),
            ),
            stream_header_timeout: Some(SILENCE_LIMIT),
            stream_read_timeout: Some(SILENCE_LIMIT),
            // The library would drop what stands before `::`.
            extra_body: Some(json!({ "model": self.model })),
            ..ChatOptions::default()
        }
    }

    /// The effort, the budget and `max_tokens`, in a combination that the API takes.
    fn thinking(&self, settings: &ModelSettings) -> (Option<Effort>, Option<u32>, Option<u32>) {
        if settings.api != Api::Messages {
            // These ignore a budget. With none, the library reads `-max` in a name as an effort.
            return (self.effort, Some(0), self.max_tokens);
        }
        let budget = settings
            .thinking_budget
            .filter(|_| self.effort.is_none())
            .map(|budget| budget.max(MIN_BUDGET));
        if self.model.starts_with("claude")
            && !BUDGETED_VERSIONS.iter().any(|version| self.model.contains(version))
        {
            return (self.effort.or(budget.map(|_| Effort::Medium)), None, self.max_tokens);
        }
        // What the library makes of each effort for these models. It must be below `max_tokens`.
        let spent = budget.unwrap_or(match self.effort {
            None | Some(Effort::None) => 0,
            Some(Effort::Minimal | Effort::Low) => MIN_BUDGET,
            Some(Effort::Medium) => 8000,
            Some(Effort::High | Effort::XHigh | Effort::Max) => 24_000,
        });
        (
            self.effort,
            budget,
            self.max_tokens
                .map(|limit| if limit > spent { limit } else { limit.saturating_add(spent) }),
        )
    }

    fn messages(&self, api: Api) -> Vec<ChatMessage> {
        let mut converted: Vec<ChatMessage> = Vec::new();
        let messages = self.conversation.current();
        for (position, message) in messages.iter().enumerate() {
            match message {
                Message::User { text, images, .. } | Message::Summary { text, images } => {
                    // A prompt that got no reply may have been refused for its images, and would be again.
                    let was_unanswered =
                        matches!(messages.get(position + 1), Some(Message::User { .. }));
                    let images = images.iter().filter(|_| !was_unanswered).map(|image| {
                        ContentPart::from_binary_base64(
                            &image.mime_type,
                            image.base64.clone(),
                            None,
                        )
                    });
                    converted.push(ChatMessage::user(
                        [ContentPart::Text(text.clone())]
                            .into_iter()
                            .chain(images)
                            .collect::<Vec<_>>(),
                    ));
                }
                Message::Assistant(reply)
                    if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
                Message::Assistant(reply) => {
                    converted.push(ChatMessage::assistant(self.parts(reply, api)))
                }
                Message::Tool { call_id, text, .. } => {
                    let result = ContentPart::ToolResponse(ToolResponse::new(call_id, text));
                    // The results of one reply's calls belong in one message.
                    match converted.last_mut().filter(|last| matches!(last.role, ChatRole::Tool)) {
                        Some(last) => last.content.push(result),
                        None => converted.push(ChatMessage::tool(result)),
                    }
                }
            }
        }
        converted
    }

    fn parts(&self, reply: &Reply, api: Api) -> Vec<ContentPart> {
        let thoughts =
            reply.thoughts.iter().filter(|_| reply.model == self.model).map(
                |thought| match thought {
                    Thought::Text(text) => ContentPart::ReasoningContent(text.clone()),
                    Thought::Signature(signature) => {
                        ContentPart::ThoughtSignature(signature.clone())
                    }
                    Thought::Sealed(block) => ContentPart::from_custom(block.clone(), None),
                },
            );
        let text = (!reply.text.trim().is_empty()).then(|| ContentPart::Text(reply.text.clone()));
        let calls = reply.calls.iter().map(|call| {
            ContentPart::ToolCall(ToolCall {
                call_id: call.id.clone(),
                fn_name: wire_name(&call.name).into_owned(),
                fn_arguments: if call.input.is_object() { call.input.clone() } else { json!({}) },
                thought_signatures: None,
            })
        });
        thoughts
            .filter(|part| api == Api::Messages || !part.is_custom())
            .chain(text)
            .chain(calls)
            .collect()
    }

    pub(super) fn read_reply(&self, end: StreamEnd) -> Reply {
        let count =
            |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
        let usage = end.captured_usage.unwrap_or_default();
        let usage = Usage {
            input: count(usage.prompt_tokens),
            cached: count(usage.prompt_tokens_details.and_then(|details| details.cached_tokens)),
            output: count(usage.completion_tokens),
        };
        let mut reply = Reply { model: self.model.to_owned(), usage, ..Reply::default() };
        for part in end.captured_content.unwrap_or_default() {
            match part {
                ContentPart::Text(text) => reply.text += &text,
                ContentPart::ReasoningContent(text) => reply.thoughts.push(Thought::Text(text)),
                ContentPart::ThoughtSignature(signature) => {
                    reply.thoughts.push(Thought::Signature(signature))
                }
                ContentPart::Custom(part) => reply.thoughts.push(Thought::Sealed(part.data)),
                ContentPart::ToolCall(call) => {
                    let is_new = is_usable_id(&call.call_id, &reply, &self.conversation.current());
                    let offer =
                        self.tools.iter().find(|offer| wire_name(&offer.name) == call.fn_name);
                    let has_no_input = call
                        .fn_arguments
                        .as_str()
                        .map_or(call.fn_arguments.is_null(), |text| text.trim().is_empty());
                    reply.calls.push(ToolUse {
                        id: if is_new {
                            call.call_id
                        } else {
                            format!("call_{:016x}", fastrand::u64(..))
                        },
                        name: offer.map_or(call.fn_name, |offer| offer.name.clone()),
                        input: if has_no_input {
                            Value::Object(Default::default())
                        } else {
                            call.fn_arguments
                        },
                    });
                }
                _ => {}
            }
        }
        reply
    }
}

/// Any provider may be given this history later, and some want ids that are plain and unique.
fn is_usable_id(id: &str, reply: &Reply, history: &[Message]) -> bool {
    wire_name(id) == id
        && reply.calls.iter().all(|earlier| earlier.id != id)
        && !history
            .iter()
            .any(|message| matches!(message, Message::Tool { call_id, .. } if call_id == id))
}
