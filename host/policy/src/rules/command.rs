//! Patterns over one simple command. Allowing reads them narrowly, and denying broadly.

use wildmatch::WildMatch;

use super::text::TextPattern;
use crate::{
    Verdict,
    shell::{Certainty, Command, Word, base_name, join},
};

/// Git's own options that take no value, so that `git --no-pager log clean` is not `git clean`.
const VALUELESS_OPTIONS: [&str; 5] =
    ["--no-pager", "--paginate", "--bare", "--no-optional-locks", "--literal-pathspecs"];
const OPERATORS: [&str; 7] = ["&&", "||", "|", ";", ">", ">>", "&"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    No,
    /// It depends on a word that is known only when the command runs.
    Maybe,
    Yes,
}

#[derive(Debug)]
pub(crate) struct CommandPattern {
    /// Never empty.
    words: Vec<String>,
    /// The program that every matching command runs, unless the pattern leaves that open.
    key: Option<String>,
    whole: TextPattern,
    as_written: TextPattern,
}

impl CommandPattern {
    pub fn new(pattern: &str, home: &str) -> Self {
        // `git:*` is how Claude Code writes `git *`.
        let pattern = pattern
            .strip_suffix(":*")
            .filter(|stem| !stem.contains(" run "))
            .map_or_else(|| pattern.to_owned(), |stem| format!("{stem} *"));
        let words =
            shlex::split(&pattern).filter(|words| !words.is_empty() && !pattern.contains('#'));
        let mut words = words.unwrap_or_else(|| pattern.split(' ').map(str::to_owned).collect());
        for word in words.iter_mut().filter(|word| *word == "~" || word.starts_with("~/")) {
            word.replace_range(..1, home);
        }
        let mut new = Self {
            key: None,
            whole: TextPattern::new(&words.join(" ")),
            as_written: TextPattern::new(&pattern),
            words,
        };
        let is_open = new.words[0].contains(['*', '?', '=']) || new.spans_commands();
        new.key = (!is_open).then(|| base_name(&new.words[0]).to_owned());
        new
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub fn flaw(&self, verdict: Verdict) -> Option<&'static str> {
        if verdict != Verdict::Allow {
            None
        } else if self.spans_commands() {
            Some("each command is judged by itself; write one rule for each")
        } else {
            (self.words[0].contains('=') || self.words.iter().any(|word| word.contains(['$', '`'])))
                .then_some("no rule allows a command that sets or expands a variable")
        }
    }

    pub fn has_wildcard(&self) -> bool {
        self.words.iter().any(|word| word.contains(['*', '?']))
    }

    fn spans_commands(&self) -> bool {
        self.words
            .iter()
            .any(|word| OPERATORS.contains(&word.as_str()) || word.ends_with(';') && word.len() > 1)
    }

    /// For allowing: the command as it is written, program path and all.
    pub fn describes(&self, command: &Command) -> bool {
        let program = &command.words[0].text;
        // `rm build/*` is meant to stay in that folder.
        let climbs = |text: &str| text.split('/').any(|name| name == "..");
        let leaves_folder = || {
            self.words.iter().any(|word| word.contains("/*"))
                && !self.words.iter().any(|word| climbs(word))
                && command.words.iter().any(|word| climbs(&word.text))
        };
        !program.contains(' ') && self.whole.matches(command.text()) && !leaves_folder()
    }

    /// For denying a pattern that is about more than one command, such as `curl * | sh`.
    pub fn describes_text(&self, script: &str) -> bool {
        self.key().is_none() && self.as_written.matches(script.trim())
    }

    /// For denying: whatever path the program has, past options that come before a subcommand,
    /// and with the pattern's own options in any position.
    pub fn resembles(&self, command: &Command) -> Likeness {
        let (program, arguments) = (command.program(), command.arguments());
        if self.whole.matches(command.text()) {
            return Likeness::Yes;
        }
        if !(self.key() == Some(program)
            || WildMatch::new(base_name(&self.words[0])).matches(program) && !self.spans_commands())
        {
            return Likeness::No;
        }
        let subcommands = self.words[1..]
            .iter()
            .take_while(|word| !word.starts_with('-') && !word.contains(['*', '?']))
            .count();
        let (subcommands, rest) = self.words[1..].split_at(subcommands);

        if subcommands.first().is_some_and(|first| {
            !arguments.iter().any(|word| word.text == *first || could_be(word, first))
        }) {
            return Likeness::No;
        }

        let mut best = Likeness::No;
        let mut positions = vec![0];
        for subcommand in subcommands {
            let mut reached = Vec::new();
            let mut is_candidate = vec![false; arguments.len() + 2];
            positions.iter().for_each(|&position| is_candidate[position] = true);
            for (position, word) in arguments.iter().enumerate() {
                if !is_candidate[position] {
                    continue;
                }
                if word.text == *subcommand {
                    reached.push(position + 1);
                } else if could_be(word, subcommand) {
                    best = Likeness::Maybe;
                } else if word.text.starts_with(['-', '+']) {
                    is_candidate[position + 1] = true;
                    is_candidate[position + 2] |= !word.text.contains('=')
                        && !VALUELESS_OPTIONS.contains(&word.text.as_str());
                }
            }
            positions = reached;
        }
        positions
            .into_iter()
            .take(8)
            .map(|position| rest_resembles(rest, &arguments[position..]))
            .fold(best, Likeness::max)
    }
}

fn rest_resembles(pattern: &[String], arguments: &[Word]) -> Likeness {
    let is_open_ended = pattern.last().is_some_and(|last| last == "*");
    let wanted = pattern.iter().filter(|word| *word != "*");
    let is_present = |wanted: &String| {
        let letters = wanted
            .strip_prefix('-')
            .filter(|letters| letters.chars().all(|c| c.is_ascii_alphabetic()));
        letters.is_some_and(|letters| {
            letters.chars().all(|letter| arguments.iter().any(|word| gives_flag(word, letter)))
        }) || arguments.iter().any(|word| {
            WildMatch::new(wanted).matches(&word.text)
                || word.text.split('=').next() == Some(wanted)
        })
    };
    let has_options = pattern.iter().any(|word| word.starts_with('-'));
    let is_in_any_order = has_options
        && (is_open_ended
            || arguments.iter().filter(|w| !w.is_option()).count()
                == pattern.iter().filter(|w| !w.starts_with('-')).count());
    if TextPattern::new(&pattern.join(" ")).matches(&join(arguments))
        || is_in_any_order && wanted.clone().all(is_present)
    {
        Likeness::Yes
    } else if arguments.iter().any(|word| {
        word.certainty == Certainty::Unknown || wanted.clone().any(|wanted| could_be(word, wanted))
    }) {
        Likeness::Maybe
    } else {
        Likeness::No
    }
}

fn could_be(word: &Word, wanted: &str) -> bool {
    match word.certainty {
        Certainty::Literal => false,
        Certainty::Glob => WildMatch::new(&word.text).matches(wanted),
        Certainty::Unknown => true,
    }
}

/// With the other spellings of the two that rules most often name.
fn gives_flag(word: &Word, letter: char) -> bool {
    match letter {
        'r' | 'R' => word.has_flag("rR") || word.text == "--recursive",
        'f' => word.has_flag("f") || word.text == "--force",
        _ => word.has_flag(letter.encode_utf8(&mut [0; 4])),
    }
}
