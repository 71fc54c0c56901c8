//! Applies our rules, guards and redactors to another agent's own tools and prompts.
//!
//! Those agents go ahead when a hook fails, so every failure here is answered as a refusal.

mod agent;
mod client;
mod event;
mod output;
mod server;
mod tools;
mod wire;

use std::{panic::AssertUnwindSafe, path::PathBuf, time::Duration};

use futures_util::FutureExt;
use serde_json::Value;

#[cfg(feature = "fuzzing")]
pub use self::event::exercise;
pub use self::{
    agent::{Agent, Moment},
    client::Background,
    event::Unreadable,
    server::serve,
};
use self::{
    event::Event,
    output::Texts,
    wire::{About, Answer, Question},
};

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
