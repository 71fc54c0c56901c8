//! One process's part of the screen, which goes when the process does.

use std::{collections::HashMap, sync::Arc};

use kodelet_protocol::{
    peer::{Message, Peer, Responder, RpcError},
    wire::{
        Accepted, AppendTranscript, CloseSurface, FrameAck, FrameLine, Method, Notification,
        OpenSurface, RemoveWidget, SetWidget, SurfaceFrame, UiFrame, WidgetFrame,
    },
};

use super::{Panel, Placed, Placement, Screen};

const MAX_ID_BYTES: usize = 128;
const MAX_OPEN_PANELS: usize = 32;
/// Closed ones are remembered too, since their sequences must go on rising.
const MAX_KNOWN_PANELS: usize = 4096;
const MAX_FRAME_LINES: usize = 2000;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_WAITING_ENTRIES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Widget,
    Surface,
}

enum Change<'a> {
    Place(Placement, &'a Peer, UiFrame),
    Redraw(UiFrame),
    Remove(u64),
}

#[derive(Default)]
struct Known {
    sequence: u64,
    number: u64,
}

pub(crate) struct Tenant {
    /// Without one, everything is declined.
    screen: Option<Arc<Screen>>,
    extension: Arc<str>,
    known: HashMap<(Kind, String, String), Known>,
}

impl Tenant {
    pub const METHODS: [&str; 7] = [
        AppendTranscript::METHOD,
        SetWidget::METHOD,
        WidgetFrame::METHOD,
        RemoveWidget::METHOD,
        OpenSurface::METHOD,
        SurfaceFrame::METHOD,
        CloseSurface::METHOD,
    ];

    pub fn new(screen: Option<Arc<Screen>>, extension: Arc<str>) -> Self {
        Self { screen, extension, known: HashMap::new() }
    }

    pub fn answer(&mut self, message: &Message, responder: Responder) {
        if message.method() == AppendTranscript::METHOD {
            return responder.respond(
                message.params().map(|entry| self.append(entry.params).err()).map(|reason| {
                    Accepted { accepted: reason.is_none(), reason: reason.map(str::to_owned) }
                }),
            );
        }
        let answer = self.receive(message, Some(responder.peer()));
        responder.respond(answer);
    }

    /// `owner` is absent for a notification, which can only redraw.
    pub fn receive(
        &mut self,
        message: &Message,
        owner: Option<&Peer>,
    ) -> Result<FrameAck, RpcError> {
        let (kind, scope, id, change) = match (message.method(), owner) {
            (WidgetFrame::METHOD, _) => message
                .params::<WidgetFrame>()
                .map(|call| call.params)
                .map(|it| (Kind::Widget, it.scope_id, it.id, Change::Redraw(it.frame))),
            (SurfaceFrame::METHOD, _) => message
                .params::<SurfaceFrame>()
                .map(|call| call.params)
                .map(|it| (Kind::Surface, it.scope_id, it.id, Change::Redraw(it.frame))),
            (SetWidget::METHOD, Some(owner)) => {
                message.params::<SetWidget>().map(|call| call.params).map(|it| {
                    (
                        Kind::Widget,
                        it.scope_id,
                        it.id,
                        Change::Place(Placement::Widget(it.placement), owner, it.frame),
                    )
                })
            }
            (OpenSurface::METHOD, Some(owner)) => {
                message.params::<OpenSurface>().map(|call| call.params).map(|it| {
                    (
                        Kind::Surface,
                        it.scope_id,
                        it.id,
                        Change::Place(Placement::Surface(it.options), owner, it.frame),
                    )
                })
            }
            (RemoveWidget::METHOD, Some(_)) => message
                .params::<RemoveWidget>()
                .map(|call| call.params)
                .map(|it| (Kind::Widget, it.scope_id, it.id, Change::Remove(it.sequence))),
            (CloseSurface::METHOD, Some(_)) => message
                .params::<CloseSurface>()
                .map(|call| call.params)
                .map(|it| (Kind::Surface, it.scope_id, it.id, Change::Remove(it.sequence))),
            (method, _) => Err(RpcError::unknown_method(method)),
        }?;
        let key = (kind, scope.clone().unwrap_or_default(), id);
        let reason = self.apply(&key, scope, change).err().map(str::to_owned);
        Ok(FrameAck {
            accepted: reason.is_none(),
            latest_sequence: self.known.get(&key).map_or(0, |known| known.sequence),
            reason,
        })
    }

    fn screen(&self) -> Result<Arc<Screen>, &'static str> {
        self.screen.clone().ok_or("this host shows no widgets, surfaces or transcript")
    }

    fn append(&self, entry: AppendTranscript) -> Result<(), &'static str> {
        let screen = self.screen()?;
        let entries = &mut screen.contents.lock().entries;
        require(
            entry.message.len() + entry.title.as_ref().map_or(0, String::len) <= MAX_TEXT_BYTES,
            "the entry is over 1 MiB",
        )?;
        require(entries.len() < MAX_WAITING_ENTRIES, "too many entries are waiting to be shown")?;
        entries.push((self.extension.clone(), entry));
        screen.changed.notify_one();
        Ok(())
    }

    fn apply(
        &mut self,
        key: &(Kind, String, String),
        scope_id: Option<String>,
        change: Change,
    ) -> Result<(), &'static str> {
        let (screen, (kind, scope, id)) = (self.screen()?, key);
        require(
            (1..=MAX_ID_BYTES).contains(&id.len())
                && id.trim() == id
                && scope.len() <= MAX_ID_BYTES,
            "an id is 1 to 128 bytes, with no outer whitespace",
        )?;
        require(
            self.known.len() < MAX_KNOWN_PANELS || self.known.contains_key(key),
            "too many ids have been used",
        )?;
        let sequence = match &change {
            Change::Place(.., frame) | Change::Redraw(frame) => check_size(frame)?,
            Change::Remove(sequence) => *sequence,
        };
        let mut contents = screen.contents.lock();
        let open = contents
            .panels
            .values()
            .filter(|placed| Arc::ptr_eq(&placed.panel.extension, &self.extension))
            .count();
        let known = self.known.entry(key.clone()).or_default();
        require(sequence > known.sequence, "the sequence is stale")?;
        match (change, contents.panels.get_mut(&known.number)) {
            (Change::Redraw(frame), Some(placed)) => placed.panel.lines = frame.lines.into(),
            (Change::Redraw(_), None) => return Err("it is not open"),
            (Change::Remove(_), None) if *kind == Kind::Surface => return Err("it is not open"),
            (Change::Remove(_), _) => drop(contents.panels.remove(&known.number)),
            (Change::Place(placement, _, frame), Some(placed)) => {
                (placed.panel.placement, placed.panel.lines) = (placement, frame.lines.into())
            }
            (Change::Place(placement, owner, frame), None) => {
                require(open < MAX_OPEN_PANELS, "32 widgets and surfaces are open already")?;
                contents.last_number += 1;
                known.number = contents.last_number;
                let panel = Panel {
                    number: known.number,
                    extension: self.extension.clone(),
                    placement,
                    lines: frame.lines.into(),
                };
                contents.panels.insert(
                    known.number,
                    Placed {
                        panel,
                        owner: owner.clone(),
                        scope_id,
                        id: id.clone(),
                        open_sequence: sequence,
                        events_sent: 0,
                        size: None,
                    },
                );
            }
        }
        known.sequence = sequence;
        screen.changed.notify_one();
        Ok(())
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        if let Some(screen) = &self.screen {
            let mut contents = screen.contents.lock();
            self.known.values().for_each(|known| drop(contents.panels.remove(&known.number)));
            screen.changed.notify_one();
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}

/// Returns its sequence.
fn check_size(frame: &UiFrame) -> Result<u64, &'static str> {
    let bytes = |line: &FrameLine| match line {
        FrameLine::Plain(text) => text.len(),
        FrameLine::Styled { spans } => spans.iter().map(|span| span.text.len() + 1).sum(),
    };
    require(
        frame.lines.len() <= MAX_FRAME_LINES
            && frame.lines.iter().map(bytes).sum::<usize>() <= MAX_TEXT_BYTES,
        "a frame is over 2,000 lines or 1 MiB",
    )
    .map(|()| frame.sequence)
}
