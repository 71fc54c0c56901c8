//! Extensions' dialogs, as prompts on the terminal.

use futures_util::future::BoxFuture;
use kodelet_host::{
    Dialog, UserInterface,
    wire::{ConfirmRequest, DialogResponse, InputRequest, SelectRequest},
};

use super::{Terminal, inert_line, prompt::Turn, say};

impl UserInterface for Terminal {
    fn dialog<'a>(&'a self, extension: &'a str, dialog: Dialog) -> BoxFuture<'a, DialogResponse> {
        Box::pin(async move {
            let mut speaker =
                Speaker { turn: self.turn().await, mark: format!("[{}] ", inert_line(extension)) };
            let with_value = |value| DialogResponse::submitted(Some(value));
            let response = match dialog {
                Dialog::Input(request) => speaker.input(request).await.map(with_value),
                Dialog::Select(request) => speaker.select(request).await.map(with_value),
                Dialog::Confirm(request) => {
                    speaker.confirm(request).await.then(DialogResponse::confirmed)
                }
                Dialog::Notify(request) => {
                    speaker.show([request.title, Some(request.message)]);
                    Some(DialogResponse::submitted(None))
                }
            };
            response.unwrap_or_else(DialogResponse::dismissed)
        })
    }
}

/// Marks every line with the extension's id, so that no dialog can pass for an approval.
struct Speaker<'a> {
    turn: Turn<'a>,
    mark: String,
}

impl Speaker<'_> {
    fn show(&self, texts: impl IntoIterator<Item = Option<String>>) {
        for text in texts.into_iter().flatten() {
            text.lines().for_each(|line| say(&format!("{}{line}", self.mark)));
        }
    }

    async fn ask(&self, hint: &str) -> Option<String> {
        self.turn.ask(&format!("{}{}> ", self.mark, inert_line(hint))).await
    }

    async fn input(&mut self, request: InputRequest) -> Option<String> {
        if request.secret {
            self.turn.hide_typing().ok()?;
        }
        self.show([Some(request.title), request.message, request.help_text]);
        let hint = request
            .default_value
            .as_ref()
            .filter(|_| !request.secret)
            .or(request.placeholder.as_ref());
        let typed = self.ask(&hint.map(|hint| format!("({hint})")).unwrap_or_default()).await?;
        let value =
            if typed.is_empty() { request.default_value.unwrap_or_default() } else { typed };
        (!(request.required && value.is_empty())).then_some(value)
    }

    async fn confirm(&self, request: ConfirmRequest) -> bool {
        self.show([Some(request.title), request.message]);
        let Some(typed) = self.ask("[y/N]").await.map(|typed| typed.trim().to_lowercase()) else {
            return false;
        };
        let is_button =
            request.confirm_button_text.is_some_and(|text| text.to_lowercase() == typed);
        matches!(typed.as_str(), "y" | "yes" | "1") || is_button && !typed.is_empty()
    }

    /// Takes a number or an option's text; an empty line dismisses.
    async fn select(&self, request: SelectRequest) -> Option<String> {
        let options = request.options;
        self.show([Some(request.title), request.message]);
        self.show(
            (1..)
                .zip(&options)
                .map(|(number, option)| Some(format!("  {number}. {}", inert_line(option)))),
        );
        loop {
            let typed = self.ask(&format!("[1-{}]", options.len())).await?;
            let typed = Some(typed.trim()).filter(|typed| !typed.is_empty())?;
            let by_number =
                typed.parse::<usize>().ok().and_then(|number| options.get(number.checked_sub(1)?));
            if let Some(choice) =
                by_number.or_else(|| options.iter().find(|o| o.eq_ignore_ascii_case(typed)))
            {
                return Some(choice.clone());
            }
        }
    }
}
