//! One end of a JSON-RPC connection, used by both the host and extensions.
//!
//! Either side may have many requests in flight. Incoming messages reach the [`Handler`] in
//! order. Dropping the future of an outgoing request cancels it on the other side.

mod error;
mod incoming;
mod message;
mod outbox;
mod outgoing;
mod transport;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

pub use self::{
    error::{CallError, Closed, RpcError},
    incoming::{MAX_INCOMING_REQUESTS, Request, Responder},
    message::{Call, Message},
    outgoing::{CallOptions, PersonWait, Scope},
    transport::{Direction, Outlet, Tap, Transport},
};
use self::{message::Id, outbox::Outbox, outgoing::PendingCalls};
use crate::{
    codec::{Frame, FrameError},
    wire::{Cancel, Notification},
};

/// After this many messages, what they lead to is sent before more are read. Otherwise, with many
/// calls in flight, the two processes would take turns at one large batch instead of overlapping.
const BURST: usize = 16;

/// Receives what the other side sends. Its methods run on the reading task and must not block.
pub trait Handler: Send + 'static {
    fn request(&mut self, request: Request);

    fn notification(&mut self, _message: Message) {}

    /// Text that arrived between frames.
    fn stray(&mut self, _text: &[u8]) {}

    /// Whether to answer an unreadable message with a parse error instead of hanging up.
    ///
    /// A side that mostly waits for replies should hang up: the unreadable message was probably
    /// one of them, and its caller would otherwise wait for the whole deadline.
    fn survives_invalid_messages(&self) -> bool {
        false
    }
}

/// A handle to a connection. Clones share it; it lives until closed by either side.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

#[derive(Default)]
struct Shared {
    pending: Mutex<PendingCalls>,
    serving: Mutex<FxHashMap<Id, CancellationToken>>,
    outbox: Outbox,
    close_reason: OnceLock<Closed>,
    closed: CancellationToken,
    flushed: CancellationToken,
    tap: Option<Tap>,
}

impl Peer {
    /// Starts reading and writing on the current tokio runtime.
    pub fn start(transport: Transport, handler: impl Handler) -> Self {
        let Transport { frames, outlet, tap } = transport;
        let peer = Self(Arc::new(Shared { tap, ..Shared::default() }));
        let reading = tokio::spawn(peer.clone().read(frames, handler));
        let writing = tokio::spawn(peer.clone().write(outlet));
        let watched = peer.clone();
        tokio::spawn(async move {
            watched.closed().await;
            reading.abort();
            // Replies that are already queued still reach a side that closed only its output.
            let _ = tokio::time::timeout(outbox::FINAL_FLUSH, watched.0.flushed.cancelled()).await;
            writing.abort();
        });
        peer
    }

    pub fn notify<N: Notification>(&self, params: &N) -> Result<(), CallError> {
        self.send(message::encode_call(None, None, N::METHOD, params)?)
    }

    /// Writes what is queued, then ends the output. Replies to pending calls still arrive.
    pub async fn finish(&self) {
        self.0.outbox.finish();
        self.0.flushed.cancelled().await;
    }

    /// Fails every pending call and cancels every request being served. The first reason stays.
    pub fn close(&self, reason: Closed) {
        if self.0.close_reason.set(reason).is_err() {
            return;
        }
        self.0.outbox.finish();
        self.0.pending.lock().fail_all();
        let serving = std::mem::take(&mut *self.0.serving.lock());
        serving.values().for_each(CancellationToken::cancel);
        self.0.closed.cancel();
    }

    pub async fn closed(&self) -> Closed {
        self.0.closed.cancelled().await;
        self.close_reason()
    }

    pub fn is_closed(&self) -> bool {
        self.0.close_reason.get().is_some()
    }

    fn close_reason(&self) -> Closed {
        self.0.close_reason.get().cloned().unwrap_or(Closed::Locally)
    }

    fn send(&self, body: Vec<u8>) -> Result<(), CallError> {
        if let Some(tap) = &self.0.tap {
            tap(Direction::Sent, &body);
        }
        self.0.outbox.push(body).map_err(|refusal| {
            if refusal == outbox::Refusal::Overflow {
                self.close(Closed::NotReading);
            }
            CallError::Closed(self.close_reason())
        })
    }

    async fn write(self, mut outlet: Box<dyn Outlet>) {
        let _flushed = self.0.flushed.clone().drop_guard();
        let mut batch = Vec::new();
        while let Some(bytes) = self.0.outbox.next_batch(&mut batch).await {
            if let Err(error) = outlet.send(&mut batch).await {
                // The other side may have answered before it left: let the reader see that first.
                let _ = tokio::time::timeout(outbox::LAST_WORDS, self.closed()).await;
                return self.close(Closed::Io(error.to_string()));
            }
            self.0.outbox.written(bytes);
        }
        outlet.close().await;
    }

    async fn read(
        self,
        mut frames: impl Stream<Item = Result<Frame, FrameError>> + Unpin,
        mut handler: impl Handler,
    ) {
        let mut burst = 0;
        let reason = loop {
            burst += 1;
            if burst == BURST {
                burst = 0;
                let_others_run().await;
            }
            match frames.next().await {
                Some(Ok(Frame::Message(body))) => match self.route(body, &mut handler) {
                    Ok(()) => {}
                    Err(problem) if handler.survives_invalid_messages() => {
                        let error = RpcError::new(RpcError::PARSE, problem);
                        let _ = self.send(message::encode_error(None, &error));
                    }
                    Err(problem) => break Closed::Protocol(problem),
                },
                Some(Ok(Frame::Stray(text))) => handler.stray(&text),
                Some(Err(FrameError::Io(error))) => break Closed::Io(error.to_string()),
                Some(Err(error)) => break Closed::Protocol(error.to_string()),
                None => break Closed::EndOfStream,
            }
        };
        self.close(reason);
    }

    fn route(&self, body: Bytes, handler: &mut impl Handler) -> Result<(), String> {
        if let Some(tap) = &self.0.tap {
            tap(Direction::Received, &body);
        }
        let (id, message) = Message::open(body)?;
        match (id, message.method()) {
            (None, "") => return Err("a message has neither `id` nor `method`".to_owned()),
            (Some(id), "") => self.0.pending.lock().answer(&id, message)?,
            (Some(id), _) => handler.request(Request::new(self.clone(), id, message)),
            (None, Cancel::METHOD) => {
                if let Ok(cancel) = message.params::<Cancel>()
                    && let Some(token) = self.0.serving.lock().get(&Id::from(cancel.params.id))
                {
                    token.cancel();
                }
            }
            (None, _) => handler.notification(message),
        }
        Ok(())
    }
}

/// Unlike `tokio::task::yield_now`, this costs no system call.
async fn let_others_run() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return std::task::Poll::Ready(());
        }
        context.waker().wake_by_ref();
        std::task::Poll::Pending
    })
    .await;
}
