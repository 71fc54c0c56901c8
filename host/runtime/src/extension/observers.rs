//! Delivers events to an extension's observers in order, off the path of the call.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use kodelet_protocol::{peer::CallOptions, wire::HandleEvent};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::Extension;

/// How far an observer may fall behind before it misses events.
const BACKLOG_BYTES: u32 = 64 << 20;
/// What one event counts for beside its payload, which bounds their number too.
const EVENT_OVERHEAD_BYTES: usize = 1 << 10;

pub(super) struct ObserverQueue {
    id: String,
    /// Bounded by `room`.
    sender: mpsc::UnboundedSender<(HandleEvent, Option<Duration>, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    has_overflowed: AtomicBool,
}

impl ObserverQueue {
    pub fn start(extension: &Arc<Extension>) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let observer = Arc::downgrade(extension);
        tokio::spawn(async move {
            while let Some((delivery, timeout, _room)) = receiver.recv().await
                && let Some(observer) = observer.upgrade()
            {
                let delivery: HandleEvent = delivery;
                let options = CallOptions { timeout, ..CallOptions::default() };
                if let Err(failure) = observer.call(&delivery, options).await {
                    let note = format!("its `{}` observer {failure}", delivery.event);
                    observer.log.line("host", note.as_bytes());
                }
            }
        });
        Self {
            id: extension.id().to_owned(),
            sender,
            room: Arc::new(Semaphore::new(BACKLOG_BYTES as usize)),
            has_overflowed: AtomicBool::new(false),
        }
    }

    pub fn push(&self, delivery: HandleEvent, timeout: Option<Duration>) {
        let size =
            (delivery.payload.as_str().len() + EVENT_OVERHEAD_BYTES).min(BACKLOG_BYTES as usize);
        match self.room.clone().try_acquire_many_owned(size as u32) {
            Ok(room) => drop(self.sender.send((delivery, timeout, room))),
            Err(_) if self.has_overflowed.swap(true, Ordering::Relaxed) => {}
            Err(_) => {
                tracing::warn!("extension `{}` observes too slowly and is missing events", self.id)
            }
        }
    }

    pub async fn drained(&self) {
        let _ = self.room.acquire_many(BACKLOG_BYTES).await;
    }
}
