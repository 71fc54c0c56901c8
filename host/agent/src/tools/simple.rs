//! `todo`, `remember`, `ask_user` and `delegate`.

use std::sync::Arc;

use kodelet_host::{
    Dialog,
    tool::{Permit, Tool},
    wire::{DialogStatus, InputRequest, SelectRequest},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    ASK_USER, DELEGATE, PLAN, REMEMBER, Toolbox, run_of,
    text_tool::{define, text_tool},
};
use crate::Event;

/// For one workspace. All of them are in every system prompt.
const MAX_NOTE_BYTES: usize = 32 << 10;
const OWN_ANSWER: &str = "Something else";

#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    /// `pending`, `in_progress` or `done`.
    pub status: String,
}

#[derive(Deserialize)]
struct Steps {
    items: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Memory {
    note: String,
    forget: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Enquiry {
    question: String,
    options: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    task: String,
    context: String,
    role: String,
}

pub(super) fn tools(toolbox: &Arc<Toolbox>) -> Vec<Arc<dyn Tool>> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let step = json!({
        "type": "object",
        "properties": { "text": { "type": "string", "minLength": 1 }, "status": { "type": "string", "enum": ["pending", "in_progress", "done"] } },
        "required": ["text", "status"],
    });
    let (for_notes, for_questions) = (toolbox.clone(), toolbox.clone());
    vec![
        text_tool(
            define(
                PLAN,
                "orchestration",
                "Show your plan to the user. Send the whole list, and again as steps finish.",
                json!({ "items": { "type": "array", "items": step } }),
                &["items"],
            ),
            plan,
        ),
        text_tool(
            define(
                REMEMBER,
                "memory",
                "Keep a lasting fact about this project for later conversations, or forget a wrong one. With no input, list them.",
                json!({ "note": text("The fact, in a sentence."), "forget": text("Words that only the note to forget has.") }),
                &[],
            ),
            move |input, _| std::future::ready(remember(&for_notes, input)),
        ),
        text_tool(
            define(
                ASK_USER,
                "orchestration",
                "Ask the user for a decision that you cannot make yourself.",
                json!({ "question": text("One clear question."), "options": { "type": "array", "items": { "type": "string" } } }),
                &["question"],
            ),
            move |input, _| ask(for_questions.clone(), input),
        ),
        text_tool(
            define(
                DELEGATE,
                "orchestration",
                "Give an investigation to a subagent that can only read and sees none of this conversation. It returns a report.",
                json!({ "task": text("What to find out."), "context": text("What it needs to know."), "role": text("A skill for it to follow.") }),
                &["task"],
            ),
            delegate,
        ),
    ]
}

async fn plan(Steps { items }: Steps, permit: Permit) -> Result<String, String> {
    if let Some(run) = run_of(&permit).filter(|_| !items.is_empty()) {
        run.note_plan();
        run.emit(Event::Plan { steps: &items });
    }
    Ok(format!(
        "{} of {} steps are done.",
        items.iter().filter(|step| step.status == "done").count(),
        items.len()
    ))
}

fn remember(toolbox: &Toolbox, Memory { note, forget }: Memory) -> Result<String, String> {
    let mut notes = toolbox.notes().map_err(|error| error.to_string())?;
    let (note, forget) =
        (note.split_whitespace().collect::<Vec<_>>().join(" "), forget.trim().to_lowercase());
    if note.is_empty() && forget.is_empty() {
        return Ok(if notes.is_empty() {
            "Nothing is remembered.".to_owned()
        } else {
            notes.join("\n")
        });
    }
    let mut forgotten: Vec<String> = notes
        .extract_if(.., |known| !forget.is_empty() && known.to_lowercase().contains(&forget))
        .collect();
    if let Some(exact) = forgotten.iter().find(|known| known.to_lowercase() == forget) {
        forgotten = vec![exact.clone()];
    }
    if !forget.is_empty() && forgotten.len() != 1 {
        return Err(format!(
            "{} notes have those words, and it must be one; nothing was changed",
            forgotten.len()
        ));
    }
    if notes.iter().chain([&note]).map(String::len).sum::<usize>() > MAX_NOTE_BYTES {
        return Err("the notes would be over the limit of 32 KiB; forget some first".to_owned());
    }
    let mut changes = forgotten
        .iter()
        .map(|note| (note, false))
        .chain((!note.is_empty()).then_some((&note, true)));
    changes.try_fold(String::new(), |report, (note, is_kept)| {
        toolbox
            .store
            .set_note(&toolbox.workspace.to_string_lossy(), note, is_kept)
            .map_err(|error| error.to_string())?;
        Ok(format!("{report}{}: {note}\n", if is_kept { "Remembered" } else { "Forgot" }))
    })
}

async fn ask(
    toolbox: Arc<Toolbox>,
    Enquiry { question: title, mut options }: Enquiry,
) -> Result<String, String> {
    let interface = toolbox
        .interface
        .as_ref()
        .ok_or("there is nobody to ask; take the safest choice and say so, or stop")?;
    let show = async |dialog| {
        let response = interface.dialog("agent", dialog).await;
        response
            .value
            .filter(|_| response.status == DialogStatus::Submitted)
            .ok_or_else(|| "the user did not answer".to_owned())
    };
    if !options.is_empty() {
        options.push(OWN_ANSWER.to_owned());
        let choice = show(Dialog::Select(SelectRequest {
            title: title.clone(),
            options,
            ..SelectRequest::default()
        }))
        .await?;
        if choice != OWN_ANSWER {
            return Ok(choice);
        }
    }
    show(Dialog::Input(InputRequest { title, required: true, ..InputRequest::default() })).await
}

async fn delegate(Task { task, context, role }: Task, permit: Permit) -> Result<String, String> {
    let run = run_of(&permit).ok_or("only an agent can delegate; use `kodelet run`")?;
    run.delegate(
        format!("{task}\n\n{context}").trim().to_owned(),
        Some(role.as_str()).filter(|role| !role.is_empty()),
    )
    .await
}
