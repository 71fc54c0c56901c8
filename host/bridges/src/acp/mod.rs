//! An Agent Client Protocol agent on standard input and output.
//!
//! Messages are untyped, because upstream Kodelet's client leaves out members that the
//! protocol's types require, and needs some that they lack.

mod client;
mod diff;
mod prompt;
mod relay;
mod session;
mod updates;

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use agent_client_protocol::{
    Agent, Error, ErrorCode, Lines, UntypedMessage, on_receive_notification, on_receive_request,
    v1::{ConnectionTo, Responder},
};
use futures_util::{StreamExt, future::join_all, sink};
use kodelet_agent::Sessions;
use kodelet_host::{RawJson, protocol::codec::MAX_FRAME_BYTES};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{FramedRead, LinesCodec};

use self::{relay::Relay, session::OpenSession};
use crate::stdio;

/// A client that reads nothing for this long has gone.
const WRITE_LIMIT: Duration = Duration::from_secs(120);
const MAX_SESSIONS: usize = 256;

type Connection = ConnectionTo<agent_client_protocol::Client>;

#[derive(Debug, thiserror::Error)]
#[error("the connection to the client failed: {0}")]
pub struct AcpError(String);

pub struct Server {
    opener: Arc<dyn Sessions>,
    sessions: Mutex<HashMap<String, Arc<OpenSession>>>,
    relay: Arc<Relay>,
}

fn failed(problem: impl ToString) -> Error {
    Error::new(ErrorCode::from(-32603), problem.to_string())
}

fn invalid(problem: impl ToString) -> Error {
    Error::new(ErrorCode::from(-32602), problem.to_string())
}

fn decode<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(invalid)
}

impl Server {
    pub fn new(opener: Arc<dyn Sessions>) -> Arc<Self> {
        Arc::new(Self { opener, sessions: Mutex::default(), relay: Arc::default() })
    }

    /// Returns when the client's input ends. Then call [`shutdown`](Self::shutdown).
    pub async fn serve(self: &Arc<Self>) -> Result<(), AcpError> {
        let lost = |error: &dyn std::fmt::Display| AcpError(error.to_string());
        let lines = FramedRead::new(
            stdio::input().map_err(|error| lost(&error))?,
            LinesCodec::new_with_max_length(MAX_FRAME_BYTES),
        );
        let incoming = lines.map(|line| line.map(repaired).map_err(io::Error::other));
        let outgoing = sink::unfold(
            stdio::output().map_err(|error| lost(&error))?,
            |mut output, line: String| async move {
                let writing = async {
                    output.write_all((line + "\n").as_bytes()).await.and(output.flush().await)
                };
                tokio::time::timeout(WRITE_LIMIT, writing).await?.map(|()| output)
            },
        );
        let (for_requests, for_notifications) = (self.clone(), self.clone());
        Agent
            .v1()
            .on_receive_request(
                async move |request: UntypedMessage, responder, connection| {
                    for_requests.request(request, responder, connection).await
                },
                on_receive_request!(),
            )
            .on_receive_notification(
                async move |UntypedMessage { method, params }, _| {
                    if method == "session/cancel"
                        && let Ok(session) = for_notifications.session(&params)
                    {
                        session.cancel();
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |connection: Connection| {
                connection.incoming_closed().await;
                Ok(())
            })
            .await
            .map_err(|error| lost(&error))
    }

    pub async fn shutdown(&self) {
        let sessions = std::mem::take(&mut *self.sessions.lock());
        join_all(sessions.values().map(|session| session.close())).await;
    }

    /// Nothing else is read until this returns, so whatever takes time goes into a task.
    async fn request(
        self: &Arc<Self>,
        UntypedMessage { method, params }: UntypedMessage,
        responder: Responder<Value>,
        connection: Connection,
    ) -> Result<(), Error> {
        let answer = match method.as_str() {
            "initialize" => Ok(introduction()),
            "authenticate" => Ok(json!({})),
            relay::METHOD => self.relay.receive(params).await,
            "_session/steering" => self.session(&params).and_then(|session| session.steer(params)),
            "session/set_mode" => {
                self.session(&params).and_then(|session| session.set_mode(&params["modeId"]))
            }
            "session/new" | "session/load" => {
                tokio::spawn(self.clone().open(
                    method == "session/load",
                    params,
                    responder,
                    connection,
                ));
                return Ok(());
            }
            "session/prompt" => {
                match self.session(&params).and_then(|session| session.begin_prompt(params)) {
                    Ok(running) => {
                        tokio::spawn(async move { responder.respond_with_result(running.await) });
                        return Ok(());
                    }
                    Err(error) => Err(error),
                }
            }
            "session/close" => match self.session(&params) {
                Ok(session) => {
                    self.sessions.lock().retain(|_, other| !Arc::ptr_eq(other, &session));
                    tokio::spawn(async move {
                        session.close().await;
                        responder.respond(json!({}))
                    });
                    return Ok(());
                }
                Err(error) => Err(error),
            },
            _ => Err(Error::method_not_found()),
        };
        responder.respond_with_result(answer)
    }

    async fn open(
        self: Arc<Self>,
        is_load: bool,
        params: Value,
        responder: Responder<Value>,
        connection: Connection,
    ) -> Result<(), Error> {
        // Loading a session that is open begins it anew, with the extensions and servers named now.
        let previous = params["sessionId"]
            .as_str()
            .filter(|_| is_load)
            .and_then(|id| self.sessions.lock().remove(id));
        if let Some(previous) = &previous {
            previous.yield_conversation().await;
        }
        if self.sessions.lock().len() >= MAX_SESSIONS {
            return responder.respond_with_error(failed(format!(
                "{MAX_SESSIONS} sessions are open; close one first"
            )));
        }
        let opened =
            OpenSession::open(&*self.opener, is_load, params, connection, &self.relay).await;
        match previous {
            Some(previous) if opened.is_err() && previous.reclaim_conversation() => {
                drop(self.sessions.lock().insert(previous.id().to_owned(), previous))
            }
            Some(previous) => previous.close().await,
            None => {}
        }
        match opened {
            Ok(session) => {
                self.sessions.lock().insert(session.id().to_owned(), session.clone());
                responder.respond(session.description(is_load))?;
                session.announce_commands();
                Ok(())
            }
            Err(error) => responder.respond_with_error(error),
        }
    }

    fn session(&self, params: &Value) -> Result<Arc<OpenSession>, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid("`sessionId` is missing"))?;
        self.sessions
            .lock()
            .get(id)
            .cloned()
            .ok_or_else(|| failed(format!("there is no open session `{id}`")))
    }
}

/// JavaScript and Python can write half a surrogate pair, which would cost the whole message.
fn repaired(line: String) -> String {
    match line.contains("\\ud").then(|| RawJson::from_text(line.as_str())) {
        Some(Ok(json)) => json.as_str().to_owned(),
        _ => line,
    }
}

fn introduction() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": { "name": "kodelet", "title": "Kodelet", "version": env!("CARGO_PKG_VERSION") },
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": { "image": true, "embeddedContext": true },
            "mcpCapabilities": { "http": true },
            "sessionCapabilities": { "close": {} },
        },
        "authMethods": [],
        "_meta": { "steering": { "supported": true }, "sessionExtensions": { "version": 1 }, "conversationHierarchy": { "version": 1 } },
    })
}
