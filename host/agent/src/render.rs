//! Renders a recipe, with its commands as calls of `bash`.

use std::{collections::BTreeMap, sync::Arc};

use kodelet_content::recipes::{Recipe, RenderError, Substitutions};
use kodelet_host::{Call, Caller, Host, Outcome, Status, wire::CallContext};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

/// The caller has made sure that the recipe is trusted. Dropping the future cancels its command.
pub async fn render(
    host: &Host,
    recipe: &Recipe,
    arguments: BTreeMap<String, String>,
) -> Result<String, RenderError> {
    let context = Arc::new(CallContext {
        recipe_name: Some(recipe.id.clone()),
        ..CallContext::clone(host.context())
    });
    let (sender, mut requests) = mpsc::channel(1);
    let recipe = recipe.clone();
    let rendering = tokio::task::spawn_blocking(move || recipe.render(&arguments, Relay(sender)));
    while let Some((command, reply)) = requests.recv().await {
        let call = Call::new(Caller::Recipe, "bash", json!({ "command": command }));
        let _ = reply.send(host.call(Call { context: Some(context.clone()), ..call }).await);
    }
    rendering.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// The template engine blocks, so it hands each command to the task that waits for it.
struct Relay(mpsc::Sender<(String, oneshot::Sender<Outcome>)>);

impl Substitutions for Relay {
    fn run(&self, words: Vec<String>) -> Result<String, RenderError> {
        let command = shell_text(&words);
        let (reply, outcome) = oneshot::channel();
        let _ = self.0.blocking_send((command.clone(), reply));
        let Ok(Outcome { status, content, reason, truncated, .. }) = outcome.blocking_recv() else {
            return Err(RenderError::CommandFailed {
                command,
                reason: "it was cancelled".to_owned(),
            });
        };
        let reason = reason.unwrap_or_default();
        match status {
            Status::Ok => {
                if truncated {
                    tracing::warn!("the output of `{command}` was cut at `max_tool_output_bytes`");
                }
                Ok(content)
            }
            Status::Error => Err(RenderError::CommandFailed {
                command,
                reason: format!("{reason}\n{content}").trim_end().to_owned(),
            }),
            Status::Blocked => Err(RenderError::CommandRefused { command, reason }),
        }
    }
}

/// For rendering without a host. It refuses every command, for this reason.
pub struct NoCommands(pub &'static str);

impl Substitutions for NoCommands {
    fn run(&self, words: Vec<String>) -> Result<String, RenderError> {
        Err(RenderError::CommandRefused { command: shell_text(&words), reason: self.0.to_owned() })
    }
}

/// Each word stays one word. The pipeline refuses a NUL, which no quoting can carry.
fn shell_text(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
}
