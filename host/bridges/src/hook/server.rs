//! The background process that keeps a workspace's extensions warm between hooks.

use std::{fs::File, io, os::fd::AsFd, sync::Arc, time::Duration};

use kodelet_host::{
    Call, Host, Vetted,
    protocol::peer::{Handler, Peer, Request, Transport},
    wire::CallContext,
};
use nix::unistd::{dup2_stdin, geteuid, setsid};
use serde::de::IgnoredAny;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::wire::{self, About, Answer, Envelope, Question, ToolUse};
use crate::{Workspace, connect::SERVER_NAME, mcp::tool_prefix};

#[derive(Clone)]
struct Connection {
    workspace: Arc<dyn Workspace>,
    binary: Arc<str>,
    is_outdated: CancellationToken,
    is_deaf: CancellationToken,
}

/// Serves the socket that is its standard input, until nobody has called for `idle_timeout` or
/// the binary has been replaced.
pub async fn serve(
    workspace: Arc<dyn Workspace>,
    idle_timeout: impl Fn() -> Duration,
) -> io::Result<()> {
    // Leaves the agent's process group, which the agent may kill.
    let _ = setsid();
    let listener =
        std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    dup2_stdin(File::open("/dev/null")?)?;
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    let connection = Connection {
        workspace,
        binary: wire::binary()?.into(),
        is_outdated: CancellationToken::new(),
        is_deaf: CancellationToken::new(),
    };
    let (open, finished) = (TaskTracker::new(), Arc::new(tokio::sync::Notify::new()));
    loop {
        let stream = tokio::select! {
            accepted = listener.accept() => accepted?.0,
            () = finished.notified() => continue,
            () = tokio::time::sleep(idle_timeout()), if open.is_empty() => break,
            () = connection.is_outdated.cancelled() => break,
        };
        if ensure_same_user(&stream).is_ok() {
            let (reader, writer) = stream.into_split();
            let (peer, token, finished) = (
                Peer::start(Transport::streams(reader, writer), connection.clone()),
                open.token(),
                finished.clone(),
            );
            tokio::spawn(async move {
                peer.closed().await;
                drop(token);
                finished.notify_one();
            });
        }
    }
    drop(listener);
    connection.is_deaf.cancel();
    open.close();
    open.wait().await;
    Ok(())
}

pub(super) fn ensure_same_user(stream: &UnixStream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == geteuid().as_raw() {
        Ok(())
    } else {
        Err(io::Error::other("another user is at the other end"))
    }
}

impl Handler for Connection {
    fn request(&mut self, Request { message, responder }: Request) {
        let Some((responder, cancellation)) = responder.defer() else { return };
        let connection = self.clone();
        let answering = async move {
            // Another version may put its question in another way.
            if *message.params::<Envelope<IgnoredAny>>()?.params.binary != *connection.binary {
                connection.is_outdated.cancel();
                connection.is_deaf.cancelled().await;
                return Ok(Answer::Outdated {});
            }
            let question = message.params::<Envelope<Question>>()?.params.question;
            // In its own task, so that a slow start goes on after this hook has given up.
            let loaded = tokio::spawn(async move { connection.workspace.refresh().await }).await;
            Ok(match loaded.unwrap_or_else(|crash| Err(crash.to_string())) {
                Ok(served) => consult(&served.host, question).await.unwrap_or_else(Answer::Refused),
                Err(problem) => Answer::Refused(problem),
            })
        };
        tokio::spawn(async move {
            if let Some(answer) = cancellation.run_until_cancelled(answering).await {
                responder.respond(answer);
            }
        });
    }
}

async fn consult(
    host: &Host,
    Question { agent, session, cwd, about }: Question,
) -> Result<Answer, String> {
    let context = Arc::new(CallContext {
        cwd: cwd.or(host.context().cwd.clone()),
        conversation_id: session,
        ..CallContext::clone(host.context())
    });
    let call = |ToolUse { id, name, input }| Call {
        id,
        context: Some(context.clone()),
        ..Call::new(agent.caller(), name, input)
    };
    let compared = |old: &str, new: String| {
        if old == new { Answer::Unchanged {} } else { Answer::Changed(new) }
    };
    match about {
        About::Call(tool) | About::Output(tool, _) if is_served_by_us(host, &tool.name) => {
            Ok(Answer::Unchanged {})
        }
        About::Call(tool) => {
            let original = tool.input.clone();
            let (question, input) = match host.vet(call(tool), agent.can_ask()).await {
                Vetted::NoObjection { input } => (None, input),
                Vetted::Ask { reason, input } => (Some(reason), input),
                Vetted::Deny { reason } => return Err(reason),
            };
            let is_same = input == original
                || input.decode::<serde_json::Value>().ok() == original.decode().ok();
            Ok(Answer::Vetted { question, rewrite: (!is_same).then_some(input) })
        }
        About::Output(tool, text) => Ok(compared(
            &text,
            host.redact_foreign(call(tool), text.clone())
                .await
                .map_err(|refusal| refusal.reason)?,
        )),
        About::Prompt(text) => Ok(compared(
            &text,
            host.user_message(text.clone(), &context).await.map_err(|refusal| refusal.reason)?,
        )),
    }
}

/// Such a call passes the pipeline in `kodelet mcp`, where a person can also be asked.
fn is_served_by_us(host: &Host, tool: &str) -> bool {
    tool.strip_prefix(&tool_prefix(SERVER_NAME))
        .is_some_and(|own| own.starts_with("mcp__") || host.tool(own).is_some())
}
