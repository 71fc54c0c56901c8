//! Approvals and dialogs, as forms that the client shows.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::BoxFuture;
use kodelet_host::{
    Approval, ApprovalRequest, Approver, Dialog, UserInterface, policy::Decision, tool::Preview,
    wire::DialogResponse,
};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};

const MAX_WAITING_QUESTIONS: usize = 256;

/// A server may ask only while it answers a request, so one that is under way carries each question.
pub struct Elicitor {
    sender: mpsc::Sender<Question>,
    receiver: Mutex<mpsc::Receiver<Question>>,
    carriers: AtomicUsize,
}

pub(super) struct Question {
    pub form: ElicitRequestParams,
    /// Dropped if the client cannot be asked.
    pub answer: oneshot::Sender<ElicitResult>,
}

pub(super) struct Carrier<'a>(&'a Elicitor);

impl Default for Elicitor {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel(MAX_WAITING_QUESTIONS);
        Self { sender, receiver: receiver.into(), carriers: AtomicUsize::new(0) }
    }
}

impl Carrier<'_> {
    pub async fn next(&self) -> Option<Question> {
        let mut receiver = self.0.receiver.lock().await;
        loop {
            match receiver.recv().await {
                Some(question) if question.answer.is_closed() => {}
                question => return question,
            }
        }
    }
}

impl Drop for Carrier<'_> {
    fn drop(&mut self) {
        self.0.carriers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Elicitor {
    pub(super) fn carrier(&self) -> Carrier<'_> {
        self.carriers.fetch_add(1, Ordering::Relaxed);
        Carrier(self)
    }

    /// The outer `None`: nobody could be asked. The inner: the person declined.
    async fn ask(&self, message: String, field: Option<Value>) -> Option<Option<Value>> {
        (self.carriers.load(Ordering::Relaxed) > 0).then_some(())?;
        let schema = match field {
            Some(field) => {
                json!({ "type": "object", "properties": { "value": field }, "required": ["value"] })
            }
            None => json!({ "type": "object", "properties": {} }),
        };
        let form = serde_json::from_value(json!({ "message": message, "requestedSchema": schema }))
            .ok()?;
        let (answer, answered) = oneshot::channel();
        self.sender.try_send(Question { form, answer }).ok()?;
        let ElicitResult { action, content, .. } = answered.await.ok()?;
        Some(
            (action == ElicitationAction::Accept)
                .then(|| content.map(|content| content["value"].clone()).unwrap_or_default()),
        )
    }
}

impl Approver for Elicitor {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval> {
        let shown = match request.preview {
            Some(Preview::Command(text) | Preview::Diff(text)) => text,
            None => request.input.as_str(),
        };
        let message =
            format!("Run {}? {}\n\n{shown}", request.tool, Decision::reasons(request.questions));
        Box::pin(async move {
            match self.ask(message, None).await {
                Some(Some(_)) => Approval::Once,
                Some(None) => Approval::Declined,
                None => Approval::Unavailable,
            }
        })
    }
}

impl UserInterface for Elicitor {
    fn dialog<'a>(&'a self, extension: &'a str, dialog: Dialog) -> BoxFuture<'a, DialogResponse> {
        Box::pin(async move {
            let (title, message, field) = match &dialog {
                Dialog::Notify(notice) => {
                    tracing::info!(extension, "{}", notice.message);
                    return DialogResponse::submitted(None);
                }
                // The protocol forbids forms that ask for secrets.
                Dialog::Input(input) if input.secret => {
                    return DialogResponse::unavailable(
                        "an MCP client cannot be asked for a secret",
                    );
                }
                Dialog::Input(input) => {
                    let mut field = json!({ "type": "string", "title": input.title });
                    input
                        .default_value
                        .iter()
                        .for_each(|default| field["default"] = json!(default));
                    (&input.title, &input.message, Some(field))
                }
                Dialog::Confirm(confirm) => (&confirm.title, &confirm.message, None),
                Dialog::Select(select) => (
                    &select.title,
                    &select.message,
                    Some(
                        json!({ "type": "string", "title": select.title, "enum": select.options }),
                    ),
                ),
            };
            // Marked, so that no dialog can pass for an approval.
            let text = format!("[{extension}] {title}\n{}", message.as_deref().unwrap_or_default());
            match (self.ask(text.trim_end().to_owned(), field).await, dialog) {
                (None, _) => DialogResponse::unavailable("the MCP client cannot ask its user"),
                (Some(Some(_)), Dialog::Confirm(_)) => DialogResponse::confirmed(),
                (Some(Some(Value::String(choice))), Dialog::Select(select))
                    if select.options.contains(&choice) =>
                {
                    DialogResponse::submitted(Some(choice))
                }
                (Some(Some(Value::String(typed))), Dialog::Input(_)) => {
                    DialogResponse::submitted(Some(typed))
                }
                _ => DialogResponse::dismissed(),
            }
        })
    }
}
