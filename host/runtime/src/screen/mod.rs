//! What extensions have put on a screen: transcript entries, widgets and surfaces.
//!
//! A frame replaces the one before it here, and the embedder draws when it likes, so a flood of
//! frames costs no more drawing than one.

mod tenant;

use std::{collections::BTreeMap, sync::Arc};

use kodelet_protocol::{
    peer::Peer,
    wire::{
        AppendTranscript, FrameLine, SurfaceClosed, SurfaceInput, SurfaceOptions, SurfaceResize,
        WidgetPlacement,
    },
};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) use self::tenant::Tenant;

#[derive(Default)]
pub struct Screen {
    contents: Mutex<Contents>,
    changed: Notify,
}

#[derive(Default)]
struct Contents {
    /// By the order in which they appeared.
    panels: BTreeMap<u64, Placed>,
    last_number: u64,
    entries: Vec<(Arc<str>, AppendTranscript)>,
}

/// A widget or a surface.
#[derive(Clone)]
pub struct Panel {
    pub number: u64,
    pub extension: Arc<str>,
    pub placement: Placement,
    /// As the extension wrote them, control characters included.
    pub lines: Arc<[FrameLine]>,
}

#[derive(Clone)]
pub enum Placement {
    Widget(WidgetPlacement),
    Surface(SurfaceOptions),
}

struct Placed {
    panel: Panel,
    owner: Peer,
    scope_id: Option<String>,
    id: String,
    open_sequence: u64,
    events_sent: u64,
    size: Option<(u32, u32)>,
}

impl Screen {
    /// Returns once something has changed since it last did.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Oldest first.
    pub fn panels(&self) -> Vec<Panel> {
        self.contents.lock().panels.values().map(|placed| placed.panel.clone()).collect()
    }

    /// Each with its extension's id.
    pub fn take_entries(&self) -> Vec<(Arc<str>, AppendTranscript)> {
        std::mem::take(&mut self.contents.lock().entries)
    }

    /// Fills in the input's address and sequence.
    pub fn send_input(&self, surface: u64, input: SurfaceInput) {
        if let Some(placed) = self.contents.lock().panels.get_mut(&surface) {
            placed.events_sent += 1;
            let _ = placed.owner.notify(&SurfaceInput {
                scope_id: placed.scope_id.clone(),
                id: placed.id.clone(),
                sequence: placed.events_sent,
                ..input
            });
        }
    }

    /// Its extension is told only of a new size.
    pub fn set_size(&self, surface: u64, width: u32, height: u32) {
        if let Some(placed) = self.contents.lock().panels.get_mut(&surface)
            && placed.size.replace((width, height)) != Some((width, height))
        {
            placed.events_sent += 1;
            let _ = placed.owner.notify(&SurfaceResize {
                scope_id: placed.scope_id.clone(),
                id: placed.id.clone(),
                sequence: placed.events_sent,
                width,
                height,
            });
        }
    }

    pub fn close(&self, surface: u64) {
        if let Some(Placed { owner, scope_id, id, open_sequence, .. }) =
            self.contents.lock().panels.remove(&surface)
        {
            let _ = owner.notify(&SurfaceClosed { scope_id, id, open_sequence });
        }
    }
}
