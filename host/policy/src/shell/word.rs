//! What a word stands for, and the commands hidden in it.

use brush_parser::{
    ParserOptions,
    word::{self, TildeExpr, WordPiece, WordPieceWithSource},
};

use super::Analysis;

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    /// With quotes removed. What the shell must expand stays as written.
    pub text: String,
    pub certainty: Certainty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Literal,
    /// File names that match it, with `*` and `?`.
    Glob,
    /// Any number of any words.
    Unknown,
}

impl Word {
    pub(crate) fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), certainty: Certainty::Literal }
    }

    pub(crate) fn unknown(text: impl Into<String>) -> Self {
        Self { text: text.into(), certainty: Certainty::Unknown }
    }

    pub fn is_literal(&self) -> bool {
        self.certainty == Certainty::Literal
    }

    pub(crate) fn is_option(&self) -> bool {
        self.text.starts_with('-') && self.text.len() > 1
    }

    /// Whether it is `-x`, or a cluster such as `-axz`, for one of these letters.
    pub(crate) fn has_flag(&self, letters: &str) -> bool {
        self.text.strip_prefix('-').is_some_and(|flags| {
            flags.chars().all(|flag| flag.is_ascii_alphanumeric())
                && flags.contains(|flag| letters.contains(flag))
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    Quoted,
}

impl Analysis {
    pub(super) fn word(&mut self, source: &str) -> Word {
        if source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=:,+@%".contains(&byte))
        {
            return Word::literal(source);
        }
        self.expand(source, word::parse(source, &ParserOptions::default()).ok(), Quoting::Bare)
    }

    /// Text in which quotes mean nothing and `$` does: a here-document, arithmetic, or the inside
    /// of `${…}`.
    pub(super) fn expanded_text(&mut self, source: &str) -> Word {
        self.expand(
            source,
            word::parse_heredoc(source, &ParserOptions::default()).ok(),
            Quoting::Quoted,
        )
    }

    fn expand(
        &mut self,
        source: &str,
        pieces: Option<Vec<WordPieceWithSource>>,
        quoting: Quoting,
    ) -> Word {
        let Some(pieces) = pieces else {
            self.doubt("one of its words cannot be parsed".to_owned());
            return Word::unknown(source);
        };
        let (mut word, mut bare) = (Word::literal(""), String::new());
        self.append(&mut word, &mut bare, source, &pieces, quoting);
        let encloses = |open, close| {
            bare.split_once(open).and_then(|(_, rest)| Some(rest.rsplit_once(close)?.0))
        };
        if encloses('{', '}').is_some_and(|list| list.contains(',') || list.contains(".."))
            || encloses('[', ']').is_some()
            || bare.contains('(')
        {
            word.certainty = Certainty::Unknown;
        } else if bare.contains(['*', '?']) {
            word.certainty = word.certainty.max(Certainty::Glob);
        }
        // Bash evaluates a subscript wherever it takes a variable's name, even from quoted text.
        if word.text.contains("[$(") || word.text.contains("[`") {
            self.doubt("it has a command inside a subscript".to_owned());
        }
        self.script.is_dynamic |= word.certainty == Certainty::Unknown;
        word
    }

    /// `bare` collects the unquoted text, in which globs and braces are live.
    fn append(
        &mut self,
        word: &mut Word,
        bare: &mut String,
        source: &str,
        pieces: &[WordPieceWithSource],
        quoting: Quoting,
    ) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).unwrap_or(source);
            let literal = match piece {
                WordPiece::Text(text) => {
                    if quoting == Quoting::Bare {
                        bare.push_str(text);
                    }
                    text
                }
                WordPiece::SingleQuotedText(text) => text,
                WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => text,
                WordPiece::EscapeSequence(escape) => escape[1..].trim_start_matches('\n'),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.append(word, bare, source, inner, Quoting::Quoted);
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => &self.home.to_string_lossy(),
                expansion => {
                    self.look_inside(expansion, written);
                    word.certainty = Certainty::Unknown;
                    written
                }
            };
            word.text.push_str(literal);
        }
    }

    fn look_inside(&mut self, expansion: &WordPiece, written: &str) {
        match expansion {
            WordPiece::CommandSubstitution(script) => self.substitution(script),
            WordPiece::BackquotedCommandSubstitution(_) => {
                let inner = written.get(1..written.len() - 1).unwrap_or_default();
                self.substitution(
                    &inner
                        .split("\\\\")
                        .map(|part| part.replace("\\`", "`").replace("\\$", "$"))
                        .collect::<Vec<_>>()
                        .join("\\"),
                );
            }
            WordPiece::ArithmeticExpression(expression) => self.arithmetic(&expression.value),
            WordPiece::ParameterExpansion(_) => {
                let Some(inner) =
                    written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'))
                else {
                    return;
                };
                if inner.ends_with("@P") || inner.contains("<(") || inner.contains(">(") {
                    self.doubt(format!("`{written}` can run commands"));
                }
                self.deeper(|analysis| drop(analysis.expanded_text(inner)));
            }
            _ => {}
        }
    }

    pub(super) fn arithmetic(&mut self, expression: &str) {
        self.script.is_dynamic = true;
        self.deeper(|analysis| drop(analysis.expanded_text(expression)));
    }

    fn substitution(&mut self, script: &str) {
        let wrapper = self.wrapper.take();
        self.nested_script(script);
        self.wrapper = wrapper;
    }
}
