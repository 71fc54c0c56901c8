//! The chat's loop. It sleeps until a key, a change or a finished job wakes it.

mod commands;
mod input;
mod session;

use std::{
    io,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use crossterm::event::EventStream;
use futures_util::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use kodelet_agent::{AgentError, Beginning, Finish, Session};
use kodelet_host::{
    Placement, Screen,
    policy::{Mode, Tier},
    wire::SurfaceInputKind,
};
use ratatui::{
    style::Stylize,
    text::{Line, Span},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Notices, Workspace,
    composer::Composer,
    panels,
    state::Shared,
    terminal::Terminal,
    text::inert_line,
    transcript::{ACCENT, CAUTION, FAINT},
    view::{self, Places, Scene},
};

/// Changes that come faster are drawn together. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(16);

pub struct Chat {
    workspace: Arc<dyn Workspace>,
    shared: Arc<Shared>,
    screen: Arc<Screen>,
    composer: Composer,
    places: Places,
    /// The surface that has the keyboard.
    focus: Option<u64>,
    session: Option<Arc<Session>>,
    phase: Phase,
    /// Ends the following of the current session's files.
    following: CancellationToken,
    is_outdated: bool,
    /// What the user has chosen with `/plan` and `/auto`.
    stance: (Option<Mode>, Option<Tier>),
    jobs: FuturesUnordered<LocalBoxFuture<'static, Done>>,
    is_leaving: bool,
}

enum Phase {
    Idle,
    /// With what was sent meanwhile.
    Opening(Vec<String>),
    Running {
        since: Instant,
        cancellation: CancellationToken,
    },
}

/// How a job has ended.
enum Done {
    Opened {
        session: Result<Session, String>,
        is_same: bool,
    },
    Started,
    Answered(Option<Result<Finish, AgentError>>),
    SettingsChanged,
    Resume(String),
    /// A shortcut's message.
    Submitted(String),
    Nothing,
}

impl Chat {
    pub fn new(workspace: Arc<dyn Workspace>) -> Self {
        Self {
            workspace,
            shared: Arc::default(),
            screen: Arc::default(),
            composer: Composer::new(),
            places: Places::default(),
            focus: None,
            session: None,
            phase: Phase::Idle,
            following: CancellationToken::new(),
            is_outdated: false,
            stance: (None, None),
            jobs: FuturesUnordered::new(),
            is_leaving: false,
        }
    }

    pub fn notices(&self) -> Notices {
        Notices(self.shared.clone())
    }

    /// Opens the first session, before the terminal is taken. `prompt` is sent once it is ready.
    pub async fn open(
        &mut self,
        beginning: Beginning,
        prompt: Option<String>,
    ) -> Result<(), String> {
        let session = self.workspace.open(self.opening(beginning)).await?;
        session
            .agent
            .toolbox
            .recent_prompts()
            .into_iter()
            .for_each(|text| self.composer.remember(text));
        self.phase = Phase::Opening(prompt.into_iter().collect());
        self.adopt(session, false);
        Ok(())
    }

    /// Returns when the user leaves, or with what `interruption` gives. Then call [`close`](Self::close).
    pub async fn run<T>(&mut self, interruption: impl Future<Output = T>) -> io::Result<Option<T>> {
        let (mut terminal, mut events, mut interruption) =
            (Terminal::take()?, EventStream::new(), pin!(interruption));
        let (shared, screen) = (self.shared.clone(), self.screen.clone());
        let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
        while !self.is_leaving {
            if due.is_some_and(|due| due <= Instant::now()) {
                self.draw(&mut terminal)?;
                (drawn, due) = (Instant::now(), self.next_tick());
            }
            let wanted = tokio::select! {
                biased;
                interrupted = &mut interruption => return Ok(Some(interrupted)),
                event = events.next() => {
                    let Some(event) = event else { break };
                    // Of keys that come faster than anyone types, only some are drawn.
                    self.take(event?, &mut terminal)?.then(|| drawn + FRAME / 8)
                }
                () = tokio::time::sleep_until(due.unwrap_or(drawn).into()), if due.is_some() => None,
                Some(done) = self.jobs.next() => {
                    self.conclude(done);
                    Some(drawn + FRAME)
                }
                () = shared.changed.notified() => Some(drawn + FRAME),
                () = screen.changed() => Some(drawn + FRAME),
            };
            due = due.into_iter().chain(wanted).min();
        }
        Ok(None)
    }

    /// Ends the run and the extensions. Returns the conversation's id, if it was stored.
    pub async fn close(mut self) -> Option<String> {
        self.jobs.clear();
        let session = self.session.take()?;
        session.close().await;
        (!session.conversation.is_empty()).then(|| session.conversation.header().id)
    }

    /// When the screen changes by itself: the clock of a run, or a question that starts to listen.
    fn next_tick(&self) -> Option<Instant> {
        match (self.shared.read().questions.first(), &self.phase) {
            (Some(question), _) => question.settles_at().filter(|_| {
                question.pressed.is_some()
                    || !question.is_listening && self.composer.field.is_empty()
            }),
            (None, Phase::Running { since, .. }) => {
                Some(*since + Duration::from_secs(since.elapsed().as_secs() + 1))
            }
            _ => None,
        }
    }

    fn draw(&mut self, terminal: &mut Terminal) -> io::Result<()> {
        let (panels, status) = (self.screen.panels(), self.status());
        let mut state = self.shared.read();
        for (extension, entry) in self.screen.take_entries() {
            state.quote_extension(&extension, entry.title.as_deref(), &entry.message);
        }
        state.questions.retain(|question| !question.is_abandoned());
        if !state.questions.is_empty() {
            let unanswered = state.questions.remove(0).settle(!self.composer.field.is_empty());
            state.questions.splice(..0, unanswered);
        }
        terminal.draw(|frame| {
            self.places = view::draw(
                frame,
                Scene { state: &mut state, composer: &self.composer, panels: &panels, status },
            )
        })?;

        for (surface, area) in &self.places.surfaces {
            self.screen.set_size(*surface, area.width.into(), area.height.into());
        }
        let mut capturing = panels.iter().filter(|panel| matches!(&panel.placement, Placement::Surface(options) if !options.non_capturing));
        let focus =
            capturing.next_back().filter(|_| state.questions.is_empty()).map(|panel| panel.number);
        if focus != self.focus {
            for (surface, kind) in
                [(self.focus, SurfaceInputKind::Blur), (focus, SurfaceInputKind::Focus)]
            {
                surface.into_iter().for_each(|surface| {
                    self.screen.send_input(
                        surface,
                        panels::input(kind, crossterm::event::KeyModifiers::NONE),
                    )
                });
            }
            self.focus = focus;
        }
        Ok(())
    }

    fn status(&self) -> [Line<'static>; 2] {
        let state = self.shared.read();
        let left = match &self.phase {
            Phase::Idle => Span::styled("/help", FAINT),
            Phase::Opening(_) => Span::styled("starting extensions…", ACCENT),
            Phase::Running { .. } if !state.questions.is_empty() => {
                Span::styled("waiting for you", CAUTION)
            }
            Phase::Running { since, .. } => Span::styled(
                format!(
                    "{} {}s · Esc cancels",
                    if state.is_thinking { "thinking" } else { "working" },
                    since.elapsed().as_secs()
                ),
                ACCENT,
            ),
        };
        let Some(session) = &self.session else { return [left.into(), Line::default()] };
        let stance = match session.agent.host.policy().stance() {
            (Mode::Plan, _) => "plan mode".cyan(),
            (_, Tier::Ask) => "auto: ask".dim(),
            (_, Tier::Write) => "auto: write".yellow(),
            (_, Tier::Full) => "auto: full".red(),
        };
        let facts = format!(
            "{} · {:.1}k tokens · ",
            inert_line(&session.agent.model.settings.model),
            state.tokens as f64 / 1000.0
        );
        [left.into(), Line::from(vec![facts.dim(), stance])]
    }
}
