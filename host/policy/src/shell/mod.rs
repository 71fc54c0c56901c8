//! Finds out what a shell script runs and writes, with a real parser.

mod files;
mod syntax;
mod word;
mod wrappers;

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

pub use self::word::{Certainty, Word};
use crate::Use;

/// Anything longer is not understood.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Of substitutions, wrappers and `sh -c` inside one another.
const MAX_DEPTH: usize = 24;
/// In all commands together, each counted again inside every wrapper. Past it none is unwrapped.
const MAX_WORDS: usize = 100_000;
/// The parser recurses and backtracks. A script with more constructs than this gets a thread with
/// a stack to match, and a time limit.
const PLAIN_CONSTRUCTS: usize = 6;
const MAX_CONSTRUCTS: usize = 20_000;
const MAX_BRACKET_DEPTH: usize = 200;
const STACK_BYTES_PER_CONSTRUCT: usize = 96 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// A thread that overruns cannot be stopped. While this many do, no further one is started.
const MAX_OVERRUNNING: usize = 2;

static OVERRUNNING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Script {
    pub text: String,
    /// Every simple command. A wrapper such as `sudo` comes before what it wraps.
    pub commands: Vec<Command>,
    /// Absolute, and otherwise as written. After a `cd`, a relative path is listed for each
    /// folder that the shell may be in.
    pub files: Vec<(PathBuf, Use)>,
    /// Written files whose names are known only when the script runs.
    pub(crate) unknown_writes: Vec<String>,
    pub(crate) folders: Vec<PathBuf>,
    /// What is removed, moved or copied with all that is in it, and whether that changes it.
    pub(crate) trees: Vec<(PathBuf, bool)>,
    /// Why it may run more than `commands`.
    pub(crate) doubt: Option<String>,
    /// It sets or expands variables, so its words do not tell the whole story.
    pub(crate) is_dynamic: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    /// Never empty.
    pub words: Vec<Word>,
    /// The words with spaces between them, which every pattern looks at.
    text: String,
    /// It does nothing but run other commands of this script, like `timeout` or `sh -c`.
    pub(crate) is_transparent: bool,
    /// The command that runs this one.
    pub(crate) wrapper: Option<usize>,
}

impl Command {
    pub(crate) fn of(words: Vec<Word>, wrapper: Option<usize>) -> Self {
        Self { text: join(&words), words, is_transparent: false, wrapper }
    }

    /// The base name.
    pub fn program(&self) -> &str {
        base_name(&self.words[0].text)
    }

    /// `python` for `python3.12`.
    pub(crate) fn unversioned_program(&self) -> &str {
        self.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    }

    pub fn arguments(&self) -> &[Word] {
        &self.words[1..]
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

/// What follows `$HOME/` in a path that starts with it.
pub(crate) fn after_home_variable(path: &str) -> Option<&str> {
    ["$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home))
}

pub(crate) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

pub(crate) fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The parser panics on some malformed text, which [`Script::analyse`] takes as not understood.
/// This keeps those panics from the process's current hook.
pub fn silence_parser_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("brush-parser")) {
            report(panic)
        }
    }));
}

impl Script {
    /// Never fails: what cannot be parsed is a script that is not understood.
    pub fn analyse(text: &str, cwd: &Path, home: &Path) -> Self {
        let unread = |doubt: &str| Self {
            text: text.to_owned(),
            doubt: Some(doubt.to_owned()),
            ..Self::default()
        };
        let constructs = count_constructs(text);
        if text.len() > MAX_SCRIPT_BYTES || constructs > MAX_CONSTRUCTS {
            return unread("it is too long to analyse");
        }
        if bracket_depth(text) > MAX_BRACKET_DEPTH {
            return unread("its brackets nest too deeply to analyse");
        }
        let analysis = Analysis::new(text, cwd, home);
        if constructs <= PLAIN_CONSTRUCTS {
            return std::panic::catch_unwind(|| analysis.run())
                .unwrap_or_else(|_| unread("it cannot be parsed"));
        }
        let overrunning = || OVERRUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        overrunning().retain(|thread| !thread.is_finished());
        let (sender, result) = mpsc::sync_channel(1);
        let parser =
            thread::Builder::new().stack_size((constructs + MAX_DEPTH) * STACK_BYTES_PER_CONSTRUCT);
        let thread = (overrunning().len() < MAX_OVERRUNNING)
            .then(move || parser.spawn(move || drop(sender.send(analysis.run()))));
        result.recv_timeout(TIME_LIMIT).unwrap_or_else(|_| {
            overrunning().extend(thread.into_iter().flatten());
            unread("it is too intricate to analyse")
        })
    }

    pub fn is_understood(&self) -> bool {
        self.doubt.is_none()
    }
}

/// An upper bound on how deep the parser can recurse, whatever is quoted.
fn count_constructs(text: &str) -> usize {
    const OPENERS: [&str; 8] =
        ["if", "while", "until", "for", "case", "select", "coproc", "function"];
    let keywords =
        text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| OPENERS.contains(word));
    let continuations = text.matches("\\\n").count();
    let is_test = text.contains("[[");
    let signs = text.bytes().filter(|&byte| {
        matches!(byte, b'(' | b'{' | b'[' | b'!') || is_test && matches!(byte, b'&' | b'|')
    });
    keywords.count() + continuations + signs.count()
}

/// An estimate that ignores quoting, to refuse absurd nesting at once.
fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'(' | b'{' | b'[' => *depth + 1,
            b')' | b'}' | b']' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The state of one walk over a script.
struct Analysis {
    script: Script,
    home: PathBuf,
    depth: usize,
    words: usize,
    /// The command whose arguments are being read as commands.
    wrapper: Option<usize>,
    /// A `cd` has gone somewhere that the text does not tell.
    is_lost: bool,
    /// The parser takes `( (x) )` for arithmetic, where bash runs `x`.
    has_spaced_parentheses: bool,
}

impl Analysis {
    fn new(text: &str, cwd: &Path, home: &Path) -> Self {
        let script =
            Script { text: text.to_owned(), folders: vec![cwd.to_owned()], ..Script::default() };
        Self {
            script,
            home: home.to_owned(),
            depth: 0,
            words: 0,
            wrapper: None,
            is_lost: false,
            has_spaced_parentheses: false,
        }
    }

    fn run(mut self) -> Script {
        let text = self.script.text.clone();
        if text.contains('\0') {
            self.doubt("it holds a NUL byte".to_owned());
        }
        self.nested_script(&text);
        self.script
    }

    fn doubt(&mut self, reason: String) {
        self.script.doubt.get_or_insert(reason);
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.doubt(format!("it nests more than {MAX_DEPTH} deep"));
        }
        if self.words > MAX_WORDS {
            return self.doubt("it is too long to analyse".to_owned());
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }
}
