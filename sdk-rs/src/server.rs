//! Answers the host's requests.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use kodelet_protocol::{
    peer::{Closed, Handler, Message, Peer, Request, Responder, RpcError, Transport},
    wire::{
        CallContext, Event, ExecuteCommand, ExecuteShortcut, ExecuteTool, HandleEvent,
        InitializeParams, Method, SessionEnd,
    },
};
use tokio::time::timeout;

use crate::{Context, Extension, Result, chain, context::Connection, screen::Screen};

/// For `session.end` handlers when the host left without sending the event.
const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) async fn serve(extension: Extension, transport: Transport) -> Closed {
    let ready = Arc::new(OnceLock::new());
    let peer =
        Peer::start(transport, Server { uninitialized: Some(extension), ready: ready.clone() });
    let reason = peer.closed().await;
    if let Some(ready) = ready.get().filter(|ready| !ready.session_ended.load(Ordering::Relaxed)) {
        for observe in [false, true] {
            let event = SessionEnd::NAME.to_owned();
            let delivery = HandleEvent {
                id: "host-disconnected".to_owned(),
                event,
                observe,
                ..HandleEvent::default()
            };
            let context = Context::outside_call(ready.connection.clone());
            if !observe || context.capabilities().additions.observers {
                let _ = timeout(
                    FAREWELL,
                    chain::dispatch(&ready.extension.handlers, delivery, context),
                )
                .await;
            }
        }
    }
    peer.finish().await;
    reason
}

struct Server {
    uninitialized: Option<Extension>,
    ready: Arc<OnceLock<Arc<Ready>>>,
}

struct Ready {
    extension: Extension,
    tool_index: HashMap<String, usize>,
    connection: Arc<Connection>,
    session_ended: AtomicBool,
}

impl Handler for Server {
    fn request(&mut self, Request { message, responder }: Request) {
        if message.method() == InitializeParams::METHOD {
            let registration = self.initialize(&message, responder.peer());
            return responder.respond(registration);
        }
        let Some(ready) = self.ready.get().cloned() else {
            return responder.fail(RpcError::failed("`extension.initialize` must come first"));
        };
        match message.method() {
            ExecuteTool::METHOD => answer(ready, message, responder, execute_tool),
            HandleEvent::METHOD => answer(ready, message, responder, handle_event),
            ExecuteCommand::METHOD => answer(ready, message, responder, execute_command),
            ExecuteShortcut::METHOD => answer(ready, message, responder, execute_shortcut),
            method => responder.fail(RpcError::unknown_method(method)),
        }
    }

    fn notification(&mut self, message: Message) {
        self.ready.get().and_then(|ready| ready.connection.screen.receive(&message));
    }

    fn survives_invalid_messages(&self) -> bool {
        true
    }
}

impl Server {
    fn initialize(
        &mut self,
        message: &Message,
        peer: &Peer,
    ) -> Result<impl serde::Serialize + use<>, RpcError> {
        let params = message.params::<InitializeParams>()?.params;
        let extension =
            self.uninitialized.take().ok_or_else(|| RpcError::failed("already initialized"))?;
        let connection = Arc::new(Connection {
            peer: peer.clone(),
            screen: Screen::new(&params.capabilities.ui),
            params,
        });
        let context = Context::outside_call(connection.clone());
        let (extension, registration) = catching_panics(async { extension.initialize(&context) })
            .now_or_never()
            .expect("initializing does not wait")
            .map_err(RpcError::failed)?;
        // Reversed, so that of two tools with one name the first is kept, as the host keeps it.
        let tools = extension.tools.iter().enumerate().rev();
        let tool_index = tools.map(|(index, tool)| (tool.definition.name.clone(), index)).collect();
        let ready =
            Ready { extension, tool_index, connection, session_ended: AtomicBool::new(false) };
        let _ = self.ready.set(Arc::new(ready));
        Ok(registration)
    }
}

/// A request that says where it comes from.
trait FromContext: Method + Send + 'static {
    fn context(&self) -> Arc<CallContext>;
}

macro_rules! from_context {
    ($($method:ty),*) => {$(
        impl FromContext for $method {
            fn context(&self) -> Arc<CallContext> {
                self.context.clone()
            }
        }
    )*};
}

from_context!(ExecuteTool, ExecuteCommand, ExecuteShortcut, HandleEvent);

fn answer<M, Running>(
    ready: Arc<Ready>,
    message: Message,
    responder: Responder,
    run: fn(Arc<Ready>, M, Context) -> Running,
) where
    M: FromContext<Reply: Send>,
    Running: Future<Output = Result<M::Reply>> + Send + 'static,
{
    let params = match message.params::<M>() {
        Ok(call) => call.params,
        Err(error) => return responder.fail(error),
    };
    let Some((responder, cancellation)) = responder.defer() else { return };
    let context = Context::new(
        ready.connection.clone(),
        params.context(),
        responder.parent_id(),
        cancellation.clone(),
    );
    tokio::spawn(async move {
        // The handler is polled first, so that it sees its cancellation once before it is dropped.
        let outcome = tokio::select! {
            biased;
            outcome = catching_panics(run(ready, params, context)) => outcome,
            () = cancellation.cancelled() => return,
        };
        responder.room().await;
        if !cancellation.is_cancelled() || responder.peer().is_closed() {
            responder.respond(outcome.map_err(RpcError::failed));
        }
    });
}

async fn execute_tool(
    ready: Arc<Ready>,
    call: ExecuteTool,
    context: Context,
) -> Result<<ExecuteTool as Method>::Reply> {
    let index =
        ready.tool_index.get(&call.name).ok_or_else(|| format!("unknown tool `{}`", call.name))?;
    (ready.extension.tools[*index].handler)(call.input, context).await
}

async fn execute_command(
    ready: Arc<Ready>,
    call: ExecuteCommand,
    context: Context,
) -> Result<<ExecuteCommand as Method>::Reply> {
    let command =
        ready.extension.commands.iter().find(|command| command.definition.name == call.name);
    let command = command.ok_or_else(|| format!("unknown command `{}`", call.name))?;
    (command.handler)(call.input, context.with_invocation(call.invocation)).await
}

async fn execute_shortcut(
    ready: Arc<Ready>,
    call: ExecuteShortcut,
    context: Context,
) -> Result<<ExecuteShortcut as Method>::Reply> {
    let shortcut =
        ready.extension.shortcuts.iter().find(|shortcut| shortcut.definition.key == call.key);
    (shortcut.ok_or_else(|| format!("unknown shortcut `{}`", call.key))?.handler)((), context).await
}

async fn handle_event(
    ready: Arc<Ready>,
    delivery: HandleEvent,
    context: Context,
) -> Result<<HandleEvent as Method>::Reply> {
    if delivery.event == SessionEnd::NAME {
        ready.session_ended.store(true, Ordering::Relaxed);
    }
    chain::dispatch(&ready.extension.handlers, delivery, context).await
}

pub(crate) async fn catching_panics<T>(running: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(format!("the handler panicked: {}", text.unwrap_or("no message")).into())
    })
}
