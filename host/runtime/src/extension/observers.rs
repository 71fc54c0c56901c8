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
    /// Bounded by `room`.
    sender: mpsc::UnboundedSender<Observation>,
    room: Arc<Semaphore>,
    has_overflowed: AtomicBool,
}

struct Observation {
    /// Keeps a replaced extension alive until it has seen everything that was meant for it.
    observer: Arc<Extension>,
    delivery: HandleEvent,
    timeout: Option<Duration>,
    _room: OwnedSemaphorePermit,
}

impl ObserverQueue {
    pub fn start() -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel::<Observation>();
        tokio::spawn(async move {
            while let Some(Observation { observer, delivery, timeout, .. }) = &receiver.recv().await
            {
                let options = CallOptions { timeout: *timeout, ..CallOptions::default() };
                if let Err(failure) = observer.call_for_raw(delivery, options).await {
                    observer.note(&format!("its `{}` observer {failure}", delivery.event));
                }
            }
        });
        Self {
            sender,
            room: Arc::new(Semaphore::new(BACKLOG_BYTES as usize)),
            has_overflowed: AtomicBool::new(false),
        }
    }

    pub fn push(
        &self,
        observer: &Arc<Extension>,
        delivery: HandleEvent,
        timeout: Option<Duration>,
    ) {
        let size =
            (delivery.payload.as_str().len() + EVENT_OVERHEAD_BYTES).min(BACKLOG_BYTES as usize);
        match self.room.clone().try_acquire_many_owned(size as u32) {
            Ok(_room) => drop(self.sender.send(Observation {
                observer: observer.clone(),
                delivery,
                timeout,
                _room,
            })),
            Err(_) if self.has_overflowed.swap(true, Ordering::Relaxed) => {}
            Err(_) => tracing::warn!(
                "extension `{}` observes too slowly and is missing events",
                observer.id()
            ),
        }
    }

    pub async fn drained(&self) {
        let _ = self.room.acquire_many(BACKLOG_BYTES).await;
    }
}
