//! Approvals, dialogs and the chat's own lists: whatever waits for an answer mid-screen.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use futures_util::future::BoxFuture;
use kodelet_host::{
    Approval, ApprovalRequest, Approver, Dialog, UserInterface, tool::Preview, wire::DialogResponse,
};
use ratatui_textarea::TextArea;
use tokio::sync::oneshot;

use crate::{
    composer::field,
    state::Shared,
    text::inert_line,
    transcript::{CAUTION, EXTENSION, FAINT, PLAIN, Row, STRONG, diff_rows, rows},
};

/// A key answers a question only with this much stillness on either side, so that no word typed
/// for the composer or a surface can.
const SETTLING: Duration = Duration::from_millis(400);
/// Many sentences start with an `a`, and it grants the most.
const SETTLING_FOR_ALWAYS: Duration = Duration::from_millis(1500);
const PAGE: usize = 10;

#[derive(Clone, PartialEq)]
pub enum Asker {
    /// Has the screen before all others.
    Approval {
        is_diff: bool,
    },
    Chat,
    Extension(String),
}

pub struct Question {
    pub asker: Asker,
    pub title: String,
    pub body: Vec<Row>,
    /// Stays in view however long the body is.
    pub footer: Vec<Row>,
    pub form: Form,
    pub scroll: usize,
    /// Since when it has been on the screen with no key pressed. `None` until it is drawn.
    pub still_since: Option<Instant>,
    pub is_listening: bool,
    /// It has offered its keys, so a `yes` or `no` typed since is meant for it.
    pub was_listening: bool,
    /// The key that answers it, unless another follows.
    pub pressed: Option<char>,
    /// It cannot be agreed to before the end of its body has been on the screen.
    pub is_unread: bool,
    answer: oneshot::Sender<Answer>,
}

pub enum Form {
    /// Each key, and what it does.
    Keys(Vec<(char, String)>),
    List {
        options: Vec<String>,
        chosen: usize,
    },
    Text {
        field: Box<TextArea<'static>>,
        is_required: bool,
    },
}

pub enum Answer {
    Key(char),
    Choice(usize),
    Text(String),
}

impl Question {
    pub fn is_abandoned(&self) -> bool {
        self.answer.is_closed()
    }

    /// Whether the key is one of those that it offers.
    pub fn offers(&self, typed: char) -> bool {
        matches!(&self.form, Form::Keys(keys) if keys.iter().any(|(key, _)| typed.eq_ignore_ascii_case(key)))
    }

    pub fn is_secret(&self) -> bool {
        matches!(&self.form, Form::Text { field, .. } if field.mask_char().is_some())
    }

    /// The user is writing. Returns the key that seemed to be an answer, if there was one.
    pub fn stop_listening(&mut self) -> Option<KeyEvent> {
        self.was_listening |= self.is_listening;
        (self.is_listening, self.still_since) = (false, self.still_since.map(|_| Instant::now()));
        self.pressed.take().map(|first| KeyCode::Char(first).into())
    }

    /// When the keyboard will have been still for long enough.
    pub fn settles_at(&self) -> Option<Instant> {
        let is_always = self.pressed.is_some_and(|key| key.eq_ignore_ascii_case(&'a'));
        Some(self.still_since? + if is_always { SETTLING_FOR_ALWAYS } else { SETTLING })
    }

    /// Lets time pass: it starts to listen, or takes the key that no other has followed.
    pub fn settle(mut self, is_drafting: bool) -> Option<Self> {
        self.still_since.get_or_insert_with(Instant::now);
        let is_still = self.settles_at() <= Some(Instant::now());
        self.is_listening |= !is_drafting && (is_still || matches!(self.form, Form::Text { .. }));
        if is_still && self.pressed.is_some() {
            self.press(KeyCode::Enter.into())
        } else {
            Some(self)
        }
    }

    /// Returns it unless the key has answered or dismissed it.
    pub fn press(mut self, key: KeyEvent) -> Option<Self> {
        let answer = match (&mut self.form, key.code) {
            (_, KeyCode::Esc) => return None,
            (Form::Keys(_), KeyCode::Enter) if let Some(pressed) = self.pressed => {
                Answer::Key(pressed.to_ascii_lowercase())
            }
            (Form::List { chosen, options }, KeyCode::Enter) if !options.is_empty() => {
                Answer::Choice(*chosen)
            }
            (Form::Text { field, is_required }, KeyCode::Enter)
                if !(*is_required && field.is_empty()) =>
            {
                Answer::Text(field.lines().join("\n"))
            }
            (Form::Text { .. }, KeyCode::Enter) => return Some(self),
            (Form::Text { field, .. }, _) => {
                field.input(key);
                return Some(self);
            }
            (_, code) => {
                self.shift(match code {
                    KeyCode::Up => -1,
                    KeyCode::Down => 1,
                    KeyCode::PageUp => -(PAGE as isize),
                    KeyCode::PageDown => PAGE as isize,
                    KeyCode::Home => isize::MIN,
                    KeyCode::End => isize::MAX,
                    _ => 0,
                });
                return Some(self);
            }
        };
        let _ = self.answer.send(answer);
        None
    }

    /// Moves the choice in a list, and otherwise scrolls the body.
    pub fn shift(&mut self, distance: isize) {
        match &mut self.form {
            Form::List { options, chosen } => {
                *chosen =
                    chosen.saturating_add_signed(distance).min(options.len().saturating_sub(1))
            }
            _ => self.scroll = self.scroll.saturating_add_signed(distance),
        }
    }
}

impl Shared {
    /// `None` if it is dismissed. Dropping the future takes it off the screen.
    pub async fn ask(
        &self,
        asker: Asker,
        title: &str,
        [body, footer]: [Vec<Row>; 2],
        form: Form,
    ) -> Option<Answer> {
        struct Redraw<'a>(&'a Shared);
        impl Drop for Redraw<'_> {
            fn drop(&mut self) {
                self.0.changed.notify_one();
            }
        }
        let (_redraw, (answer, answered)) = (Redraw(self), oneshot::channel());
        {
            let questions = &mut self.edit().questions;
            let is_approval = |asker: &Asker| matches!(asker, Asker::Approval { .. });
            let position = if is_approval(&asker) {
                questions.iter().take_while(|other| is_approval(&other.asker)).count()
            } else {
                questions.len()
            };
            questions[position..].iter_mut().for_each(|covered| {
                (covered.still_since, covered.is_listening, covered.pressed) = (None, false, None)
            });
            let is_listening = asker == Asker::Chat && position == 0;
            questions.insert(
                position,
                Question {
                    is_unread: asker == Asker::Approval { is_diff: false },
                    pressed: None,
                    was_listening: false,
                    asker,
                    title: inert_line(title),
                    body,
                    footer,
                    form,
                    scroll: 0,
                    still_since: None,
                    is_listening,
                    answer,
                },
            );
        }
        answered.await.ok()
    }

    pub async fn choose(&self, title: &str, options: Vec<String>, chosen: usize) -> Option<usize> {
        match self
            .ask(Asker::Chat, title, Default::default(), Form::List { options, chosen })
            .await?
        {
            Answer::Choice(index) => Some(index),
            _ => None,
        }
    }
}

impl Approver for Shared {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval> {
        let body = match request.preview {
            Some(Preview::Diff(diff)) => diff_rows("", diff),
            Some(Preview::Command(command)) => command
                .split('\n')
                .enumerate()
                .flat_map(|(number, line)| {
                    rows(if number == 0 { "$ " } else { "> " }, FAINT, line, STRONG)
                })
                .collect(),
            None => rows("", PLAIN, request.input.on_one_line().as_str(), PLAIN),
        };
        let reasons = request.questions.iter().flat_map(|question| {
            rows(
                "",
                PLAIN,
                &inert_line(&format!("{} [{}]", question.reason, question.decided_by)),
                CAUTION,
            )
        });
        let always = request
            .questions
            .iter()
            .any(|question| question.can_be_answered_once())
            .then(|| ('a', "always for this tool".to_owned()));
        let keys = [Some(('y', "once".to_owned())), always, Some(('n', "no".to_owned()))]
            .into_iter()
            .flatten()
            .collect();
        let (title, text) = (format!("Approve {}?", request.tool), [body, reasons.collect()]);
        let asker = Asker::Approval { is_diff: matches!(request.preview, Some(Preview::Diff(_))) };
        Box::pin(async move {
            match self.ask(asker, &title, text, Form::Keys(keys)).await {
                Some(Answer::Key('y')) => Approval::Once,
                Some(Answer::Key('a')) => {
                    self.edit().inform(&format!(
                        "`{}` now runs unasked in this conversation.",
                        request.tool
                    ));
                    Approval::Always
                }
                _ => Approval::Declined,
            }
        })
    }
}

impl UserInterface for Shared {
    fn dialog<'a>(&'a self, extension: &'a str, dialog: Dialog) -> BoxFuture<'a, DialogResponse> {
        Box::pin(async move {
            let label = |text: &Option<String>, default: &str| {
                inert_line(text.as_deref().unwrap_or(default))
            };
            let (title, texts, form) = match &dialog {
                Dialog::Notify(notice) => {
                    self.edit().quote_extension(
                        extension,
                        notice.title.as_deref(),
                        &notice.message,
                    );
                    return DialogResponse::submitted(None);
                }
                Dialog::Confirm(it) => (
                    &it.title,
                    [&it.message, &None],
                    Form::Keys(vec![
                        ('y', label(&it.confirm_button_text, "yes")),
                        ('n', label(&it.cancel_button_text, "no")),
                    ]),
                ),
                Dialog::Select(it) => (
                    &it.title,
                    [&it.message, &None],
                    Form::List { options: it.options.clone(), chosen: 0 },
                ),
                Dialog::Input(it) => {
                    let mut field = field(
                        it.default_value.as_deref().unwrap_or_default(),
                        &label(&it.placeholder, ""),
                    );
                    it.secret.then(|| field.set_mask_char('•'));
                    (
                        &it.title,
                        [&it.message, &it.help_text],
                        Form::Text { field: field.into(), is_required: it.required },
                    )
                }
            };
            let body = rows("", PLAIN, title, STRONG)
                .into_iter()
                .chain(texts.into_iter().flatten().flat_map(|text| rows("", PLAIN, text, PLAIN)))
                .collect();
            match (
                self.ask(Asker::Extension(inert_line(extension)), "", [body, Vec::new()], form)
                    .await,
                dialog,
            ) {
                (Some(Answer::Key('y')), _) => DialogResponse::confirmed(),
                (Some(Answer::Text(text)), _) => DialogResponse::submitted(Some(text)),
                (Some(Answer::Choice(index)), Dialog::Select(select)) => {
                    DialogResponse::submitted(select.options.into_iter().nth(index))
                }
                _ => DialogResponse::dismissed(),
            }
        })
    }
}

impl crate::state::State {
    pub fn quote_extension(&mut self, extension: &str, title: Option<&str>, text: &str) {
        self.transcript.paragraph(rows(
            "◆ ",
            EXTENSION,
            &inert_line(&format!("[{extension}] {}", title.unwrap_or_default())),
            EXTENSION,
        ));
        self.transcript.push(rows("│ ", EXTENSION, text.trim_end(), PLAIN));
    }
}
