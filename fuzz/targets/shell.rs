//! No text after a denied command lifts the denial, and a custom tool's values stay one word.

#![no_main]

use std::path::Path;

use kodelet_fuzz::decide;
use kodelet_host::policy::{CommandTemplate, Rule, Tier, Verdict, shell::Script};

libfuzzer_sys::fuzz_target!(init: kodelet_host::policy::shell::silence_parser_panics(), |text: &str| {
    let rules = ["bash(git push *)", "file_write(secret/**)"]
        .map(|rule| Rule::parse(Verdict::Deny, rule, "fuzz").unwrap());
    assert_ne!(
        decide(Tier::Full, rules.into(), "bash", &format!("git push\n{text}")),
        Verdict::Allow
    );

    let quoting = CommandTemplate::parse("echo {a}", &["a".to_owned()]).unwrap();
    if let Ok(command) = quoting.render(&[text]) {
        let script = Script::analyse(&command, Path::new("/ws"), Path::new("/home"));
        assert!(matches!(&script.commands[..], [echo] if echo.words.len() == 2));
    }
    let _ = CommandTemplate::parse(text, &["a".to_owned()]);
});
