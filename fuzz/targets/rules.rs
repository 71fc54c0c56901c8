//! The first line is a rule and the rest a call's argument. What the rule allows, it also denies.

#![no_main]

use kodelet_fuzz::decide;
use kodelet_host::policy::{Rule, Tier, Verdict};

libfuzzer_sys::fuzz_target!(init: kodelet_host::policy::shell::silence_parser_panics(), |text: &str| {
    let (rule, argument) = text.split_once('\n').unwrap_or((text, "x"));
    let [Ok(allow), Ok(deny)] =
        [Verdict::Allow, Verdict::Deny].map(|verdict| Rule::parse(verdict, rule, "fuzz"))
    else {
        return;
    };
    for tool in ["bash", "file_write", "deploy"] {
        if decide(Tier::Ask, vec![allow.clone()], tool, argument) == Verdict::Allow {
            assert_ne!(decide(Tier::Full, vec![deny.clone()], tool, argument), Verdict::Allow);
        }
    }
});
