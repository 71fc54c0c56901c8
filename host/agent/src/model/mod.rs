//! Streams a reply from a provider. Only this module knows of `genai`.

mod failure;
mod offer;
mod request;

use std::time::Duration;

use futures_util::StreamExt;
use genai::chat::{ChatStreamEvent, StopReason};
use serde::{Deserialize, Serialize};

pub use self::failure::{ModelError, Retry};
pub(crate) use self::{offer::Offer, request::Question};
use crate::{Event, conversation::Reply};

const MAX_REPLY_BYTES: usize = 32 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Messages,
    Responses,
    #[serde(alias = "chat")]
    ChatCompletions,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

#[derive(Clone)]
pub struct ModelSettings {
    pub api: Api,
    /// Up to and including the API's version, such as `/v1`.
    pub base_url: String,
    pub key: String,
    pub model: String,
    /// For summaries, with its own `max_tokens`.
    pub weak_model: Option<(String, Option<u32>)>,
    pub aliases: std::collections::BTreeMap<String, String>,
    /// Where these are absent, the provider's defaults apply.
    pub max_tokens: Option<u32>,
    pub effort: Option<Effort>,
    /// Those that a skill may choose. Empty for any.
    pub allowed_efforts: Vec<Effort>,
    pub thinking_budget: Option<u32>,
    /// How many tokens a request may hold before the history is summarised.
    pub compact_at: u64,
    pub retry: Retry,
}

impl ModelSettings {
    pub fn resolve_alias<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, String::as_str)
    }

    pub fn provider(&self) -> &'static str {
        if self.api == Api::Messages { "anthropic" } else { "openai" }
    }
}

pub struct Model {
    pub settings: ModelSettings,
    client: genai::Client,
}

/// A client for this one server.
pub fn http_client(url: &str) -> Result<reqwest::Client, Box<dyn std::error::Error + Send + Sync>> {
    let url = reqwest::Url::parse(url)?;
    #[allow(deprecated, reason = "the other provider needs CMake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the key to another host.
    let mut http = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // Reading the system's certificates is the slowest part of a start.
        http = http.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        http = http.no_proxy();
    }
    Ok(http.build()?)
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self, ModelError> {
        let unusable = |cause: &dyn std::fmt::Display| {
            ModelError::Refused(format!("cannot use {}: {cause}", settings.base_url))
        };
        let http = http_client(&settings.base_url).map_err(|error| unusable(&error))?;
        let client = genai::Client::builder()
            .with_reqwest(http)
            .build()
            .map_err(|error| unusable(&error))?;
        Ok(Self { settings, client })
    }

    /// Retries what may pass. A reply counts only if its stream reaches its end.
    pub(crate) async fn ask(
        &self,
        question: &Question<'_>,
        emit: &(dyn Fn(Event) + Sync),
    ) -> Result<Reply, ModelError> {
        let mut attempt = 1;
        loop {
            let error = match self.stream(question, emit).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Some(wait) = self.settings.retry.wait_after(attempt, &error) else {
                return Err(error);
            };
            emit(Event::Retry { reason: &error.to_string(), wait_ms: wait.as_millis() as u64 });
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn stream(
        &self,
        question: &Question<'_>,
        emit: &(dyn Fn(Event) + Sync),
    ) -> Result<Reply, ModelError> {
        let failed = |error| ModelError::from_library(&error, &self.settings);
        let (target, request, options) = question.for_library(&self.settings);
        let mut stream = self
            .client
            .exec_chat_stream(target, request, Some(&options))
            .await
            .map_err(failed)?
            .stream;
        let mut bytes = 0;
        while let Some(event) = stream.next().await {
            match event.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) => {
                    bytes += chunk.content.len();
                    emit(Event::Text { delta: &chunk.content });
                }
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    bytes += chunk.content.len();
                    emit(Event::Reasoning { delta: &chunk.content });
                }
                // Each holds the arguments so far.
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    bytes = bytes.max(chunk.tool_call.fn_arguments.as_str().map_or(0, str::len)) + 1
                }
                // For this API the library reports an end even when the stream is cut.
                ChatStreamEvent::End(end)
                    if self.settings.api == Api::Responses
                        && end.captured_stop_reason.is_none() =>
                {
                    break;
                }
                ChatStreamEvent::End(end) => {
                    let is_cut_short = match &end.captured_stop_reason {
                        Some(StopReason::MaxTokens(reason) | StopReason::ContentFilter(reason)) => {
                            emit(Event::Warning {
                                message: &format!(
                                    "the provider cut the reply short ({reason}); if for its length, raise `max_tokens`"
                                ),
                            });
                            true
                        }
                        Some(StopReason::Other(reason)) if reason == "error" => break,
                        _ => false,
                    };
                    return Ok(Reply { is_cut_short, ..question.read_reply(end) });
                }
                _ => {}
            }
            if bytes > MAX_REPLY_BYTES {
                return Err(ModelError::Refused(
                    "the reply is over the limit of 32 MiB".to_owned(),
                ));
            }
        }
        Err(ModelError::Passing {
            message: format!("the reply from {} ended early", self.settings.base_url),
            retry_after: None,
        })
    }
}
