//! Rules as people write them, and their index.

mod command;
mod index;
mod path;
mod text;

pub(crate) use self::{
    command::{CommandPattern, Likeness},
    index::RuleIndex,
};
use crate::{Decision, Verdict, names};

/// `TOOL`, `TOOL(PATTERN)` or `TOOL(field=PATTERN)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    pub verdict: Verdict,
    pub text: String,
    /// Where it is written, such as a file and line.
    pub source: String,
    tool: String,
    argument: Option<String>,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("`{rule}` is not a rule: {problem}; write TOOL, TOOL(PATTERN) or TOOL(field=PATTERN)")]
pub struct RuleError {
    rule: String,
    problem: &'static str,
}

impl Rule {
    pub fn parse(
        verdict: Verdict,
        text: &str,
        source: impl Into<String>,
    ) -> Result<Self, RuleError> {
        let text = text.trim();
        let fault = |problem| RuleError { rule: text.to_owned(), problem };
        let (tool, argument) = match text.split_once('(') {
            Some((tool, rest)) => (
                tool.trim(),
                Some(rest.strip_suffix(')').ok_or(fault("it does not end in `)`"))?.trim()),
            ),
            None => (text, None),
        };
        if tool.is_empty() || tool.contains(|c: char| c.is_whitespace() || c == ')') {
            return Err(fault("it does not start with a tool's name"));
        }
        if argument == Some("") {
            return Err(fault("its pattern is empty"));
        }
        if argument.is_some_and(runs_into_another) {
            return Err(fault("it looks like several; give each a line and a dash of its own"));
        }
        if text.contains(['\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}']) {
            return Err(fault("it holds an invisible character; type it anew"));
        }
        let rule = Self {
            verdict,
            text: text.to_owned(),
            source: source.into(),
            tool: tool.to_owned(),
            argument: argument.map(str::to_owned),
        };
        let is_path = rule.argument.is_some() && rule.tools().any(names::takes_paths);
        if is_path && !rule.argument.as_deref().is_some_and(path::is_well_formed) {
            return Err(fault(
                "its path pattern has an unclosed bracket or brace, or ends in a backslash",
            ));
        }
        Ok(rule)
    }

    /// The name or pattern of the tools that it is about, as written.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Those of `names` that it is about. `has` tells whether a name is among them.
    pub fn tools_among<'a, 'name: 'a>(
        &'a self,
        names: impl Iterator<Item = &'name str>,
        has: impl Fn(&str) -> bool,
    ) -> Vec<&'a str> {
        if !self.tool.contains(['*', '?']) {
            return [self.tool.as_str(), names::canonical_tool_name(&self.tool)]
                .into_iter()
                .filter(|name| has(name))
                .collect();
        }
        let pattern = wildmatch::WildMatch::new(&self.tool);
        names.filter(|name| pattern.matches(name)).collect()
    }

    /// The input field that it names for `tool`, if any.
    pub fn field(&self, tool: &str) -> Option<&str> {
        self.selector(tool)?.0
    }

    /// Why it can never match, whatever tools exist.
    pub fn flaw(&self) -> Option<&'static str> {
        match self.argument.as_deref() {
            Some(pattern) if pattern.starts_with("domain:") => {
                return Some("write the URL's pattern, such as https://example.com/*");
            }
            Some(pattern)
                if ["cmd=", "cmd:", "command:"].iter().any(|field| pattern.starts_with(field))
                    && self.tools().eq([names::SHELL]) =>
            {
                return Some("write the command by itself, or after `command=`");
            }
            Some(pattern) if pattern.starts_with('!') => {
                return Some("`!` does not negate a pattern");
            }
            _ => {}
        }
        let (None, pattern) =
            self.selector(names::SHELL).filter(|_| self.tools().eq([names::SHELL]))?
        else {
            return None;
        };
        CommandPattern::new(pattern, "~").flaw(self.verdict)
    }

    /// The built-in tools that it is about.
    fn tools(&self) -> impl Iterator<Item = &'static str> {
        let (own, pattern) =
            (names::canonical_tool_name(&self.tool), wildmatch::WildMatch::new(&self.tool));
        names::built_in_names().filter(move |&name| name == own || pattern.matches(name))
    }

    /// The field, unless it is the main argument, and the pattern.
    fn selector(&self, tool: &str) -> Option<(Option<&str>, &str)> {
        let argument = self.argument.as_deref()?;
        let is_field = |name: &str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
                && !name.starts_with('-')
        };
        let Some((field, pattern)) = argument
            .split_once('=')
            .map(|(field, rest)| (field.trim(), rest.trim()))
            .filter(|(field, _)| is_field(field))
        else {
            return Some((None, argument));
        };
        Some(match (tool, field) {
            (names::SHELL, "command") => (None, pattern),
            (names::SHELL, "description" | "timeout") => (Some(field), pattern),
            (names::SHELL, _) => (None, argument),
            (_, "file_path" | "path") if names::takes_paths(tool) => (None, pattern),
            _ => (Some(field), pattern),
        })
    }

    pub(crate) fn decision(&self) -> Decision {
        let verb = match self.verdict {
            Verdict::Allow => "allows",
            Verdict::Ask => "asks about",
            Verdict::Deny => "denies",
        };
        let reason = format!("the rule `{}` ({}) {verb} this", self.text, self.source);
        Decision::new(self.verdict, format!("rule:{}", self.text), reason).written_in(&self.source)
    }
}

/// As in `bash(a), bash(b)`, which YAML also makes of a rule that lacks its dash or is indented
/// too far.
fn runs_into_another(pattern: &str) -> bool {
    let Some((before, after)) = pattern.split_once(')') else { return false };
    let next = after.trim_start_matches([' ', ',', '-', '"', '\'']).split_once('(');
    !before.contains('(') && next.is_some_and(|(tool, _)| !tool.is_empty() && !tool.contains(' '))
}
