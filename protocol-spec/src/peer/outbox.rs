//! The bounded queue between everything that sends and the one task that writes.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::codec::MAX_FRAME_BYTES;

/// New requests wait while this much is unwritten.
const HIGH_WATER_BYTES: usize = 8 << 20;
/// Replies never wait, or two sides with full pipes would deadlock. Past this the connection ends.
const LIMIT_BYTES: usize = 4 * MAX_FRAME_BYTES;

pub(super) const FINAL_FLUSH: Duration = Duration::from_secs(1);
pub(super) const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct Queue {
    bodies: Vec<Vec<u8>>,
    /// Queued, or taken by the writer and not yet written.
    unwritten_bytes: usize,
    finished: bool,
}

#[derive(PartialEq)]
pub(super) enum Refusal {
    Finished,
    Overflow,
}

impl Outbox {
    pub fn push(&self, body: Vec<u8>) -> Result<(), Refusal> {
        let mut queue = self.queue.lock();
        if queue.finished {
            return Err(Refusal::Finished);
        }
        if queue.unwritten_bytes > LIMIT_BYTES {
            return Err(Refusal::Overflow);
        }
        queue.unwritten_bytes += body.len();
        queue.bodies.push(body);
        if queue.bodies.len() == 1 {
            self.filled.notify_one();
        }
        Ok(())
    }

    pub async fn room(&self) {
        while !self.has_room() {
            let drained = self.drained.notified();
            if !self.has_room() {
                drained.await;
            }
        }
    }

    pub fn has_room(&self) -> bool {
        let queue = self.queue.lock();
        queue.finished || queue.unwritten_bytes < HIGH_WATER_BYTES
    }

    pub fn finish(&self) {
        self.queue.lock().finished = true;
        self.filled.notify_one();
        self.drained.notify_waiters();
    }

    /// Moves everything queued into `batch` and returns its size, or `None` once finished.
    pub async fn next_batch(&self, batch: &mut Vec<Vec<u8>>) -> Option<usize> {
        batch.clear();
        loop {
            {
                let mut queue = self.queue.lock();
                if !queue.bodies.is_empty() {
                    std::mem::swap(&mut queue.bodies, batch);
                    return Some(queue.unwritten_bytes);
                }
                if queue.finished {
                    return None;
                }
            }
            self.filled.notified().await;
        }
    }

    pub fn written(&self, bytes: usize) {
        let mut queue = self.queue.lock();
        let was_full = queue.unwritten_bytes >= HIGH_WATER_BYTES;
        queue.unwritten_bytes -= bytes;
        if was_full {
            self.drained.notify_waiters();
        }
    }
}
