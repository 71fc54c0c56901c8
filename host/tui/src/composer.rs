//! Where the user types: several lines, history, and completion of slash commands.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use crate::text::inert;

const MAX_HISTORY: usize = 1000;

#[derive(Clone)]
pub struct Completion {
    /// Without the slash.
    pub name: String,
    pub detail: String,
}

pub struct Composer {
    pub field: TextArea<'static>,
    /// Oldest first.
    history: Vec<String>,
    /// The entry that is shown, and the text that it has displaced.
    recalled: Option<(usize, String)>,
    pub catalogue: Vec<Completion>,
    pub chosen: usize,
}

pub fn field(text: &str, placeholder: &str) -> TextArea<'static> {
    let mut field = TextArea::default();
    field.set_cursor_line_style(Style::new());
    field.set_wrap_mode(WrapMode::WordOrGlyph);
    field.set_placeholder_text(placeholder);
    paste(&mut field, text);
    field
}

/// Terminals send a pasted line break as a carriage return.
pub fn paste(field: &mut TextArea, text: &str) {
    field.insert_str(inert(&text.replace("\r\n", "\n").replace('\r', "\n")));
}

impl Composer {
    pub fn new() -> Self {
        Self {
            field: field("", "Ask, or type / for commands"),
            history: Vec::new(),
            recalled: None,
            catalogue: Vec::new(),
            chosen: 0,
        }
    }

    pub fn text(&self) -> String {
        self.field.lines().join("\n")
    }

    pub fn set_text(&mut self, text: &str) {
        self.field.clear();
        paste(&mut self.field, text);
        self.chosen = 0;
    }

    pub fn remember(&mut self, text: String) {
        self.history.retain(|earlier| *earlier != text);
        self.history.push(text);
        self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
    }

    /// While a command's name is being typed: the exact one, those that start so, and the rest.
    pub fn completions(&self) -> Vec<&Completion> {
        let ([line], None) = (self.field.lines(), &self.recalled) else { return Vec::new() };
        let Some(typed) =
            line.strip_prefix('/').filter(|name| !name.contains(' ')).map(str::to_lowercase)
        else {
            return Vec::new();
        };
        let mut found: Vec<&Completion> = self
            .catalogue
            .iter()
            .filter(|entry| entry.name.to_lowercase().contains(&typed))
            .collect();
        found.sort_by_key(|entry| {
            (!entry.name.eq_ignore_ascii_case(&typed), !entry.name.starts_with(&typed))
        });
        found
    }

    /// Returns the text if the key has sent it.
    pub fn press(&mut self, key: KeyEvent) -> Option<String> {
        let names: Vec<String> =
            self.completions().iter().map(|entry| format!("/{}", entry.name)).collect();
        let cursor = self.field.cursor();
        match (key.code, names.get(self.chosen)) {
            (KeyCode::Up, Some(_)) => self.chosen = (self.chosen + names.len() - 1) % names.len(),
            (KeyCode::Down, Some(_)) => self.chosen = (self.chosen + 1) % names.len(),
            (KeyCode::Tab, Some(name)) => self.set_text(&format!("{name} ")),
            (KeyCode::Enter, _) if !key.modifiers.is_empty() => self.field.insert_newline(),
            (KeyCode::Char('j'), _) if key.modifiers == KeyModifiers::CONTROL => {
                self.field.insert_newline()
            }
            (KeyCode::Char('u'), _) if key.modifiers == KeyModifiers::CONTROL => {
                _ = self.field.delete_line_by_head()
            }
            // A command can run programs, so a name that was only guessed at is not sent at once.
            (KeyCode::Enter, Some(name)) if *name != self.text() => {
                self.set_text(&format!("{name} "))
            }
            (KeyCode::Enter, _) => {
                let text = Some(self.text().trim().to_owned()).filter(|text| !text.is_empty())?;
                self.remember(text.clone());
                self.recalled = None;
                self.set_text("");
                return Some(text);
            }
            (KeyCode::Up | KeyCode::Down, _) => {
                self.field.move_cursor(if key.code == KeyCode::Up {
                    CursorMove::Up
                } else {
                    CursorMove::Down
                });
                if self.field.cursor() == cursor {
                    self.recall(key.code == KeyCode::Up);
                }
            }
            _ if self.field.input(key) => {
                self.chosen = 0;
                // The entry is the draft now, and the one that it displaced can be recalled.
                if let Some((_, draft)) =
                    self.recalled.take().filter(|(_, draft)| !draft.is_empty())
                {
                    self.remember(draft);
                }
            }
            _ => {}
        }
        None
    }

    fn recall(&mut self, is_earlier: bool) {
        let (shown, draft) =
            self.recalled.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let wanted = if is_earlier { shown.saturating_sub(1) } else { shown + 1 };
        match self.history.get(wanted).cloned() {
            Some(entry) => {
                self.set_text(&entry);
                self.recalled = Some((wanted, draft));
            }
            None if shown < self.history.len() => self.set_text(&draft),
            None => {}
        }
    }
}
