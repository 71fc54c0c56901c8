//! Programs that run other commands.

use super::{Analysis, Command, Word, base_name, join};

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/// These change what later words mean, or make commands from text, in ways that are not followed.
const OPAQUE: [&str; 7] =
    ["alias", "hash", "enable", "parallel", "mapfile", "readarray", "compgen"];
const ASSIGNERS: [&str; 8] =
    ["export", "declare", "typeset", "local", "readonly", "read", "let", "unset"];

struct Wrapper {
    name: &'static str,
    /// Options that take the next word, separated by spaces.
    valued: &'static str,
    /// Words between the options and the command.
    operands: usize,
    /// Allowing the inner command is enough to allow it.
    is_transparent: bool,
}

const fn wrapper(
    name: &'static str,
    valued: &'static str,
    operands: usize,
    is_transparent: bool,
) -> Wrapper {
    Wrapper { name, valued, operands, is_transparent }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", 0, true),
    wrapper("command", "", 0, true),
    wrapper("env", "-u --unset -C --chdir -a --argv0", 0, true),
    wrapper("exec", "-a", 0, true),
    wrapper("nice", "-n --adjustment", 0, true),
    wrapper("nohup", "", 0, true),
    wrapper("stdbuf", "-i -o -e --input --output --error", 0, true),
    wrapper("timeout", "-s --signal -k --kill-after", 1, true),
    wrapper("busybox", "", 0, false),
    wrapper("caffeinate", "-t -w", 0, false),
    wrapper("chroot", "--userspec --groups", 1, false),
    wrapper("chrt", "", 1, false),
    wrapper("doas", "-u -C", 0, false),
    wrapper("flock", "-w --wait --timeout -E", 1, false),
    wrapper("ionice", "-c -n --class --classdata", 0, false),
    wrapper("setsid", "", 0, false),
    wrapper("strace", "-o -e -p -s -u -E -P", 0, false),
    wrapper(
        "sudo",
        "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U -r -t",
        0,
        false,
    ),
    wrapper("taskset", "", 1, false),
    wrapper("time", "-f --format -o --output", 0, false),
    wrapper("unshare", "-S -G -R -w", 0, false),
    wrapper("watch", "-n --interval", 0, false),
    wrapper(
        "xargs",
        "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
        0,
        false,
    ),
];

impl Analysis {
    /// Records one simple command, and whatever it goes on to run.
    pub(super) fn run_words(&mut self, words: Vec<Word>, input: Option<&Word>) {
        let Some(first) = words.first() else { return };
        if !first.is_literal() {
            self.doubt(format!("which program `{}` names is known only when it runs", first.text));
        }
        self.words += words.len();
        let index = self.script.commands.len();
        self.script.commands.push(Command::of(words.clone(), self.wrapper));
        let (program, arguments) = (base_name(&first.text), &words[1..]);
        self.note_file_arguments(program, arguments);

        let outer = self.wrapper.replace(index);
        let is_transparent = self.run_inner(program, arguments, input);
        self.wrapper = outer;
        // `./timeout` could be anything.
        let is_the_real_one =
            ["", "/bin/", "/usr/bin/"].contains(&first.text.trim_end_matches(program));
        let has_inner = self.script.commands.len() > index + 1;
        self.script.commands[index].is_transparent = is_transparent && is_the_real_one && has_inner;
    }

    /// Returns whether running those is all that the program does.
    fn run_inner(&mut self, program: &str, arguments: &[Word], input: Option<&Word>) -> bool {
        match program {
            _ if SHELLS.contains(&program) => return self.shell(program, arguments, input),
            _ if OPAQUE.contains(&program) && !arguments.is_empty() => {
                self.doubt(format!("what `{program}` leads to is not followed"))
            }
            _ if ASSIGNERS.contains(&program) => self.script.is_dynamic = true,
            "printf" => {
                self.script.is_dynamic |= arguments.iter().any(|word| word.text.starts_with("-v"))
            }
            "command" if arguments.first().is_some_and(|word| word.has_flag("vV")) => {}
            "eval" => self.run_text(program, arguments),
            "trap" => self.run_text(
                program,
                arguments.iter().find(|word| !word.is_option()).map_or(&[], std::slice::from_ref),
            ),
            "source" | "." => self.run_file(program, arguments.first()),
            "su" | "runuser" | "script" | "flock"
                if let Some(at) = arguments
                    .iter()
                    .position(|word| word.has_flag("c") || word.text == "--command") =>
            {
                self.run_text(program, arguments.get(at + 1..at + 2).unwrap_or_default());
            }
            "find" => self.find(arguments),
            _ if let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.name == program) => {
                return self.unwrap(wrapper, arguments, input);
            }
            _ => {}
        }
        false
    }

    fn unwrap(&mut self, wrapper: &Wrapper, arguments: &[Word], input: Option<&Word>) -> bool {
        let (mut rest, mut operands, mut has_options) = (arguments, wrapper.operands, false);
        let mut placeholder = None;
        while let [word, after @ ..] = rest {
            let is_valued = |option: &str| wrapper.valued.split(' ').any(|valued| valued == option);
            rest = if wrapper.name == "env"
                && (word.text.starts_with("-S") || word.text.starts_with("--split"))
            {
                self.doubt("what `env -S` runs is not followed".to_owned());
                after
            } else if word.text.starts_with('-') {
                has_options = true;
                let is_short = !word.text.starts_with("--");
                // In a cluster such as `-Eu root`, the last letter may take the next word.
                let cluster = word
                    .text
                    .chars()
                    .skip(1)
                    .filter(|_| is_short)
                    .map(|letter| is_valued(&format!("-{letter}")));
                let takes_next = is_valued(&word.text)
                    || cluster
                        .clone()
                        .position(|valued| valued)
                        .is_some_and(|at| at + 1 == cluster.count());
                if !is_short && !takes_next && word.text != "--" && !word.text.contains('=') {
                    self.doubt(format!(
                        "whether `{} {}` takes a value is not known",
                        wrapper.name, word.text
                    ));
                }
                if wrapper.name == "xargs" && word.text.starts_with("-I") {
                    placeholder = if takes_next {
                        after.first().map(|value| value.text.as_str())
                    } else {
                        word.text.get(2..)
                    };
                }
                self.is_lost |= matches!(wrapper.name, "env" | "sudo")
                    && (word.has_flag("CD") || word.text.starts_with("--chdir"));
                after.get(usize::from(takes_next)..).unwrap_or_default()
            } else if matches!(wrapper.name, "env" | "sudo") && word.text.contains('=') {
                self.script.is_dynamic = true;
                after
            } else if operands > 0 {
                operands -= 1;
                after
            } else {
                break;
            };
        }
        if arguments[..arguments.len() - rest.len()]
            .iter()
            .any(|word| !word.is_literal() && !word.text.contains('='))
        {
            self.doubt(format!(
                "where the arguments of `{}` end is known only when it runs",
                wrapper.name
            ));
        }
        match wrapper.name {
            "watch" => self.run_text("watch", rest),
            "xargs" if !rest.is_empty() => self.run_filled(rest, placeholder),
            _ => self.deeper(|analysis| analysis.run_words(rest.to_vec(), input)),
        }
        wrapper.is_transparent && !(wrapper.name == "env" && has_options)
    }

    fn shell(&mut self, program: &str, arguments: &[Word], input: Option<&Word>) -> bool {
        let (mut rest, mut has_text, mut reads_input, mut is_plain) =
            (arguments, false, false, program != "fish");
        while let [option, after @ ..] = rest
            && option.text.starts_with(['-', '+'])
        {
            if matches!(option.text.as_str(), "--version" | "--help") {
                return false;
            }
            has_text |= option.has_flag("c");
            reads_input |= option.has_flag("s");
            let loads_file = matches!(option.text.as_str(), "--rcfile" | "--init-file");
            is_plain &= !loads_file && !option.has_flag("ik");
            let takes_next =
                loads_file || !option.text.starts_with("--") && option.text.ends_with(['o', 'O']);
            rest = after.get(usize::from(takes_next)..).unwrap_or_default();
        }
        match (rest.first(), input) {
            (Some(text), _) if has_text => self.run_text(program, std::slice::from_ref(text)),
            (Some(file), _) if !reads_input => self.run_file(program, Some(file)),
            (_, Some(text)) => self.run_text(program, std::slice::from_ref(text)),
            _ => self.run_file(program, None),
        }
        is_plain
    }

    /// Arguments that are themselves shell text.
    fn run_text(&mut self, program: &str, words: &[Word]) {
        if !words.iter().all(Word::is_literal) {
            self.doubt(format!("what `{program}` runs is known only when it runs"));
        }
        self.nested_script(&join(words));
    }

    /// A script on disk is a program like any other. One that arrives through a pipe is not.
    fn run_file(&mut self, program: &str, file: Option<&Word>) {
        if !file.is_some_and(|file| {
            file.is_literal() && !file.text.starts_with("/dev/") && !file.text.starts_with("/proc/")
        }) {
            self.doubt(format!("`{program}` runs commands that are not in the text"));
        }
    }

    fn find(&mut self, arguments: &[Word]) {
        let is_action =
            |word: &Word| matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
        for action in arguments.split(is_action).skip(1) {
            let end = action
                .iter()
                .position(|word| word.text == ";" || word.text == "+")
                .unwrap_or(action.len());
            self.run_filled(&action[..end], Some("{}"));
        }
    }

    /// A command into which its wrapper puts words: at `placeholder`, or else at the end.
    fn run_filled(&mut self, words: &[Word], placeholder: Option<&str>) {
        let fill = |word: &Word| match placeholder {
            Some(placeholder) if word.text.contains(placeholder) => Word::unknown(&word.text),
            _ => word.clone(),
        };
        let words = words
            .iter()
            .map(fill)
            .chain(placeholder.is_none().then(|| Word::unknown("…")))
            .collect();
        self.deeper(|analysis| analysis.run_words(words, None));
    }
}
