//! The hand-over of a running tool's snapshots: only the newest one waits.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
};

use kodelet_protocol::{peer::Responder, wire::Accepted};
use parking_lot::Mutex;

use super::Outcome;
use crate::Run;

pub(crate) struct Updates {
    slot: Mutex<Slot>,
    /// The run that made the call, and the tool's name.
    pub run: Option<(Arc<dyn Run>, String)>,
}

#[derive(Default)]
struct Slot {
    waiting: Option<(Outcome, Option<Responder>)>,
    taker: Option<Waker>,
    closed: bool,
}

impl Updates {
    pub(super) fn new(run: Option<(Arc<dyn Run>, String)>) -> Self {
        Self { slot: Mutex::default(), run }
    }

    /// Replaces the waiting snapshot. The sender is answered once its snapshot is taken or
    /// replaced, so a tool that awaits each answer loses none and cannot outrun the redactors.
    pub fn offer(&self, snapshot: Outcome, responder: Option<Responder>) {
        let mut slot = self.slot.lock();
        let stale = if slot.closed { None } else { slot.waiting.replace((snapshot, responder)) };
        let taker = slot.taker.take();
        drop(slot);
        acknowledge(stale.and_then(|(_, responder)| responder));
        taker.into_iter().for_each(Waker::wake);
    }

    /// To be called from the task that takes, just before it polls [`next`](Self::next) again.
    pub(super) fn close(&self) {
        self.slot.lock().closed = true;
    }

    /// `None` once closed and empty.
    pub(super) async fn next(&self) -> Option<Outcome> {
        let (snapshot, responder) = poll_fn(|context| {
            let mut slot = self.slot.lock();
            if slot.waiting.is_some() || slot.closed {
                return Poll::Ready(slot.waiting.take());
            }
            slot.taker = Some(context.waker().clone());
            Poll::Pending
        })
        .await?;
        acknowledge(responder);
        Some(snapshot)
    }
}

fn acknowledge(responder: Option<Responder>) {
    if let Some(responder) = responder {
        responder.succeed(&Accepted { accepted: true, reason: None });
    }
}
