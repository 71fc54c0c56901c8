//! Event handlers, and what each kind may answer.

use std::time::Duration;

use kodelet_protocol::{
    RawJson,
    wire::{
        AgentEnd, AgentFinished, AgentInit, AgentStart, Event, EventResult, Objection,
        ResourcesDiscover, SessionEnd, SessionStart, Subscription, SystemPromptPatch, ToolCall,
        ToolListPatch, ToolOutput, ToolResult, ToolUpdate, TurnEnd, TurnStart, UserMessage,
    },
};

use crate::{BoxedHandler, Context, Result, boxed_handler};

/// A handler for one event, which the type of its first argument chooses.
pub struct On {
    pub(crate) subscription: Subscription,
    pub(crate) handler: BoxedHandler<RawJson, EventResult>,
}

impl On {
    /// A handler that is waited for. If it fails, a call or prompt is blocked and output withheld.
    pub fn handle<E, Running>(
        handler: impl Fn(E, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        E: HandledEvent,
        Running: Future<Output = Result<E::Answer>> + Send + 'static,
    {
        Self::new(handler, E::into_result)
    }

    /// A handler that only watches. It sees redacted output, and its failure stops nothing.
    pub fn observe<E, Running>(
        handler: impl Fn(E, Context) -> Running + Send + Sync + 'static,
    ) -> Self
    where
        E: Event,
        Running: Future<Output = Result<()>> + Send + 'static,
    {
        let mut on = Self::new(handler, |()| Ok(EventResult::default()));
        on.subscription.observe = true;
        on
    }

    pub(crate) fn new<E, Answer, Running>(
        handler: impl Fn(E, Context) -> Running + Send + Sync + 'static,
        convert: fn(Answer) -> Result<EventResult>,
    ) -> Self
    where
        E: Event,
        Answer: 'static,
        Running: Future<Output = Result<Answer>> + Send + 'static,
    {
        Self {
            subscription: Subscription { event: E::NAME.to_owned(), ..Subscription::default() },
            handler: boxed_handler(|payload: RawJson| Ok(payload.decode()?), handler, convert),
        }
    }

    /// Only for tools whose names match one of these patterns (`*` and `?`).
    pub fn tools(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.subscription.tools = patterns.into_iter().map(Into::into).collect();
        self
    }

    /// Higher runs first. The default is 0.
    pub fn priority(mut self, priority: i64) -> Self {
        self.subscription.priority = priority;
        self
    }

    /// Replaces the default of 30 s. Zero means no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.subscription.timeout_in_sec = Some(timeout.as_secs_f64());
        self
    }
}

/// A guard's answer to [`ToolCall`].
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// No objection. Other guards and the user's rules still decide.
    Allow,
    Block(String),
    /// A person must approve, for this reason.
    Ask(String),
    /// Run with this input instead.
    Rewrite(RawJson),
}

/// An answer to [`UserMessage`].
#[derive(Debug, Clone, PartialEq)]
pub enum MessageVerdict {
    Allow,
    Block(String),
    Rewrite(String),
}

/// An answer to [`AgentInit`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgentPatch {
    pub system_prompt: Option<SystemPromptPatch>,
    pub tools: Option<ToolListPatch>,
}

/// Ties an event to the answer that the host reads from it.
pub trait HandledEvent: Event {
    type Answer: 'static;

    fn into_result(answer: Self::Answer) -> Result<EventResult>;
}

macro_rules! answers {
    ($($($event:ty),+ => $answer:ty, $convert:expr;)*) => {
        $($(impl HandledEvent for $event {
            type Answer = $answer;

            fn into_result(answer: $answer) -> Result<EventResult> {
                let convert: fn($answer, EventResult) -> Result<EventResult> = $convert;
                convert(answer, EventResult::default())
            }
        })+)*
    };
}

answers! {
    ToolCall => Verdict, |verdict, empty| Ok(match verdict {
        Verdict::Allow => empty,
        Verdict::Block(reason) => blocking(reason),
        Verdict::Ask(reason) => EventResult { ask: Some(Objection { reason }), ..empty },
        Verdict::Rewrite(input) => EventResult { input: Some(input), ..empty },
    });
    UserMessage => MessageVerdict, |verdict, empty| Ok(match verdict {
        MessageVerdict::Allow => empty,
        MessageVerdict::Block(reason) => blocking(reason),
        MessageVerdict::Rewrite(message) => EventResult { message: Some(message), ..empty },
    });
    ToolUpdate, ToolResult => Option<ToolOutput>, |replacement, empty| {
        Ok(EventResult { output: replacement.as_ref().map(RawJson::encode).transpose()?, ..empty })
    };
    AgentInit => AgentPatch, |AgentPatch { system_prompt, tools }, empty| {
        Ok(EventResult { system_prompt, tools, ..empty })
    };
    AgentEnd => Vec<String>, |follow_up_messages, empty| Ok(EventResult { follow_up_messages, ..empty });
    SessionStart, ResourcesDiscover, AgentStart, TurnStart, TurnEnd, AgentFinished, SessionEnd
        => (), |(), empty| Ok(empty);
}

pub(crate) fn blocking(reason: String) -> EventResult {
    EventResult { block: Some(Objection { reason }), ..EventResult::default() }
}
