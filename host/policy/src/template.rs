//! A shell command with `{name}` placeholders whose values can never become shell syntax.

use std::path::Path;

use crate::shell::{Command, Script, Word};

/// Starts the harmless stand-in for a value.
const MARK: char = '\u{e000}';

/// Tried in every placeholder when a template is read. It breaks out of each kind of quoting.
const HOSTILE_VALUE: &str = "a b'c\"d;$(e)`f`\\\ng|*#";

#[derive(Debug, Clone)]
pub struct CommandTemplate {
    pieces: Vec<Piece>,
    arguments: usize,
}

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    /// An argument's number, and the quote that is open around it, if any.
    Value(usize, &'static str),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum TemplateError {
    #[error("`{{{0}}}` is not in `args`")]
    Undeclared(String),
    #[error(
        "a value could be read as code; use a placeholder only in a command's arguments, not with \
         arithmetic, backquotes, a here-document, `eval`, `ssh` or `sh -c` (pass it to a script instead)"
    )]
    Unsafe,
    #[error("a value holds a NUL byte, which no command can take")]
    Nul,
}

impl CommandTemplate {
    pub fn parse(template: &str, arguments: &[String]) -> Result<Self, TemplateError> {
        let (mut pieces, mut text, mut quote) = (Vec::new(), String::new(), "");
        // The quoting that was in force outside each `$(` that is still open.
        let mut outer_quotes = Vec::new();
        let mut rest = template;
        while let Some(character) = rest.chars().next() {
            let name = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .map(|(name, _)| name)
                .filter(|_| !text.ends_with('$'));
            if let Some(number) =
                arguments.iter().position(|argument| Some(argument.as_str()) == name)
            {
                pieces
                    .extend([Piece::Text(std::mem::take(&mut text)), Piece::Value(number, quote)]);
                rest = &rest[arguments[number].len() + 2..];
                continue;
            }
            if let Some(name) = name.filter(|name| {
                quote.is_empty()
                    && !name.is_empty()
                    && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            }) {
                return Err(TemplateError::Undeclared(name.to_owned()));
            }
            let mut length = character.len_utf8();
            match (character, quote) {
                ('\'', "") => quote = "'",
                ('"', "") => quote = "\"",
                ('\'', "'") | ('"', "\"") => quote = "",
                ('\\', "" | "\"") => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                ('(', "") => outer_quotes.push(""),
                ('(', "\"") if text.ends_with('$') => outer_quotes.push(std::mem::take(&mut quote)),
                (')', "") => quote = outer_quotes.pop().unwrap_or_default(),
                _ => {}
            }
            text.push_str(&rest[..length]);
            rest = &rest[length..];
        }
        pieces.push(Piece::Text(text));
        let template = Self { pieces, arguments: arguments.len() };
        template.render(&vec![HOSTILE_VALUE; arguments.len()])?;
        Ok(template)
    }

    /// Takes one value for each argument. The quoting is then checked with the shell parser: the
    /// result must be the same commands as with harmless values, word for word.
    pub fn render(&self, values: &[&str]) -> Result<String, TemplateError> {
        if values.iter().any(|value| value.contains('\0')) {
            return Err(TemplateError::Nul);
        }
        let marks: Vec<String> =
            (0..self.arguments).map(|number| format!("{MARK}{number}\u{e001}")).collect();
        let command = self.fill(values);
        let marked = self.fill(&marks.iter().map(String::as_str).collect::<Vec<_>>());
        let [expected, actual] =
            [&marked, &command].map(|text| Script::analyse(text, Path::new("/"), Path::new("/")));

        let with_values = |text: &str| {
            marks
                .iter()
                .zip(values)
                .fold(text.to_owned(), |text, (mark, value)| text.replace(mark, value))
        };
        let is_same = expected.commands.len() == actual.commands.len()
            && expected.commands.iter().zip(&actual.commands).all(|(expected, actual)| {
                expected.words.len() == actual.words.len()
                    && expected.words.iter().zip(&actual.words).all(|(expected, actual)| {
                        expected.certainty == actual.certainty
                            && (!expected.is_literal()
                                || with_values(&expected.text) == actual.text)
                    })
            });
        let has_values = self.pieces.len() > 1;
        let is_inert = expected.is_understood()
            && is_plain(&marked)
            && !expected.commands.iter().any(evaluates_a_value);
        if has_values && !(is_same && !expected.commands.is_empty() && is_inert) {
            return Err(TemplateError::Unsafe);
        }
        Ok(command)
    }

    fn fill(&self, values: &[&str]) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(number, quote) => {
                format!("{quote}'{}'{quote}", values[*number].replace('\'', r"'\''"))
            }
        };
        self.pieces.iter().map(piece).collect()
    }
}

/// In these places the shell does not treat single quotes as quotes, or evaluates what is in them.
fn is_plain(marked: &str) -> bool {
    let before_last_value = marked.rsplit_once(MARK).unwrap_or_default().0;
    // Arithmetic evaluates a variable's value too, wherever that was assigned.
    let has_arithmetic = ["((", "$[", "[["].iter().any(|opener| marked.contains(opener))
        || marked.split("${").skip(1).any(|rest| {
            let inside = rest.split('}').next().unwrap_or_default();
            inside.contains(['[', '!', '@']) && inside != "@"
                || inside.contains(':') && !inside.contains(":-")
        });
    !has_arithmetic
        && !["`", "$'"].iter().any(|opener| before_last_value.contains(opener))
        && !before_last_value.replace("<<<", "").contains("<<")
}

/// Bash evaluates the subscript in a variable's name, and `ssh` hands its words to another shell.
fn evaluates_a_value(command: &Command) -> bool {
    let has_value = |word: &Word| word.text.contains(MARK);
    let follows = |options: &[&str]| {
        command
            .words
            .windows(2)
            .any(|pair| options.contains(&pair[0].text.as_str()) && has_value(&pair[1]))
    };
    has_value(&command.words[0])
        || match command.unversioned_program() {
            "let" | "declare" | "typeset" | "local" | "readonly" => true,
            "ssh" | "read" | "unset" => command.words.iter().any(has_value),
            "printf" | "test" | "[" => follows(&["-v"]),
            "python" | "node" | "perl" | "ruby" | "php" => {
                follows(&["-c", "-e", "-p", "-r", "--eval"])
            }
            _ => false,
        }
}
