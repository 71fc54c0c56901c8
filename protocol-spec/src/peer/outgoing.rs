//! Requests that this side makes: ids, deadlines, and cancellation on drop.

use std::{any::Any, collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    CallError, Message, Peer,
    message::{self, Id},
};
use crate::{
    RawJson,
    wire::{Cancel, Method},
};

/// What a caller attaches to a request, to find again when a nested request names it as parent.
pub type Scope = Arc<dyn Any + Send + Sync>;

/// How often a paused deadline looks again, at most.
const PAUSED_RECHECK: Duration = Duration::from_millis(100);

#[derive(Default, Clone)]
pub struct CallOptions {
    /// Covers waiting for room to send as well as waiting for the answer.
    pub timeout: Option<Duration>,
    /// The id of the other side's request that this one is made for.
    pub parent: Option<u64>,
    pub scope: Option<Scope>,
}

impl CallOptions {
    pub fn within(timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..Self::default() }
    }
}

#[derive(Default)]
pub(super) struct PendingCalls {
    last_id: u64,
    last_answer: Option<Instant>,
    calls: BTreeMap<u64, PendingCall>,
}

struct PendingCall {
    reply: oneshot::Sender<Message>,
    scope: Option<Scope>,
    timeout: Option<Duration>,
    pauses: Option<Box<Pauses>>,
}

/// Time that a call has spent waiting for a person, which its deadline does not count.
struct Pauses {
    open: usize,
    since: Instant,
    total: Duration,
    call_ended: DropGuard,
}

impl PendingCalls {
    pub fn answer(&mut self, id: &Id, reply: Message) -> Result<(), String> {
        match id {
            Id::Number(id) if *id <= self.last_id => {
                self.last_answer = Some(Instant::now());
                // A reply that comes late or twice finds no call.
                if let Some(call) = self.calls.remove(id) {
                    let _ = call.reply.send(reply);
                }
                Ok(())
            }
            _ => Err("a response carries an `id` that no request had".to_owned()),
        }
    }

    pub fn fail_all(&mut self) {
        self.calls.clear();
    }
}

impl Peer {
    pub async fn call<M: Method>(
        &self,
        params: &M,
        options: CallOptions,
    ) -> Result<M::Reply, CallError> {
        self.exchange(M::METHOD, params, options).await?.result()
    }

    /// Like [`call`](Self::call), but leaves the reply unparsed.
    pub async fn call_for_raw<M: Method>(
        &self,
        params: &M,
        options: CallOptions,
    ) -> Result<RawJson, CallError> {
        self.exchange(M::METHOD, params, options).await?.raw_result()
    }

    /// [`call`](Self::call) with the method and reply type chosen by the caller.
    pub async fn call_named<R: DeserializeOwned>(
        &self,
        method: &str,
        params: &impl Serialize,
        options: CallOptions,
    ) -> Result<R, CallError> {
        self.exchange(method, params, options).await?.result()
    }

    async fn exchange(
        &self,
        method: &str,
        params: &impl Serialize,
        options: CallOptions,
    ) -> Result<Message, CallError> {
        let CallOptions { timeout, parent, scope } = options;
        let (reply, replied) = oneshot::channel();
        let mut slot = self.open_slot(PendingCall { reply, scope, timeout, pauses: None });
        let id = slot.id;
        let exchange = async {
            self.0.outbox.room().await;
            self.send(message::encode_call(Some(id), parent, method, params)?)?;
            slot.state = SlotState::Sent;
            let reply = replied.await;
            slot.state = SlotState::Settled;
            reply.map_err(|_| CallError::Closed(self.close_reason()))
        };
        tokio::select! {
            biased;
            result = exchange => result,
            timeout = self.deadline(id, timeout) => Err(CallError::TimedOut(timeout)),
        }
    }

    fn open_slot(&self, call: PendingCall) -> Slot<'_> {
        let mut pending = self.0.pending.lock();
        pending.last_id += 1;
        let id = pending.last_id;
        pending.calls.insert(id, call);
        Slot { peer: self, id, state: SlotState::Unsent }
    }

    async fn deadline(&self, id: u64, timeout: Option<Duration>) -> Duration {
        let due = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (Some(timeout), Some(due)) = (timeout, due) else {
            return std::future::pending().await;
        };
        let mut timer = pin!(tokio::time::sleep_until(due));
        loop {
            timer.as_mut().await;
            let now = Instant::now();
            let pending = self.0.pending.lock();
            let extended = match pending.calls.get(&id).and_then(|call| call.pauses.as_ref()) {
                Some(pauses) if pauses.open > 0 => {
                    (due + pauses.total + (now - pauses.since)).max(now + PAUSED_RECHECK)
                }
                Some(pauses) => due + pauses.total,
                None => due,
            };
            if extended <= now {
                return timeout;
            }
            timer.as_mut().reset(extended);
        }
    }

    /// `None` when no call with this id is pending; otherwise the scope that its caller attached.
    pub fn scope(&self, id: u64) -> Option<Option<Scope>> {
        self.0.pending.lock().calls.get(&id).map(|call| call.scope.clone())
    }

    pub fn oldest_pending_call(&self) -> Option<u64> {
        self.0.pending.lock().calls.keys().next().copied()
    }

    /// After a call has timed out: whether another still has reason to hope for an answer, because
    /// one came meanwhile, or it allows more time, or it waits for a person.
    pub fn has_hopeful_call(&self, elapsed: Duration) -> bool {
        let pending = self.0.pending.lock();
        let has_answered = pending.last_answer.is_some_and(|last| last.elapsed() < elapsed);
        pending.calls.values().any(|call| {
            has_answered || call.pauses.is_some() || call.timeout.is_none_or(|own| own > elapsed)
        })
    }

    /// Stops the deadline of a pending call until the returned guard is dropped.
    pub fn wait_for_person(&self, id: u64) -> Option<PersonWait> {
        let mut pending = self.0.pending.lock();
        let now = Instant::now();
        let pauses = pending.calls.get_mut(&id)?.pauses.get_or_insert_with(|| {
            let call_ended = CancellationToken::new().drop_guard();
            Box::new(Pauses { open: 0, since: now, total: Duration::ZERO, call_ended })
        });
        if pauses.open == 0 {
            pauses.since = now;
        }
        pauses.open += 1;
        Some(PersonWait { peer: self.clone(), id, call_ended: pauses.call_ended.token().clone() })
    }
}

/// While this lives, one call's deadline stands still.
pub struct PersonWait {
    peer: Peer,
    id: u64,
    call_ended: CancellationToken,
}

impl PersonWait {
    /// Resolves when the call is answered or cancelled, and the question has become pointless.
    pub async fn call_ended(&self) {
        self.call_ended.cancelled().await;
    }
}

impl Drop for PersonWait {
    fn drop(&mut self) {
        let mut pending = self.peer.0.pending.lock();
        if let Some(pauses) = pending.calls.get_mut(&self.id).and_then(|c| c.pauses.as_mut()) {
            pauses.open -= 1;
            if pauses.open == 0 {
                pauses.total += pauses.since.elapsed();
            }
        }
    }
}

/// Removes an abandoned call, and tells the other side if it has heard of it.
struct Slot<'a> {
    peer: &'a Peer,
    id: u64,
    state: SlotState,
}

#[derive(PartialEq)]
enum SlotState {
    Unsent,
    Sent,
    Settled,
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.state == SlotState::Settled {
            return;
        }
        let was_pending = self.peer.0.pending.lock().calls.remove(&self.id).is_some();
        if was_pending && self.state == SlotState::Sent {
            let _ = self.peer.notify(&Cancel { id: self.id.into() });
        }
    }
}
