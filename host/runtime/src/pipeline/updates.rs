//! The hand-over of a running tool's snapshots: only the newest one waits.

use std::{
    future::poll_fn,
    task::{Poll, Waker},
};

use kodelet_protocol::{peer::Responder, wire::Accepted};
use parking_lot::Mutex;

use super::Outcome;

#[derive(Default)]
pub(crate) struct Updates(Mutex<Slot>);

#[derive(Default)]
struct Slot {
    waiting: Option<(Outcome, Option<Responder>)>,
    taker: Option<Waker>,
    closed: bool,
}

impl Updates {
    /// Replaces the waiting snapshot. The sender is answered once its snapshot is taken or
    /// replaced, so a tool that awaits each answer loses none and cannot outrun the redactors.
    pub fn offer(&self, snapshot: Outcome, responder: Option<Responder>) {
        let mut slot = self.0.lock();
        let stale = if slot.closed { None } else { slot.waiting.replace((snapshot, responder)) };
        let taker = slot.taker.take();
        drop(slot);
        acknowledge(stale.and_then(|(_, responder)| responder));
        taker.into_iter().for_each(Waker::wake);
    }

    /// To be called from the task that takes, just before it polls [`next`](Self::next) again.
    pub(super) fn close(&self) {
        self.0.lock().closed = true;
    }

    /// `None` once closed and empty.
    pub(super) async fn next(&self) -> Option<Outcome> {
        let (snapshot, responder) = poll_fn(|context| {
            let mut slot = self.0.lock();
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
