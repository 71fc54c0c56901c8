//! The agent's events and a conversation's history, as lines of the transcript.

use kodelet_agent::{Event, conversation::Message, tools::WRITERS};
use kodelet_host::{Outcome, RawJson, Snapshot, Status};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    state::{RunningCall, State},
    text::inert_line,
    transcript::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, Row, STRONG, diff_rows, folded, rows},
};

const OUTPUT: &str = "  │ ";
const SHOWN_OUTPUT_LINES: usize = 5;
const SHOWN_DIFF_LINES: usize = 60;
const SHOWN_PROMPT_LINES: usize = 30;
const SHOWN_PROGRESS_LINES: usize = 5;
const MAX_TITLE_CHARACTERS: usize = 160;

#[derive(Deserialize)]
struct Presentation {
    summary: String,
    body: Option<String>,
}

#[derive(Deserialize)]
struct TaskRun {
    title: String,
    #[serde(default)]
    detail: String,
    activities: Option<Vec<Activity>>,
}

#[derive(Deserialize)]
struct Activity {
    label: String,
    status: String,
    preview: Option<String>,
}

impl State {
    pub fn report(&mut self, event: Event) {
        self.is_thinking = matches!(event, Event::Reasoning { .. });
        match event {
            Event::Text { delta } => self.transcript.stream(delta),
            Event::Reasoning { .. } => {}
            Event::Message { usage, .. } => {
                self.transcript.keep_draft();
                self.tokens = usage.input + usage.output;
            }
            Event::Retry { reason, wait_ms } => {
                self.transcript.drop_draft();
                self.warn(&format!("{reason}; trying again in {wait_ms} ms"));
            }
            Event::ToolCall { id, name, input, depth } => {
                self.calls.push(RunningCall {
                    id: id.to_owned(),
                    title: format!("{}{}", "↳ ".repeat(depth as usize), title(name, input)),
                    progress: Vec::new(),
                });
            }
            Event::ToolUpdate { id, snapshot } => self
                .calls
                .iter_mut()
                .filter(|call| call.id == id)
                .for_each(|call| call.progress = progress(snapshot)),
            Event::ToolResult { id, name, outcome, .. } => {
                let title = self
                    .calls
                    .extract_if(.., |call| call.id == id)
                    .next()
                    .map_or_else(|| name.to_owned(), |call| call.title);
                if name != "todo" || outcome.status != Status::Ok {
                    self.transcript.paragraph(result(&title, name, outcome));
                }
            }
            Event::Steered { text } => {
                self.steering.drain(..self.steering.len().min(1));
                self.said(text);
            }
            Event::Skill(skill) => {
                let tools = skill
                    .profile
                    .tools
                    .include
                    .as_ref()
                    .or(skill.profile.tools.categories.as_ref())
                    .map(|tools| format!("\nTools: {}", tools.join(", ")));
                self.transcript.paragraph(rows(
                    "╭ ",
                    ACCENT,
                    &inert_line(&format!("Skill {} ({})", skill.name, skill.tier)),
                    STRONG,
                ));
                self.transcript.push(rows(
                    "│ ",
                    ACCENT,
                    &(inert_line(&skill.description) + &tools.unwrap_or_default()),
                    FAINT,
                ));
                self.transcript.push(rows("╰ ", ACCENT, "", PLAIN));
            }
            Event::Plan { steps } => {
                let row = |step: &kodelet_agent::tools::Step| match step.status.as_str() {
                    "done" => rows("[x] ", GOOD, &inert_line(&step.text), FAINT),
                    "in_progress" => rows("[>] ", ACCENT, &inert_line(&step.text), STRONG),
                    _ => rows("[ ] ", FAINT, &inert_line(&step.text), PLAIN),
                };
                // So that the current step stays in view on a small screen.
                let done = steps.iter().take_while(|step| step.status == "done").count();
                self.plan = steps.iter().skip(done.saturating_sub(2)).flat_map(row).collect();
            }
            Event::Compacted => {
                self.inform("The history was near the context limit, and has been summarised.")
            }
            Event::Warning { message } => self.warn(message),
        }
    }

    pub fn replay(&mut self, history: &[Message]) {
        let mut titles = std::collections::HashMap::new();
        for message in history {
            match message {
                Message::User { text, display, .. } => self.said(display.as_ref().unwrap_or(text)),
                Message::Assistant(reply) => {
                    Some(&reply.text)
                        .filter(|text| !text.is_empty())
                        .into_iter()
                        .for_each(|text| self.transcript.stream(text));
                    self.transcript.keep_draft();
                    titles.extend(
                        reply.calls.iter().map(|call| (&call.id, title(&call.name, &call.input))),
                    );
                    self.tokens = reply.usage.input + reply.usage.output;
                }
                Message::Tool { call_id, name, text, has_failed } => {
                    let (mark, style) = if *has_failed { ("✗ ", BAD) } else { ("✓ ", GOOD) };
                    self.transcript.paragraph(rows(
                        mark,
                        style,
                        &titles.remove(call_id).unwrap_or_else(|| inert_line(name)),
                        STRONG,
                    ));
                    self.transcript.push(output(name, text));
                }
                Message::Summary { .. } => self.inform("The history up to here was summarised."),
            }
        }
    }

    pub fn said(&mut self, text: &str) {
        self.transcript.paragraph(folded(rows("› ", ACCENT, text, STRONG), SHOWN_PROMPT_LINES));
    }

    pub fn inform(&mut self, text: &str) {
        self.transcript.paragraph(rows("· ", FAINT, text.trim_end(), PLAIN));
    }

    pub fn warn(&mut self, text: &str) {
        self.transcript.paragraph(rows("! ", CAUTION, text.trim_end(), CAUTION));
    }

    /// For a run that has ended, in whatever way.
    pub fn settle(&mut self) {
        self.transcript.keep_draft();
        for call in std::mem::take(&mut self.calls) {
            self.transcript.paragraph(rows("✗ ", BAD, &call.title, FAINT));
        }
        self.is_thinking = false;
    }
}

fn title(name: &str, input: &Value) -> String {
    let rest = input.as_object().filter(|fields| !fields.is_empty()).map(|_| input.to_string());
    let subject =
        kodelet_agent::tools::subject_of(input).map(str::to_owned).or(rest).unwrap_or_default();
    let start: String =
        format!("{name} {subject}").chars().take(MAX_TITLE_CHARACTERS + 1).collect();
    let is_cut = start.chars().count() > MAX_TITLE_CHARACTERS;
    inert_line(&start.trim_end().replace('\n', " ⏎ ")) + if is_cut { "…" } else { "" }
}

fn result(title: &str, name: &str, outcome: &Outcome) -> Vec<Row> {
    let mut all = if outcome.status == Status::Ok {
        rows("✓ ", GOOD, title, STRONG)
    } else {
        rows("✗ ", BAD, title, STRONG)
    };
    if let Some(reason) = &outcome.reason {
        let decider = outcome
            .decided_by
            .as_ref()
            .map(|decider| format!("Blocked by {decider}: "))
            .unwrap_or_default();
        all.extend(folded(
            rows(OUTPUT, FAINT, &format!("{decider}{reason}"), BAD),
            SHOWN_OUTPUT_LINES,
        ));
    }
    let task = task_rows(&outcome.data);
    match outcome.data.as_ref().and_then(|data| data.member::<Presentation>("presentation")) {
        Some(Presentation { summary, body }) => {
            all.extend(
                rows(OUTPUT, FAINT, &inert_line(&summary), PLAIN)
                    .into_iter()
                    .chain(task.into_iter().flatten()),
            );
            all.extend(output("", &body.unwrap_or_default()));
        }
        None => all.extend(task.into_iter().flatten().chain(output(name, &outcome.content))),
    }
    all.extend(outcome.attachments.iter().flat_map(|image| {
        rows(
            OUTPUT,
            FAINT,
            &format!(
                "[image {}]",
                image.path.as_ref().or(image.filename.as_ref()).map_or("", String::as_str)
            ),
            FAINT,
        )
    }));
    all
}

fn output(tool: &str, text: &str) -> Vec<Row> {
    match text.trim_end() {
        "" => Vec::new(),
        diff if WRITERS.contains(&tool) => folded(diff_rows(OUTPUT, diff), SHOWN_DIFF_LINES),
        text => folded(rows(OUTPUT, FAINT, text, FAINT), SHOWN_OUTPUT_LINES),
    }
}

fn progress(snapshot: &Snapshot) -> Vec<Row> {
    let presented = || {
        Some(rows(
            OUTPUT,
            FAINT,
            &inert_line(&snapshot.data.as_ref()?.member::<Presentation>("presentation")?.summary),
            PLAIN,
        ))
    };
    task_rows(&snapshot.data).or_else(presented).unwrap_or_else(|| {
        let text = if snapshot.withheld { "(progress withheld)" } else { &snapshot.content };
        let latest: Vec<&str> = text.lines().rev().take(SHOWN_PROGRESS_LINES).collect();
        latest.into_iter().rev().flat_map(|line| rows(OUTPUT, FAINT, line, FAINT)).collect()
    })
}

fn task_rows(data: &Option<RawJson>) -> Option<Vec<Row>> {
    let TaskRun { title, detail, activities } = data.as_ref()?.member("taskRun")?;
    let activity = |Activity { label, status, preview }| {
        let (mark, style) = match status.as_str() {
            "succeeded" => ("    ✓ ", GOOD),
            "failed" => ("    ✗ ", BAD),
            _ => ("    … ", ACCENT),
        };
        rows(
            mark,
            style,
            &inert_line(
                &[Some(label), preview].into_iter().flatten().collect::<Vec<_>>().join(": "),
            ),
            FAINT,
        )
    };
    let heading = if detail.is_empty() { title } else { format!("{title} - {detail}") };
    Some(
        rows(OUTPUT, FAINT, &inert_line(&heading), PLAIN)
            .into_iter()
            .chain(activities.into_iter().flatten().flat_map(activity))
            .collect(),
    )
}
