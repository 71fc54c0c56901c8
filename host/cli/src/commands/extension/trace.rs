//! One readable line for each message between the host and an extension.

use std::{collections::HashMap, sync::Arc, time::Instant};

use kodelet_host::{
    RawJson,
    protocol::peer::{Direction, Tap},
};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::terminal::say;

const SHOWN_CHARACTERS: usize = 160;
/// Cancelled requests are never answered, and would otherwise pile up.
const MAX_OPEN_REQUESTS: usize = 4096;

#[derive(Deserialize)]
struct Message {
    id: Option<RawJson>,
    method: Option<String>,
    params: Option<RawJson>,
    result: Option<RawJson>,
    error: Option<RawJson>,
}

pub fn tap() -> Tap {
    let began: Mutex<HashMap<(bool, String), Instant>> = Mutex::default();
    Arc::new(move |direction, body| {
        let is_sent = direction == Direction::Sent;
        let arrow = if is_sent { "→" } else { "←" };
        let Ok(message) = serde_json::from_slice::<Message>(body) else {
            return say(&format!(
                "{arrow} unreadable: {}",
                shortened(&String::from_utf8_lossy(body))
            ));
        };
        let id = message.id.as_ref().map(|id| format!("#{} ", id.as_str())).unwrap_or_default();
        let mut began = began.lock();
        let line = match message.method {
            Some(method) => {
                if began.len() >= MAX_OPEN_REQUESTS {
                    began.clear();
                }
                began.insert((is_sent, id.clone()), Instant::now());
                describe_call(&method, &message.params.unwrap_or_default())
            }
            None => {
                let took = began
                    .remove(&(!is_sent, id.clone()))
                    .map(|at| at.elapsed())
                    .unwrap_or_default();
                let label = if message.error.is_some() { "error" } else { "ok" };
                let answer = message.error.or(message.result).unwrap_or_default();
                format!(
                    "{label} in {:.2} ms {}",
                    took.as_secs_f64() * 1000.0,
                    shortened(answer.as_str())
                )
            }
        };
        say(&format!("{arrow} {id}{line}"));
    })
}

/// Leaves out the context and capabilities, which are the same every time.
fn describe_call(method: &str, params: &RawJson) -> String {
    let name = params.member::<String>("name").or_else(|| params.member("event"));
    let content = ["input", "payload", "extension"]
        .into_iter()
        .find_map(|member| params.member::<RawJson>(member));
    let method = method.trim_start_matches("extension.").trim_start_matches("kodelet.");
    let name = name.map(|name| format!(" {name}")).unwrap_or_default();
    format!("{method}{name} {}", shortened(content.as_ref().unwrap_or(params).as_str()))
}

fn shortened(json: &str) -> String {
    let start: String = json.chars().take(SHOWN_CHARACTERS).filter(|&c| c != '\n').collect();
    if json.chars().nth(SHOWN_CHARACTERS).is_some() {
        format!("{start}… ({} bytes)", json.len())
    } else {
        start
    }
}
