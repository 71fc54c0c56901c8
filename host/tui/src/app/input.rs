//! Who gets a key, a paste or the mouse: a question, else a surface, else the chat.

use std::{io, sync::Arc, time::Instant};

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind,
};
use kodelet_host::wire::{SurfaceInput, SurfaceInputKind};

use super::{Chat, Done, Phase};
use crate::{
    composer::paste,
    panels,
    questions::{Form, Question},
    terminal::Terminal,
};

const WHEEL_LINES: isize = 3;
/// No shortcut can take these from the user.
pub const RESERVED_KEYS: [&str; 5] = ["ctrl+c", "ctrl+d", "ctrl+j", "ctrl+l", "ctrl+o"];

impl Chat {
    /// Returns whether the screen may have changed.
    pub(super) fn take(&mut self, event: Event, terminal: &mut Terminal) -> io::Result<bool> {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return Ok(false),
            Event::Key(key) if panels::key_name(key) == "ctrl+l" => terminal.forget_contents()?,
            Event::Key(key) => self.press(key),
            Event::Paste(text) => self.paste(text),
            Event::Mouse(mouse) => return Ok(self.point(mouse)),
            _ => {}
        }
        Ok(true)
    }

    fn press(&mut self, key: KeyEvent) {
        let name = panels::key_name(key);
        if !self.shared.read().questions.is_empty() {
            return self.press_at_question(key, &name);
        }
        if let Some(surface) = self.focus {
            self.screen.send_input(surface, panels::key_input(key));
            return if name == "ctrl+c" {
                self.screen.close(surface)
            };
        }
        let page = self.places.transcript.height.saturating_sub(1).max(1) as isize;
        match name.as_str() {
            "esc" | "ctrl+c" if matches!(self.phase, Phase::Running { .. }) => self.cancel(),
            "ctrl+c" if let Some((surface, _)) = self.places.surfaces.last() => {
                self.screen.close(*surface)
            }
            "ctrl+c" | "ctrl+d" if self.composer.field.is_empty() => self.is_leaving = true,
            "ctrl+c" => {
                self.composer.remember(self.composer.text());
                self.composer.set_text("");
            }
            "esc" => self.shared.read().transcript.follow(),
            "pgup" => self.scroll(-page),
            "pgdown" => self.scroll(page),
            "ctrl+o" => self.shared.read().transcript.is_unfolded ^= true,
            _ if self.run_shortcut(&name) => {}
            _ => self.compose(key),
        }
    }

    fn compose(&mut self, key: KeyEvent) {
        if key.code == KeyCode::Char('/') && self.composer.field.is_empty() {
            self.composer.catalogue = self.completions();
        }
        if let Some(text) = self.composer.press(key) {
            self.submit(text);
        }
    }

    /// Words go to the composer, also when they start with a letter that would be an answer.
    fn press_at_question(&mut self, key: KeyEvent, name: &str) {
        let mut question = self.shared.read().questions.remove(0);
        let typed = key.code.as_char().filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty());
        let mut for_composer: Vec<KeyEvent> = Vec::new();
        let unanswered = match (name, typed) {
            ("ctrl+c", _) => return self.cancel(),
            ("esc", _) => question.press(key),
            ("pgup" | "pgdown", _) if question.pressed.is_none() => question.press(key),
            ("enter", _)
                if question.was_listening
                    && matches!(question.form, Form::Keys(_))
                    && let Some(answer) = self
                        .spelled_answer()
                        .filter(|&answer| answer == 'n' || !question.is_unread) =>
            {
                self.composer.set_text("");
                question.pressed = Some(answer);
                question.press(key)
            }
            ("tab", _) if !question.is_listening => {
                question.is_listening = true;
                Some(question)
            }
            (_, Some(typed))
                if question.is_listening
                    && question.pressed.is_none()
                    && question.offers(typed) =>
            {
                if !question.is_unread || typed.eq_ignore_ascii_case(&'n') {
                    (question.pressed, question.still_since) = (Some(typed), Some(Instant::now()));
                }
                Some(question)
            }
            // It may be the secret, which must not reach the composer.
            _ if question.is_secret() && !question.is_listening => Some(question),
            _ if question.is_listening
                && (typed.is_none() && question.pressed.is_none()
                    || name == "enter"
                    || matches!(question.form, Form::Text { .. })) =>
            {
                question.press(key)
            }
            _ => {
                for_composer.extend(question.stop_listening().into_iter().chain([key]));
                Some(question)
            }
        };
        self.shared.read().questions.splice(..0, unanswered);
        for_composer.into_iter().for_each(|key| self.compose(key));
    }

    fn spelled_answer(&self) -> Option<char> {
        let word = self.composer.text().trim().to_lowercase();
        word.chars().next().filter(|_| word == "yes" || word == "no")
    }

    fn cancel(&self) {
        if let Phase::Running { cancellation, .. } = &self.phase {
            cancellation.cancel();
        }
    }

    /// Returns whether the key is one.
    fn run_shortcut(&mut self, key: &str) -> bool {
        let Some(session) =
            self.session.as_ref().filter(|_| key.len() > 1 && !RESERVED_KEYS.contains(&key))
        else {
            return false;
        };
        let Some(shortcut) = session
            .agent
            .host
            .shortcuts()
            .into_iter()
            .find(|shortcut| shortcut.definition.key == key)
        else {
            return false;
        };
        let (context, shared) =
            (Arc::new(session.agent.context_for(&session.conversation)), self.shared.clone());
        self.jobs.push(Box::pin(async move {
            let outcome = shortcut.run(context).await;
            let message = outcome.map_err(|failure| {
                shared.edit().warn(&format!("extension `{}` {failure}", shortcut.extension_id()))
            });
            message.ok().flatten().map_or(Done::Nothing, Done::Submitted)
        }));
        true
    }

    /// Pasted text never answers a question by key.
    fn paste(&mut self, text: String) {
        let mut state = self.shared.read();
        match (state.questions.first_mut(), self.focus) {
            (Some(Question { form: Form::Text { field, .. }, is_listening, .. }), _) => {
                paste(field, text.trim_end_matches(['\r', '\n']));
                *is_listening = true;
            }
            (Some(question), _) => {
                question.stop_listening().into_iter().for_each(|key| _ = self.composer.press(key));
                paste(&mut self.composer.field, &text);
            }
            (None, Some(surface)) => self.screen.send_input(
                surface,
                SurfaceInput {
                    text: Some(text),
                    ..panels::input(SurfaceInputKind::Key, KeyModifiers::NONE)
                },
            ),
            _ => paste(&mut self.composer.field, &text),
        }
    }

    fn point(&mut self, mouse: MouseEvent) -> bool {
        let under = self
            .places
            .surfaces
            .iter()
            .rev()
            .find(|(_, area)| area.contains((mouse.column, mouse.row).into()));
        match (under, mouse.kind) {
            (Some((surface, area)), _) => {
                self.screen.send_input(*surface, panels::mouse_input(mouse, *area))
            }
            (None, MouseEventKind::ScrollUp) => self.scroll(-WHEEL_LINES),
            (None, MouseEventKind::ScrollDown) => self.scroll(WHEEL_LINES),
            _ => {}
        }
        matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown)
    }

    fn scroll(&self, lines: isize) {
        let (mut state, area) = (self.shared.read(), self.places.transcript);
        match state.questions.first_mut() {
            Some(question) => question.shift(lines),
            None if lines < 0 => {
                state.transcript.scroll_up(lines.unsigned_abs(), area.width, area.height)
            }
            None => state.transcript.scroll_down(lines.unsigned_abs(), area.width),
        }
    }
}
