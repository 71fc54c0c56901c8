//! What the screen shows. The agent, extensions and the keyboard all change it in place, so
//! nothing queues up between them and the drawing.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use crate::{
    questions::Question,
    transcript::{self, CAUTION, FAINT, Row, Transcript},
};

#[derive(Default)]
pub struct Shared {
    state: Mutex<State>,
    pub changed: Notify,
}

#[derive(Default)]
pub struct State {
    pub transcript: Transcript,
    pub calls: Vec<RunningCall>,
    pub plan: Vec<Row>,
    /// Sent during a run, and not yet taken by it.
    pub steering: Vec<String>,
    /// The first is on the screen.
    pub questions: Vec<Question>,
    pub is_thinking: bool,
    /// In the latest request and its reply.
    pub tokens: u64,
}

pub struct RunningCall {
    pub id: String,
    pub title: String,
    pub progress: Vec<Row>,
}

impl Shared {
    pub fn read(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn edit(&self) -> MutexGuard<'_, State> {
        self.changed.notify_one();
        self.state.lock()
    }
}

/// Puts lines into the transcript that would otherwise be written over the screen.
#[derive(Clone)]
pub struct Notices(pub(crate) Arc<Shared>);

impl Notices {
    pub fn say(&self, text: &str) {
        self.0.edit().transcript.push(transcript::rows("! ", CAUTION, text, FAINT));
    }
}
