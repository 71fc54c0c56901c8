use std::{fmt, time::Duration};

use kodelet_protocol::peer::{CallError, RpcError};

/// Why an extension gave no usable answer. Displays as the end of a sentence about it.
#[derive(Debug, Clone)]
pub enum Failure {
    /// The program could not be run at all.
    Unrunnable(String),
    /// It failed before its handshake was complete.
    DuringStart(Box<Failure>),
    /// It is a guard or redactor, and its handler for this opening event failed.
    Opening(&'static str, Box<Failure>),
    /// The process or connection ended. `how` is like "exited with status 3".
    Ended {
        how: String,
        stderr: String,
        is_stderr_cut: bool,
    },
    /// It keeps failing, and is left alone for a while.
    Suspended {
        retry_in: Duration,
        last: Box<Failure>,
    },
    TimedOut(Duration),
    Error(RpcError),
    Nonsense(String),
    /// The request cannot be sent, such as for its size.
    Unsendable(String),
    /// The host is shutting down.
    Stopped,
}

impl Failure {
    /// What happened, in the host's words only. Safe to show where the extension's are not: a
    /// redactor's error may quote the very text that it failed to redact.
    pub fn summary(&self) -> String {
        match self {
            Self::Unrunnable(cause) => format!("cannot be started: {cause}"),
            Self::DuringStart(failure) => format!("did not start: it {}", failure.summary()),
            Self::Opening(event, failure) => {
                format!("is not ready: its `{event}` handler {}", failure.summary())
            }
            Self::Ended { how, .. } => how.clone(),
            Self::Suspended { retry_in, last } => format!(
                "keeps failing and will be tried again in {} s; last time it {}",
                retry_in.as_secs_f64().ceil(),
                last.summary()
            ),
            Self::TimedOut(limit) => format!("timed out after {limit:?}"),
            Self::Error(_) => "answered with an error".to_owned(),
            Self::Nonsense(_) => "gave an answer that the protocol does not allow".to_owned(),
            Self::Unsendable(problem) => format!("cannot be sent this request: {problem}"),
            Self::Stopped => "has been stopped".to_owned(),
        }
    }

    /// Redactors may not recognise the end of a secret whose start was cut off.
    pub(crate) fn is_detail_cut(&self) -> bool {
        match self {
            Self::DuringStart(failure)
            | Self::Suspended { last: failure, .. }
            | Self::Opening(_, failure) => failure.is_detail_cut(),
            other => matches!(other, Self::Ended { is_stderr_cut: true, .. }),
        }
    }

    /// The part that holds the extension's own text.
    pub fn detail(&self) -> Option<String> {
        match self {
            Self::DuringStart(failure)
            | Self::Suspended { last: failure, .. }
            | Self::Opening(_, failure) => failure.detail(),
            Self::Ended { stderr, .. } if !stderr.is_empty() => Some(format!("stderr: {stderr}")),
            Self::Error(error) => Some(error.message.clone()),
            Self::Nonsense(problem) => Some(problem.clone()),
            _ => None,
        }
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Remote(error) => Self::Error(error),
            CallError::TimedOut(limit) => Self::TimedOut(limit),
            CallError::Malformed(problem) => Self::Nonsense(problem),
            CallError::TooLarge(_) | CallError::Unserializable(_) => {
                Self::Unsendable(error.to_string())
            }
            CallError::Closed(reason) => Self::Ended {
                how: format!("was disconnected: {reason}"),
                stderr: String::new(),
                is_stderr_cut: false,
            },
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary())?;
        self.detail().map_or(Ok(()), |detail| write!(formatter, "\n{detail}"))
    }
}

impl std::error::Error for Failure {}
