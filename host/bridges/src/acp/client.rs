//! The client, as one session sees it.

use std::{path::PathBuf, sync::OnceLock};

use agent_client_protocol::{Error, UntypedMessage};
use futures_util::future::BoxFuture;
use kodelet_host::{Approval, ApprovalRequest, Approver, policy::Decision, tool::Preview};
use serde_json::{Value, json};

use super::{Connection, diff, updates};

pub struct Client {
    pub connection: Connection,
    pub session_id: String,
    /// What the paths in a diff are relative to.
    pub workspace: OnceLock<PathBuf>,
}

impl Client {
    /// A client that has gone is noticed where its input ends.
    pub fn update(&self, update: Value) {
        let params = json!({ "sessionId": self.session_id, "update": update });
        let _ = self
            .connection
            .send_notification(UntypedMessage { method: "session/update".to_owned(), params });
    }

    pub async fn request(&self, method: &str, mut params: Value) -> Result<Value, Error> {
        params["sessionId"] = json!(self.session_id);
        self.connection
            .send_request(UntypedMessage { method: method.to_owned(), params })
            .block_task()
            .await
    }

    pub fn diffs(&self, unified: &str) -> Vec<Value> {
        diff::blocks(unified, self.workspace.get().map_or("/".as_ref(), PathBuf::as_path))
    }
}

impl Approver for Client {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval> {
        let input: Value = request.input.decode().unwrap_or_default();
        let mut content = match request.preview {
            Some(Preview::Diff(unified)) => self.diffs(unified),
            Some(Preview::Command(command)) => vec![updates::verbatim(command)],
            None => vec![updates::verbatim(request.input.as_str())],
        };
        content.push(updates::content(&Decision::reasons(request.questions)));
        let mut call = updates::call(request.call_id, request.tool, &input, self.workspace.get());
        call["content"] = content.into();
        let may_remember = request.questions.iter().any(Decision::can_be_answered_once);
        let always = format!("Always allow {}", request.tool);
        let choices = [
            Some(("allow_once", "Allow")),
            may_remember.then_some(("allow_always", &always)),
            Some(("reject_once", "Reject")),
        ];
        let options: Vec<Value> = choices
            .into_iter()
            .flatten()
            .map(|(kind, name)| json!({ "optionId": kind, "kind": kind, "name": name }))
            .collect();
        Box::pin(async move {
            // A client that cannot answer has said no.
            let Ok(answer) = self
                .request(
                    "session/request_permission",
                    json!({ "toolCall": call, "options": options }),
                )
                .await
            else {
                return Approval::Unavailable;
            };
            match answer["outcome"]["optionId"]
                .as_str()
                .filter(|_| answer["outcome"]["outcome"] == "selected")
            {
                Some("allow_once") => Approval::Once,
                Some("allow_always") => Approval::Always,
                _ => Approval::Declined,
            }
        })
    }
}
