//! What an agent writes to a hook.

use std::path::PathBuf;

use kodelet_host::{RawJson, protocol::codec::MAX_FRAME_BYTES};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::stdio;

/// Input that names no event. The caller says so on standard error and exits 2, which blocks in
/// every agent.
#[derive(Debug, thiserror::Error)]
#[error(
    "the hook's input cannot be read, so nothing may go ahead: {0}. It takes one JSON object on standard input; see `kodelet doctor`"
)]
pub struct Unreadable(pub(super) String);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub prompt: Option<String>,
    pub tool_name: String,
    pub tool_use_id: Option<String>,
    pub tool_input: Option<RawJson>,
    pub tool_response: Value,
    pub mcp_context: Value,
}

impl Event {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let unreadable = |cause: &dyn std::fmt::Display| Unreadable(cause.to_string());
        let text = String::from_utf8(bytes).map_err(|error| unreadable(&error))?;
        let json = RawJson::from_text(text.trim_start_matches('\u{feff}'))
            .map_err(|error| unreadable(&error))?;
        let event: Self = json.decode_object().map_err(|error| unreadable(&error))?;
        if event.hook_event_name.is_empty() {
            Err(unreadable(&"it has no `hook_event_name`"))
        } else {
            Ok(event)
        }
    }

    pub async fn read() -> Result<Self, Unreadable> {
        let mut bytes = Vec::new();
        let reading = async {
            stdio::input()?.take(MAX_FRAME_BYTES as u64 + 1).read_to_end(&mut bytes).await
        };
        match reading.await.map_err(|error| Unreadable(error.to_string()))? {
            0..=MAX_FRAME_BYTES => Self::parse(bytes),
            _ => Err(Unreadable("it is over the limit of 64 MiB".to_owned())),
        }
    }
}

/// Does all that is done with a hook's input, short of consulting the host.
#[cfg(feature = "fuzzing")]
pub fn exercise(bytes: &[u8]) {
    use super::{Agent, Texts, tools};
    let Ok(event) = Event::parse(bytes.to_vec()) else { return };
    let texts = Texts::of(&event);
    for agent in Agent::ALL {
        agent.replace_output(&texts, &texts.joined());
        agent.replace_output(&texts, event.prompt.as_deref().unwrap_or_default());
        for call in tools::translate(&event).unwrap_or_default() {
            let _ = agent.proceed(&event, "why", tools::translate_back(&event, &call.input));
        }
    }
}
