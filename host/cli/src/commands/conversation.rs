use anyhow::Result;
use kodelet_agent::conversation::{Listed, Message, Store, Usage};
use serde_json::json;

use crate::{
    args::{ConversationCommand, Global},
    exit::Exit,
    places::Places,
    terminal::{print, print_json, table},
};

pub fn run(global: &Global, command: ConversationCommand) -> Result<Exit> {
    let places = Places::find(global.cwd.as_deref())?;
    let store = Store::new(places.state().path());
    let (data, text) = match command {
        ConversationCommand::List { all } => {
            let listed = store.list((!all).then_some(&places.workspace.to_string_lossy()))?;
            let row = |Listed { header, updated, messages }: &Listed| {
                let forked = header
                    .fork
                    .as_ref()
                    .map(|fork| format!("(forked by {}) ", fork.tool))
                    .unwrap_or_default();
                [
                    header.id.clone(),
                    updated.chars().take(16).collect(),
                    messages.to_string(),
                    forked + &header.title,
                ]
            };
            let text = if listed.is_empty() {
                "No conversations found".to_owned()
            } else {
                table(["ID", "Updated (UTC)", "Messages", "Title"], listed.iter().map(row))
            };
            (json!({ "conversations": listed }), text)
        }
        ConversationCommand::Show { id } => {
            let (mut data, messages, mut usage) =
                (json!(store.header(&id)?), store.messages(&id)?, Usage::default());
            for message in &messages {
                if let Message::Assistant(reply) = message {
                    usage += reply.usage;
                }
            }
            (data["messages"], data["usage"]) = (json!(messages), json!(usage));
            (data, messages.iter().map(Message::transcribed).collect::<Vec<_>>().join("\n"))
        }
        ConversationCommand::Delete { ids } => {
            ids.iter().try_for_each(|id| store.header(id).map(drop))?;
            ids.iter().try_for_each(|id| store.delete(id))?;
            (json!({ "deleted": ids }), format!("Deleted {}", ids.join(", ")))
        }
    };
    if global.json { print_json(&data) } else { print(&text) }?;
    Ok(Exit::Success)
}
