//! A redactor: well-known kinds of secret never reach the model, the screen or the history.
//!
//! Settings, under `extensions.settings.redact-secrets.config`: `patterns` adds regular expressions.

use std::process::ExitCode;

use kodelet_sdk::Extension;
use regex::{Captures, Regex};
use serde::Deserialize;

/// Where a pattern has a group, the group is the context that stays.
const PATTERNS: &[&str] = &[
    // Also without its end, since a snapshot may stop in the middle of a key.
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    // No word boundary before these: a colour code or an escaped newline may touch them.
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"gh[pousr]_[0-9A-Za-z]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}",
    r"sk-(?:ant|proj|svcacct|or)-[\w-]{20,}|sk-[0-9A-Za-z]{32,}|[sr]k_live_\w{16,}",
    r"xox[abprs]-[\w-]{10,}|AIza[\w-]{35}|npm_[0-9A-Za-z]{36}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",
    r"(?i)(authorization: *(?:bearer|basic) +)[\w.~+/=-]+",
    r"(\b[a-z][a-z0-9+]*://[\w.%-]*:)[\w.%!$&*+=~-]+\b(?<after>@)",
    r#"((?:SECRET|TOKEN|PASSWORD|API_KEY|ACCESS_KEY)[A-Z0-9_]*=["']?)[\w.~+/=!@#%^&*-]{6,}"#,
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    patterns: Vec<String>,
}

fn redact(text: &str, built_in: &[Regex], own: &[Regex]) -> String {
    let keeping_context = |found: &Captures| {
        let [before, after] =
            [found.get(1), found.name("after")].map(|part| part.map_or("", |part| part.as_str()));
        format!("{before}[REDACTED]{after}")
    };
    let text = own.iter().fold(text.to_owned(), |text, pattern| {
        pattern.replace_all(&text, "[REDACTED]").into_owned()
    });
    built_in
        .iter()
        .fold(text, |text, pattern| pattern.replace_all(&text, keeping_context).into_owned())
}

fn main() -> ExitCode {
    let extension = Extension::new("redact-secrets").lazy().setup(|extension, context| {
        let Config { patterns } = context.config()?;
        // ASCII classes compile and match many times faster, and no such secret is anything else.
        let ascii = |pattern: &&str| {
            Regex::new(&pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[[:word:]]"))
        };
        let built_in: Vec<Regex> = PATTERNS.iter().map(ascii).collect::<Result<_, _>>()?;
        let own: Vec<Regex> =
            patterns.iter().map(|pattern| Regex::new(pattern)).collect::<Result<_, _>>()?;
        Ok(extension.redact(move |text| redact(text, &built_in, &own)))
    });
    extension.run()
}
