//! Shows a run: the model's words on standard output, and the rest on standard error.

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
};

use anyhow::Result;
use kodelet_agent::{AgentError, Ending, Event, Finish, tools::WRITERS};
use kodelet_host::{Outcome, Status};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    args::{Global, RunArgs},
    commands::{slash::say_card, summary},
    exit::Exit,
    terminal::{StatusLine, inert, inert_line, print, print_json_line, say, say_diff},
};

pub struct Display {
    conversation: String,
    is_json: bool,
    is_quiet: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_mid_line: bool,
    lacked_approval: bool,
    /// The first one activated, as a command. Its limits end with the prompt.
    skill: Option<String>,
}

impl Display {
    pub fn new(global: &Global, arguments: &RunArgs, conversation: String) -> Self {
        Self {
            conversation,
            is_json: global.json,
            is_quiet: arguments.result_only,
            state: Mutex::default(),
        }
    }

    pub fn listener(self: Arc<Self>) -> Box<dyn Fn(Event) + Send + Sync> {
        // A failure to write shows again, and counts, at the end.
        Box::new(move |event| drop(self.show(event)))
    }

    pub fn begin(&self) {
        if self.is_json && !self.is_quiet {
            let _ = print_json_line(&json!({ "type": "conversation", "id": self.conversation }));
        }
    }

    pub fn lacked_approval(&self) -> bool {
        self.state.lock().lacked_approval
    }

    fn show(&self, event: Event) -> Result<()> {
        self.state.lock().lacked_approval |= matches!(
            event,
            Event::ToolResult { outcome: Outcome { lacked_approver: true, .. }, .. }
        );
        if let Event::Skill(skill) = event {
            self.state.lock().skill.get_or_insert(format!("/skill:{} ", skill.name));
        }
        match event {
            _ if self.is_json && !self.is_quiet => print_json_line(&event)?,
            Event::Warning { message } => {
                self.end_line();
                tracing::warn!("{message}");
            }
            _ if self.is_quiet => {}
            // Into a pipe only whole messages go, so that a retry leaves no fragment.
            Event::Text { delta } if io::stdout().is_terminal() && !delta.is_empty() => {
                StatusLine::clear();
                self.state.lock().is_mid_line = !delta.ends_with('\n');
                io::stdout()
                    .write_all(inert(delta).as_bytes())
                    .and_then(|()| io::stdout().flush())?;
            }
            Event::Text { .. } | Event::Steered { .. } => {}
            Event::Reasoning { .. } if self.state.lock().is_mid_line => {}
            Event::Reasoning { .. } => StatusLine::show("thinking…"),
            Event::Message { .. } if io::stdout().is_terminal() => self.end_line(),
            Event::Message { text, .. } => print(text)?,
            Event::Retry { reason, wait_ms } => {
                self.end_line();
                tracing::warn!("{reason}; trying again in {wait_ms} ms");
            }
            Event::ToolCall { name, input, depth, .. } => say(&format!(
                "{}→ {}",
                "  ".repeat(depth as usize),
                inert_line(&summary(&format!("{name} {input}")))
            )),
            Event::ToolUpdate { snapshot, .. } => StatusLine::show(&snapshot.content),
            Event::ToolResult { name, outcome, .. }
                if outcome.status == Status::Ok && WRITERS.contains(&name) =>
            {
                say_diff(&outcome.content)
            }
            Event::ToolResult { name, depth, outcome, .. } => {
                let line = match (&outcome.reason, &outcome.decided_by) {
                    (Some(reason), Some(decider)) => format!("blocked by {decider}: {reason}"),
                    (Some(reason), None) => format!("error: {}", summary(reason)),
                    _ => summary(&outcome.content),
                };
                say(&format!(
                    "{}← {}",
                    "  ".repeat(depth as usize),
                    inert_line(&format!("{name}: {line}"))
                ));
            }
            Event::Skill(skill) => say_card(skill),
            Event::Plan { steps } => {
                for step in steps {
                    let mark = [("done", 'x'), ("in_progress", '>')]
                        .into_iter()
                        .find(|(status, _)| step.status == *status)
                        .map_or(' ', |(_, mark)| mark);
                    say(&format!("  [{mark}] {}", inert_line(&step.text)));
                }
            }
            Event::Compacted => {
                say("The history was near the context limit, and has been summarised.")
            }
        }
        Ok(())
    }

    fn end_line(&self) {
        if std::mem::take(&mut self.state.lock().is_mid_line) {
            let _ = writeln!(io::stdout());
        }
    }

    pub fn cancelled(&self) {
        self.end_line();
        if self.is_json {
            let _ = print_json_line(
                &json!({ "type": "finished", "conversationId": self.conversation, "reason": "canceled" }),
            );
        }
    }

    /// The caller reports an error in words.
    pub fn conclude(&self, finish: Result<&Finish, &AgentError>) -> Result<Exit> {
        self.end_line();
        if self.is_json {
            let mut line = finish.map_or_else(
                |error| json!({ "reason": "error", "error": error.to_string() }),
                |finish| json!(finish),
            );
            (line["type"], line["conversationId"]) = (json!("finished"), json!(self.conversation));
            print_json_line(&line)?;
        }
        let Ok(Finish { text, ending, usage, lacked_approval }) = finish else {
            return Ok(Exit::Failure);
        };
        if !self.is_json && (self.is_quiet || *ending == Ending::Responded) {
            print(text)?;
        } else if !self.is_json {
            say(&format!(
                "Conversation {}: {} tokens in ({} cached), {} out",
                self.conversation, usage.input, usage.cached, usage.output
            ));
        }
        Ok(if *lacked_approval {
            say(
                "refused: a call needed approval, and there was nobody to ask. Run on a terminal, or see `kodelet audit` and allow it with a rule or -y.",
            );
            Exit::Refused
        } else if *ending == Ending::TurnLimit {
            say(&format!(
                "error: the run reached its limit of steps. To go on: kodelet run --resume {} {}continue",
                self.conversation,
                self.state.lock().skill.take().unwrap_or_default()
            ));
            Exit::Failure
        } else if *ending == Ending::Incomplete {
            say("error: the model's last reply was cut short or empty");
            Exit::Failure
        } else {
            Exit::Success
        })
    }
}
