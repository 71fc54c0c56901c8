use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RawJson, codec::MAX_FRAME_BYTES};

/// Why a request has no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CallError {
    #[error("{0}")]
    Remote(RpcError),
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer does not follow the protocol: {0}")]
    Malformed(String),
    #[error("a message of {0} bytes is over the limit of {MAX_FRAME_BYTES}")]
    TooLarge(usize),
    #[error("the message cannot be written as JSON: {0}")]
    Unserializable(String),
    #[error(transparent)]
    Closed(Closed),
}

/// Why a connection ended.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Closed {
    #[error("the other side closed the connection")]
    EndOfStream,
    #[error("the connection was closed")]
    Locally,
    #[error("the other side stopped reading")]
    NotReading,
    #[error("protocol violation: {0}")]
    Protocol(String),
    #[error("the connection failed: {0}")]
    Io(String),
}

/// The `error` member of a response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<RawJson>,
}

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const UNKNOWN_METHOD: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const FAILED: i64 = -32000;
    pub const FORK_UNAVAILABLE: i64 = -32004;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self::new(Self::FAILED, message)
    }

    pub fn invalid_params(message: impl ToString) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(Self::UNKNOWN_METHOD, format!("unknown method `{method}`"))
    }
}
