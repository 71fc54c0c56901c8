//! The interface that outlives a handler: transcript entries, widgets and surfaces.

use std::collections::HashMap;

use kodelet_protocol::{
    peer::{CallError, Message},
    wire::{
        AppendTranscript, CloseSurface, FrameLine, Notification, OpenSurface,
        PersistentUiCapabilities, RemoveWidget, SetWidget, SurfaceClosed, SurfaceFrame,
        SurfaceInput, SurfaceOptions, SurfaceResize, UiCapabilities, UiFrame, WidgetPlacement,
    },
};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::{Context, ServiceError, Ui};

/// A surface whose events are not read misses those after this many.
const UNREAD_EVENTS: usize = 1024;

/// Scope and id.
type Key = (String, String);

/// The state of one connection's widgets and surfaces.
pub(crate) struct Screen(Mutex<State>);

struct State {
    offered: PersistentUiCapabilities,
    sequences: HashMap<Key, u64>,
    /// With the sequence of the frame that opened each.
    surfaces: HashMap<Key, (u64, mpsc::Sender<SurfaceEvent>)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SurfaceEvent {
    Input(SurfaceInput),
    Resize { width: u32, height: u32 },
}

impl Screen {
    pub fn new(&UiCapabilities { widgets, surfaces, transcript, .. }: &UiCapabilities) -> Self {
        let offered = PersistentUiCapabilities { widgets, surfaces, transcript };
        Self(Mutex::new(State { offered, sequences: HashMap::new(), surfaces: HashMap::new() }))
    }

    /// `None` if the notification is malformed or for no open surface.
    pub fn receive(&self, message: &Message) -> Option<()> {
        let mut state = self.0.lock();
        let (scope, id, event) = match message.method() {
            SurfaceInput::METHOD => {
                let input = message.params::<SurfaceInput>().ok()?.params;
                (input.scope_id.clone(), input.id.clone(), SurfaceEvent::Input(input))
            }
            SurfaceResize::METHOD => {
                let SurfaceResize { scope_id, id, width, height, .. } =
                    message.params().ok()?.params;
                (scope_id, id, SurfaceEvent::Resize { width, height })
            }
            SurfaceClosed::METHOD => {
                let SurfaceClosed { scope_id, id, open_sequence } = message.params().ok()?.params;
                let key = (scope_id.unwrap_or_default(), id);
                state
                    .surfaces
                    .retain(|open, (sequence, _)| *open != key || *sequence != open_sequence);
                return Some(());
            }
            PersistentUiCapabilities::METHOD => {
                state.offered = message.params().ok()?.params;
                return Some(());
            }
            _ => return None,
        };
        state.surfaces.get(&(scope.unwrap_or_default(), id))?.1.try_send(event).ok()
    }

    fn offered(&self) -> PersistentUiCapabilities {
        self.0.lock().offered.clone()
    }

    fn next_sequence(&self, key: &Key) -> u64 {
        *self
            .0
            .lock()
            .sequences
            .entry(key.clone())
            .and_modify(|sequence| *sequence += 1)
            .or_insert(1)
    }

    fn frame(&self, key: &Key, lines: impl IntoIterator<Item = impl Into<FrameLine>>) -> UiFrame {
        UiFrame {
            sequence: self.next_sequence(key),
            lines: lines.into_iter().map(Into::into).collect(),
        }
    }
}

/// On a host that shows no transcript or widgets, those calls do nothing.
impl Ui<'_> {
    pub async fn append_transcript(&self, message: impl Into<String>) -> Result<(), CallError> {
        if self.0.screen().offered().transcript {
            let entry = AppendTranscript {
                scope_id: Some(self.scope()),
                message: message.into(),
                title: None,
            };
            self.0.detached().request(&entry).await?;
        }
        Ok(())
    }

    pub async fn set_widget(
        &self,
        id: &str,
        placement: WidgetPlacement,
        lines: impl IntoIterator<Item = impl Into<FrameLine>>,
    ) -> Result<(), CallError> {
        let (screen, key) = (self.0.screen(), (self.scope(), id.to_owned()));
        if screen.offered().widgets {
            let frame = screen.frame(&key, lines);
            self.0
                .detached()
                .request(&SetWidget { scope_id: Some(key.0), id: key.1, placement, frame })
                .await?;
        }
        Ok(())
    }

    pub async fn remove_widget(&self, id: &str) -> Result<(), CallError> {
        let (screen, key) = (self.0.screen(), (self.scope(), id.to_owned()));
        if screen.offered().widgets {
            let sequence = screen.next_sequence(&key);
            self.0
                .detached()
                .request(&RemoveWidget { scope_id: Some(key.0), id: key.1, sequence })
                .await?;
        }
        Ok(())
    }

    /// An area of the screen that takes keys and the mouse until it is closed.
    pub async fn open_surface(
        &self,
        id: &str,
        options: SurfaceOptions,
    ) -> Result<Surface, ServiceError> {
        let (screen, key) = (self.0.screen(), (self.scope(), id.to_owned()));
        if !screen.offered().surfaces {
            return Err(ServiceError::Unavailable("surfaces"));
        }
        if screen.0.lock().surfaces.contains_key(&key) {
            return Err(ServiceError::Refused(format!("surface `{id}` is already open")));
        }
        let frame = screen.frame(&key, [""; 0]);
        let (sender, events) = mpsc::channel(UNREAD_EVENTS);
        screen.0.lock().surfaces.insert(key.clone(), (frame.sequence, sender));
        let surface = Surface { context: self.0.detached(), key: key.clone(), events };
        let answer = surface
            .context
            .request(&OpenSurface { scope_id: Some(key.0), id: key.1, options, frame })
            .await?;
        if answer.accepted {
            Ok(surface)
        } else {
            Err(ServiceError::Refused(answer.reason.unwrap_or_default()))
        }
    }

    fn scope(&self) -> String {
        self.0.call().ui_scope_id.clone().unwrap_or_default()
    }
}

/// Dropping it closes it.
pub struct Surface {
    context: Context,
    key: Key,
    events: mpsc::Receiver<SurfaceEvent>,
}

impl Surface {
    /// Replaces the whole content.
    pub fn draw(
        &self,
        lines: impl IntoIterator<Item = impl Into<FrameLine>>,
    ) -> Result<(), CallError> {
        let (scope, id) = self.key.clone();
        let frame = self.context.screen().frame(&self.key, lines);
        self.context.peer().notify(&SurfaceFrame { scope_id: Some(scope), id, frame })
    }

    /// `None` once the host has closed the surface.
    pub async fn next_event(&mut self) -> Option<SurfaceEvent> {
        self.events.recv().await
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        if self.events.is_closed() {
            return;
        }
        let (context, (scope, id)) = (self.context.clone(), self.key.clone());
        context.screen().0.lock().surfaces.remove(&self.key);
        let request = CloseSurface {
            scope_id: Some(scope),
            id,
            sequence: context.screen().next_sequence(&self.key),
        };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { context.request(&request).await });
        }
    }
}
