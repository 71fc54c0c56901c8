//! Why a request failed, and whether to try again.

use std::time::{Duration, SystemTime};

use genai::Error;

use super::ModelSettings;

/// A server that asks for a longer wait gets an error instead.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
const MAX_QUOTED_CHARACTERS: usize = 1000;
const SIGNS_OF_OVERFLOW: [&str; 6] = [
    "context_length",
    "context limit",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
];

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// Such as a rate limit, an overloaded server or a cut stream.
    #[error("{message}")]
    Passing { message: String, retry_after: Option<Duration> },
    /// The request does not fit in the model's context.
    #[error("{0}")]
    TooLong(String),
    #[error("{0}")]
    Refused(String),
}

#[derive(Debug, Clone, Copy)]
pub struct Retry {
    /// The first one included.
    pub attempts: u32,
    pub initial_delay: Duration,
    pub max_delay: Duration,
    pub is_exponential: bool,
}

impl Retry {
    pub(super) fn wait_after(&self, attempt: u32, error: &ModelError) -> Option<Duration> {
        let ModelError::Passing { retry_after, .. } = error else { return None };
        let factor = if self.is_exponential { 2_u32.saturating_pow(attempt - 1) } else { 1 };
        let wait =
            retry_after.unwrap_or(self.initial_delay.saturating_mul(factor).min(self.max_delay));
        (attempt < self.attempts && wait <= MAX_RETRY_AFTER.max(self.max_delay)).then_some(wait)
    }
}

impl ModelError {
    pub(super) fn from_library(error: &Error, settings: &ModelSettings) -> Self {
        let url = &settings.base_url;
        let (status, retry_after, detail) = match error {
            Error::WebStream { error: inner, .. } if let Some(inner) = inner.downcast_ref() => {
                return Self::from_library(inner, settings);
            }
            Error::WebStream { error: inner, .. } => {
                let causes = std::iter::successors(inner.source(), |cause| (*cause).source());
                (None, None, causes.last().map_or_else(|| inner.to_string(), ToString::to_string))
            }
            Error::HttpError { status, body, headers, .. } => (
                Some(status.as_u16()),
                headers.get("retry-after").and_then(|value| parse_wait(value.to_str().ok()?)),
                body.clone(),
            ),
            Error::ChatResponse { body, .. } => (None, None, body.to_string()),
            Error::StreamParse { serde_error, .. } => (None, None, serde_error.to_string()),
            error => {
                return Self::Refused(format!(
                    "cannot ask {url}: {}",
                    quoted(&error.to_string(), settings)
                ));
            }
        };
        let said = quoted(&detail, settings);
        let message = match status {
            Some(status @ (401 | 403)) => {
                format!("{url} answered {status}: {said}\nCheck the API key.")
            }
            Some(404) if settings.api == super::Api::Responses => format!(
                "{url} answered 404: {said}\nCheck the model's name. A local server may need `openai.api_mode: chat_completions`."
            ),
            Some(status) => format!("{url} answered {status}: {said}"),
            None => format!("the request to {url} failed: {said}"),
        };
        match status {
            Some(413) => Self::TooLong(message),
            _ if SIGNS_OF_OVERFLOW.iter().any(|sign| detail.contains(sign)) => {
                Self::TooLong(message)
            }
            None | Some(408 | 409 | 429 | 500..) => Self::Passing { message, retry_after },
            Some(_) => Self::Refused(message),
        }
    }
}

/// Seconds, or a date.
fn parse_wait(text: &str) -> Option<Duration> {
    let until = || {
        Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}

/// Some servers repeat the key that they reject.
fn quoted(body: &str, settings: &ModelSettings) -> String {
    let json: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    let text = [&json["error"]["message"], &json["message"], &json["error"]]
        .into_iter()
        .find_map(|member| member.as_str())
        .unwrap_or(body);
    let text =
        if settings.key.len() < 8 { text.to_owned() } else { text.replace(&settings.key, "[key]") };
    text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect()
}
