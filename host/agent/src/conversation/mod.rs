//! A history that is saved message by message.

mod message;
mod store;

use std::{fs::File, sync::Arc, time::SystemTime};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

pub use self::{
    message::{Image, Message, Reply, Thought, ToolUse, Usage},
    store::{Fork, Header, Listed, Store, StoreError},
};

const TITLE_CHARACTERS: usize = 80;
const INTERRUPTED: &str =
    "The call was interrupted, and may or may not have taken effect. Check before you repeat it.";

pub struct Conversation {
    header: Mutex<Header>,
    messages: Mutex<Vec<Message>>,
    /// With the claim on it. A subagent's is not saved.
    store: Option<(Arc<Store>, File)>,
}

impl Conversation {
    /// A new one is not stored until it has a message.
    pub fn open(store: Arc<Store>, header: Header, is_stored: bool) -> Result<Self, StoreError> {
        let claim = store.claim(&header.id)?;
        let messages = if is_stored { store.messages(&header.id)? } else { Vec::new() };
        Ok(Self { messages: messages.into(), header: header.into(), store: Some((store, claim)) })
    }

    /// Lets others open it, when nothing more will be added here.
    pub fn release(&self) {
        let _ = self.store.as_ref().map(|(_, claim)| claim.unlock());
    }

    /// Undoes [`release`](Self::release), unless another has taken it meanwhile.
    pub fn reclaim(&self) -> bool {
        self.store.as_ref().is_none_or(|(_, claim)| claim.try_lock().is_ok())
    }

    pub fn is_empty(&self) -> bool {
        self.messages.lock().is_empty()
    }

    pub fn history(&self) -> Vec<Message> {
        self.messages.lock().clone()
    }

    pub(crate) fn unsaved() -> Self {
        Self { header: Mutex::default(), messages: Mutex::default(), store: None }
    }

    /// Saved with the next message.
    pub(crate) fn set_model(&self, model: &serde_json::Value) {
        self.header.lock().model.clone_from(model);
    }

    pub fn header(&self) -> Header {
        self.header.lock().clone()
    }

    /// What a model is given: from the latest summary on.
    pub(crate) fn current(&self) -> MappedMutexGuard<'_, [Message]> {
        MutexGuard::map(self.messages.lock(), |messages| {
            let start =
                messages.iter().rposition(|message| matches!(message, Message::Summary { .. }));
            &mut messages[start.unwrap_or(0)..]
        })
    }

    pub(crate) fn push(&self, message: Message) -> Result<(), StoreError> {
        let (mut header, mut messages) = (self.header.lock(), self.messages.lock());
        if let (true, Message::User { text, display, .. }) = (header.title.is_empty(), &message) {
            header.title = display
                .as_ref()
                .unwrap_or(text)
                .trim()
                .lines()
                .next()
                .unwrap_or_default()
                .chars()
                .take(TITLE_CHARACTERS)
                .collect();
        }
        if let Some((store, _)) = &self.store {
            store.append(&header, messages.len(), std::slice::from_ref(&message))?;
        }
        messages.push(message);
        Ok(())
    }

    /// Answers the calls that a cancellation or a crash left open, which providers would refuse.
    pub(crate) fn close_open_calls(&self) -> Result<(), StoreError> {
        let open = open_calls(&self.messages.lock());
        open.iter().try_for_each(|call| self.push(Message::result(call, INTERRUPTED, true)))
    }

    /// Saves a copy without the calls that are still open and without usage, and returns its id.
    pub(crate) fn fork(
        &self,
        title: Option<String>,
        fork: Fork,
    ) -> Option<Result<String, StoreError>> {
        let (store, _) = self.store.as_ref()?;
        let mut messages = self.messages.lock().clone();
        let open = open_calls(&messages);
        let mut replies = messages.iter_mut().filter_map(|message| {
            if let Message::Assistant(reply) = message { Some(reply) } else { None }
        });
        if let Some(last) = replies.next_back() {
            last.calls.retain(|call| open.iter().all(|open| open.id != call.id));
            last.usage = Usage::default();
        }
        replies.for_each(|reply| reply.usage = Usage::default());
        let source = self.header();
        let header = Header {
            id: new_id(),
            title: title.unwrap_or(source.title.clone()),
            parent: None,
            fork: Some(fork),
            ..source
        };
        Some(store.append(&header, 0, &messages).map(|()| header.id))
    }
}

fn open_calls(messages: &[Message]) -> Vec<ToolUse> {
    let mut answered = Vec::new();
    for message in messages.iter().rev() {
        match message {
            Message::Tool { call_id, .. } => answered.push(call_id),
            Message::Assistant(reply) => {
                return reply
                    .calls
                    .iter()
                    .filter(|call| !answered.contains(&&call.id))
                    .cloned()
                    .collect();
            }
            _ => break,
        }
    }
    Vec::new()
}

pub(crate) fn new_id() -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(['-', ':', 'Z'], "");
    format!("{time}-{:016x}", fastrand::u64(..))
}
