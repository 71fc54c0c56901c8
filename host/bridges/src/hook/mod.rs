//! Applies our rules, guards and redactors to another agent's own tools and prompts.
//!
//! Those agents go ahead when a hook fails, so every failure here is answered as a refusal.

mod agent;
mod client;
mod output;
mod server;
mod tools;
mod wire;

use std::{panic::AssertUnwindSafe, path::PathBuf, time::Duration};

use futures_util::FutureExt;
use kodelet_host::{RawJson, protocol::codec::MAX_FRAME_BYTES};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;

pub use self::{
    agent::{Agent, Moment},
    client::Background,
    server::serve,
};
use self::{
    output::Texts,
    wire::{About, Answer, Question},
};
use crate::stdio;

/// Input that names no event. The caller says so on standard error and exits 2, which blocks in
/// every agent.
#[derive(Debug, thiserror::Error)]
#[error(
    "the hook's input cannot be read, so nothing may go ahead: {0}. It takes one JSON object on standard input; see `kodelet doctor`"
)]
pub struct Unreadable(String);

/// What an agent writes to a hook.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    prompt: Option<String>,
    tool_name: String,
    tool_use_id: Option<String>,
    tool_input: Option<RawJson>,
    tool_response: Value,
    mcp_context: Value,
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

    async fn read() -> Result<Self, Unreadable> {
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

/// Answers the event on standard input. `None` is no opinion. `locate` is given the event's
/// working directory, and says which background process to consult.
pub async fn answer(
    agent: Agent,
    deadline: Duration,
    locate: impl FnOnce(Option<PathBuf>) -> Result<Background, String>,
) -> Result<Option<Value>, Unreadable> {
    let due = tokio::time::Instant::now() + deadline;
    let event = tokio::time::timeout_at(due, Event::read())
        .await
        .map_err(|_| Unreadable("it did not end in time".to_owned()))??;
    let Some(moment) = agent.moment(&event.hook_event_name) else {
        return match Agent::ALL
            .into_iter()
            .find(|other| other.moment(&event.hook_event_name).is_some())
        {
            Some(other) => Err(Unreadable(format!(
                "`{}` is an event of {other}, not of {agent}",
                event.hook_event_name
            ))),
            None => Ok(None),
        };
    };
    let consulting = async {
        Consultation { agent, event: &event, background: locate(event.cwd.clone())? }
            .at(moment)
            .await
    };
    let problem = match tokio::time::timeout_at(due, AssertUnwindSafe(consulting).catch_unwind())
        .await
    {
        Ok(Ok(Ok(reply))) => return Ok(reply),
        Ok(Ok(Err(problem))) => problem,
        Ok(Err(_)) => "the hook crashed. To recover, a person can run `kodelet doctor`.".to_owned(),
        Err(_) => format!(
            "the guards gave no answer within {deadline:?}. To recover, a person can run `kodelet doctor`."
        ),
    };
    Ok(Some(match moment {
        Moment::BeforeTool => agent.deny(&format!("Blocked by kodelet: {problem}")),
        Moment::Prompt => agent.block(&format!("Blocked by kodelet: {problem}")),
        Moment::AfterTool => {
            agent.replace_output(&Texts::of(&event), &format!("Withheld by kodelet: {problem}"))
        }
    }))
}

struct Consultation<'a> {
    agent: Agent,
    event: &'a Event,
    background: Background,
}

/// An error is a refusal, with its reason.
type Reply = Result<Option<Value>, String>;

impl Consultation<'_> {
    async fn at(&self, moment: Moment) -> Reply {
        match moment {
            Moment::BeforeTool => self.before_tool().await,
            Moment::AfterTool => self.after_tool().await,
            Moment::Prompt => self.prompt().await,
        }
    }

    async fn ask(&self, about: About) -> Result<Answer, String> {
        let cwd =
            tools::working_directory(self.event).map(|cwd| cwd.to_string_lossy().into_owned());
        match self
            .background
            .ask(Question { agent: self.agent, session: self.event.session_id.clone(), cwd, about })
            .await?
        {
            Answer::Refused(reason) => Err(reason),
            answer => Ok(answer),
        }
    }

    async fn before_tool(&self) -> Reply {
        let (mut questions, mut rewritten) = (Vec::new(), None);
        for call in tools::translate(self.event)? {
            let Answer::Vetted { question, rewrite } = self.ask(About::Call(call)).await? else {
                continue;
            };
            questions.extend(question);
            if let Some(input) = rewrite {
                rewritten = Some(tools::translate_back(self.event, &input).ok_or_else(|| {
                    format!(
                        "a guard changed this call in a way that {} cannot carry out",
                        self.agent
                    )
                })?);
            }
        }
        self.agent.proceed(self.event, &questions.join("; "), rewritten)
    }

    async fn after_tool(&self) -> Reply {
        let texts = Texts::of(self.event);
        let Some(call) = tools::translate(self.event)?.into_iter().next() else { return Ok(None) };
        Ok(match self.ask(About::Output(call, texts.joined())).await? {
            Answer::Changed(text) => Some(self.agent.replace_output(&texts, &text)),
            _ => None,
        })
    }

    /// No agent lets a hook replace a prompt, so anything but an addition blocks it.
    async fn prompt(&self) -> Reply {
        let original = self.event.prompt.as_deref().ok_or("the hook's input has no `prompt`")?;
        let Answer::Changed(text) = self.ask(About::Prompt(original.to_owned())).await? else {
            return Ok(None);
        };
        match text.split_once(original) {
            Some((before, after)) => {
                Ok(Some(self.agent.add_context(format!("{before}\n{after}").trim())))
            }
            None => Err(format!(
                "a guard changed this prompt, and {} cannot take a changed one. Send this instead:\n{text}",
                self.agent
            )),
        }
    }
}
