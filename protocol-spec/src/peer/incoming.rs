//! Requests that the other side makes.

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{
    Message, Peer, RpcError,
    message::{self, Id},
};

/// How many requests one side works on at once. Further ones are refused.
pub const MAX_INCOMING_REQUESTS: usize = 4096;

pub struct Request {
    pub message: Message,
    pub responder: Responder,
}

impl Request {
    pub(super) fn new(peer: Peer, id: Id, message: Message) -> Self {
        Self { message, responder: Responder { peer, id, cancellation: None, answered: false } }
    }
}

/// The duty to answer one request. Dropped unanswered, it sends an error, unless cancelled.
pub struct Responder {
    peer: Peer,
    id: Id,
    cancellation: Option<CancellationToken>,
    answered: bool,
}

impl Responder {
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// The `parentId` for requests made on behalf of this one.
    pub fn parent_id(&self) -> Option<u64> {
        match self.id {
            Id::Number(id) => Some(id),
            Id::Other(_) => None,
        }
    }

    /// Keeps the request for answering later. The token fires if the other side cancels it or
    /// the connection closes. Past [`MAX_INCOMING_REQUESTS`], refuses it and returns `None`.
    pub fn defer(mut self) -> Option<(Self, CancellationToken)> {
        let token = CancellationToken::new();
        let mut serving = self.peer.0.serving.lock();
        if serving.len() >= MAX_INCOMING_REQUESTS {
            drop(serving);
            self.fail(RpcError::failed(format!(
                "busy: {MAX_INCOMING_REQUESTS} requests are already in flight"
            )));
            return None;
        }
        serving.insert(self.id.clone(), token.clone());
        drop(serving);
        if self.peer.is_closed() {
            token.cancel();
        }
        self.cancellation = Some(token.clone());
        Some((self, token))
    }

    /// Waits until the other side has read enough of what was sent before.
    pub async fn room(&self) {
        self.peer.0.outbox.room().await;
    }

    pub fn succeed(mut self, result: &impl Serialize) {
        match message::encode_result(&self.id, result) {
            Ok(body) => self.send(body),
            Err(problem) => self.fail(RpcError::failed(problem)),
        }
    }

    pub fn fail(mut self, error: RpcError) {
        self.send(message::encode_error(Some(&self.id), &error));
    }

    pub fn respond(self, outcome: Result<impl Serialize, RpcError>) {
        match outcome {
            Ok(result) => self.succeed(&result),
            Err(error) => self.fail(error),
        }
    }

    fn send(&mut self, body: Vec<u8>) {
        self.answered = true;
        // On a closed connection nobody is left to tell.
        let _ = self.peer.send(body);
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if self.cancellation.is_some() {
            self.peer.0.serving.lock().remove(&self.id);
        }
        if !self.answered && !self.cancellation.as_ref().is_some_and(|token| token.is_cancelled()) {
            let error = RpcError::failed("the request was dropped without an answer");
            self.send(message::encode_error(Some(&self.id), &error));
        }
    }
}
