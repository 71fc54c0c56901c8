//! One session: its opening, its prompts and its end.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use agent_client_protocol::Error;
use kodelet_agent::{Beginning, Ending, Opening, Session, Sessions};
use kodelet_host::{ExtensionSettings, ExtensionSpec, policy::Mode};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Connection,
    client::Client,
    decode, failed, invalid,
    prompt::Prompt,
    relay::Relay,
    updates::{Reporter, chunk},
};
use crate::mcp::{Endpoint, Source};

pub struct OpenSession {
    session: Session,
    client: Arc<Client>,
    reporter: Arc<Reporter>,
    /// Cancels the prompt that is under way.
    running: Mutex<Option<CancellationToken>>,
    prompts: TaskTracker,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    cwd: PathBuf,
    session_id: Option<String>,
    mcp_servers: Option<Vec<McpServer>>,
    #[serde(rename = "_meta", default)]
    meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct McpServer {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    command: PathBuf,
    args: Vec<String>,
    env: Vec<Pair>,
    url: String,
    headers: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: String,
}

impl McpServer {
    fn into_spec(self, cwd: &std::path::Path) -> Result<ExtensionSpec, Error> {
        let map = |pairs: Vec<Pair>| {
            pairs.into_iter().map(|pair| (pair.name, pair.value)).collect::<BTreeMap<_, _>>()
        };
        let endpoint = match self.kind.as_str() {
            "http" => Endpoint::Http { url: self.url, headers: map(self.headers) },
            "" | "stdio" => Endpoint::Stdio {
                program: self.command,
                arguments: self.args,
                variables: map(self.env),
                directory: cwd.to_owned(),
            },
            other => {
                return Err(invalid(format!(
                    "MCP server `{}` uses `{other}`; only stdio and http work",
                    self.name
                )));
            }
        };
        let name = self
            .name
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        Ok(Source { name, endpoint, is_read_only: None, call_timeout: None }
            .into_spec(ExtensionSettings::default()))
    }
}

impl OpenSession {
    pub async fn open(
        opener: &dyn Sessions,
        is_load: bool,
        params: Value,
        connection: Connection,
        relay: &Arc<Relay>,
    ) -> Result<Arc<Self>, Error> {
        let Params { cwd, session_id, mcp_servers, meta } = decode(params)?;
        let beginning = match session_id {
            _ if !is_load => Beginning::new(
                meta["conversationHierarchy"]["parentConversationId"].as_str().map(str::to_owned),
            ),
            id => Beginning::Resume(id.ok_or_else(|| invalid("`sessionId` is missing"))?),
        };
        let client = Arc::new(Client {
            connection,
            session_id: beginning.id().to_owned(),
            workspace: OnceLock::new(),
        });
        let reporter = Arc::new(Reporter::new(client.clone()));
        let inline: Option<Vec<String>> =
            decode(meta["sessionExtensions"]["extensionIds"].clone())?;
        let extensions: Vec<ExtensionSpec> =
            inline.into_iter().flatten().map(|id| relay.spec(&client, id)).collect();
        let (inline_ids, listener): (Vec<String>, _) =
            (extensions.iter().map(|spec| spec.id.clone()).collect(), reporter.clone());
        let opening = Opening {
            mcp_servers: mcp_servers
                .into_iter()
                .flatten()
                .map(|server| server.into_spec(&cwd))
                .collect::<Result<_, _>>()?,
            cwd: Some(cwd),
            approver: Some(client.clone()),
            extensions,
            ..Opening::new(beginning, Box::new(move |event| listener.report(event)))
        };
        let session = opener.open(opening).await.map_err(failed)?;
        let host = &session.agent.host;
        client.workspace.get_or_init(|| host.options().workspace.clone());
        host.start().await;

        // The application counts on what it passed in, so no part of that is left out quietly.
        let failures = host
            .status()
            .into_iter()
            .filter_map(|status| Some(format!("extension `{}` {}", status.id, status.failure?)));
        let is_of_inline = |problem: &String| {
            inline_ids.iter().any(|id| problem.starts_with(&format!("extension `{id}`")))
        };
        if let Some(problem) = failures.chain(host.warnings()).find(is_of_inline) {
            host.shutdown().await;
            return Err(failed(problem));
        }
        session.conversation.history().iter().for_each(|message| reporter.replay(message));
        reporter.fail_open_calls();
        Ok(Arc::new(Self {
            session,
            client,
            reporter,
            running: Mutex::default(),
            prompts: TaskTracker::new(),
        }))
    }

    pub fn id(&self) -> &str {
        &self.client.session_id
    }

    pub fn description(&self, is_load: bool) -> Value {
        let mut modes =
            vec![json!({ "id": Mode::Plan, "name": "Plan", "description": "Only reads" })];
        if self.session.ceiling.0 == Mode::Execute {
            modes.insert(0, json!({ "id": Mode::Execute, "name": "Execute", "description": "Changes files and runs commands, with approval" }));
        }
        let mut description = json!({ "modes": { "currentModeId": self.session.agent.host.policy().stance().0, "availableModes": modes } });
        if !is_load {
            description["sessionId"] = json!(self.id());
        }
        description
    }

    pub fn announce_commands(&self) {
        let agent = &self.session.agent;
        let commands = agent.library().catalogue(&agent.host).into_iter().map(|offered| {
            let hint = Some(offered.hint()).filter(|hint| !hint.is_empty()).unwrap_or_else(|| "further instructions".to_owned());
            json!({ "name": offered.name, "description": offered.description, "input": { "hint": hint } })
        });
        self.client.update(json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands.collect::<Value>() }));
    }

    pub fn set_mode(&self, mode: &Value) -> Result<Value, Error> {
        self.session
            .set_stance(decode(mode.clone())?, self.session.agent.host.policy().stance().1)
            .map_err(failed)?;
        self.client
            .update(json!({ "sessionUpdate": "current_mode_update", "currentModeId": mode }));
        Ok(json!({}))
    }

    /// Counts as running from now, so that a cancellation or steering right behind it finds it.
    pub fn begin_prompt(
        self: Arc<Self>,
        params: Value,
    ) -> Result<impl Future<Output = Result<Value, Error>>, Error> {
        let request = decode::<Prompt>(params)?
            .into_request(&self.session.agent.host.options().workspace)
            .map_err(invalid)?;
        let cancellation = match &mut *self.running.lock() {
            Some(_) => return Err(failed("this session is still answering another prompt")),
            slot => slot.insert(CancellationToken::new()).clone(),
        };
        let tracked = self.prompts.token();
        Ok(async move {
            let finish = self.session.prompt(request, &cancellation).await;
            self.reporter.fail_open_calls();
            // The client was told that these were delivered.
            let kept = self.session.agent.take_steering(&self.session.conversation).await;
            self.running.lock().take();
            kept.map_err(failed)?;
            let reason = match finish.transpose().map_err(failed)? {
                None => "cancelled",
                Some(finish) => match finish.ending {
                    Ending::Completed => "end_turn",
                    Ending::TurnLimit => "max_turn_requests",
                    Ending::Incomplete => "max_tokens",
                    Ending::Responded => {
                        self.client.update(chunk("agent_message", &finish.text));
                        "end_turn"
                    }
                },
            };
            drop((self, tracked));
            Ok(json!({ "stopReason": reason }))
        })
    }

    pub fn steer(&self, params: Value) -> Result<Value, Error> {
        let request = decode::<Prompt>(params)?
            .into_request(&self.session.agent.host.options().workspace)
            .map_err(invalid)?;
        Ok(if self.running.lock().is_none() {
            json!({ "outcome": "promptRequired", "reason": "noRunningTurn" })
        } else if self
            .session
            .agent
            .steer(format!("{}\n{}", request.text, request.attached_text).trim().to_owned())
        {
            json!({ "outcome": "injected" })
        } else {
            json!({ "outcome": "failed", "reason": "too many messages are waiting" })
        })
    }

    pub fn cancel(&self) {
        self.running.lock().iter().for_each(CancellationToken::cancel);
    }

    /// Stops writing its conversation, so that it can be opened anew.
    pub async fn yield_conversation(&self) {
        self.cancel();
        self.prompts.close();
        self.prompts.wait().await;
        self.session.conversation.release();
    }

    pub fn reclaim_conversation(&self) -> bool {
        self.session.conversation.reclaim()
    }

    pub async fn close(&self) {
        self.yield_conversation().await;
        self.session.close().await;
    }
}
