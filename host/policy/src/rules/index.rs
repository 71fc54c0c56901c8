//! The rules of one verdict, arranged so that a call meets only those that could match it.

use std::{cell::OnceCell, path::Path};

use rustc_hash::FxHashMap;
use serde_json::Value;
use wildmatch::WildMatch;

use super::{
    CommandPattern, Likeness, Rule,
    path::{self, PathPattern},
    text::{self, TextPattern},
};
use crate::{
    Subject, Verdict, names,
    shell::{Command, Script},
};

#[derive(Debug, Default)]
pub(crate) struct RuleIndex {
    rules: Vec<Rule>,
    by_tool: FxHashMap<String, Vec<OnInput>>,
    by_tool_pattern: Vec<(WildMatch, OnInput)>,
    commands: Keyed<CommandPattern>,
    paths: FxHashMap<&'static str, Keyed<PathPattern>>,
}

#[derive(Debug)]
struct OnInput {
    rule: usize,
    /// With the field that it looks at, if not the main one. `None` matches every call.
    pattern: Option<(Option<String>, TextPattern)>,
}

#[derive(Debug)]
struct Keyed<P> {
    by_key: FxHashMap<String, Vec<(usize, P)>>,
    others: Vec<(usize, P)>,
}

impl<P> Default for Keyed<P> {
    fn default() -> Self {
        Self { by_key: FxHashMap::default(), others: Vec::new() }
    }
}

impl<P> Keyed<P> {
    fn add(&mut self, key: Option<String>, rule: usize, pattern: P) {
        key.map_or(&mut self.others, |key| self.by_key.entry(key).or_default())
            .push((rule, pattern));
    }

    fn candidates<'a>(
        &'a self,
        keys: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = &'a (usize, P)> {
        keys.filter_map(|key| self.by_key.get(key)).flatten().chain(&self.others)
    }

    fn is_empty(&self) -> bool {
        self.by_key.is_empty() && self.others.is_empty()
    }
}

impl RuleIndex {
    pub fn new(rules: Vec<Rule>, workspace: &Path, home: &Path) -> Self {
        let mut index = Self::default();
        for (number, rule) in rules.iter().enumerate() {
            let on_input = |tool: &str| OnInput {
                rule: number,
                pattern: rule
                    .selector(tool)
                    .map(|(field, pattern)| (field.map(str::to_owned), TextPattern::new(pattern))),
            };
            for tool in rule.tools() {
                match rule.selector(tool) {
                    Some((None, pattern)) if tool == names::SHELL => {
                        let pattern = CommandPattern::new(pattern, &home.to_string_lossy());
                        index.commands.add(pattern.key().map(str::to_owned), number, pattern);
                    }
                    Some((None, pattern)) if names::takes_paths(tool) => {
                        let pattern = PathPattern::new(pattern, rule.verdict, workspace, home);
                        index.paths.entry(tool).or_default().add(
                            pattern.key.clone(),
                            number,
                            pattern,
                        );
                    }
                    _ => index.by_tool.entry(tool.to_owned()).or_default().push(on_input(tool)),
                }
            }
            // An extension may have a tool whose own name is an alias, such as `search`.
            if rule.tool.contains(['*', '?']) {
                index.by_tool_pattern.push((WildMatch::new(&rule.tool), on_input("")));
            } else if !is_built_in(&rule.tool) {
                index.by_tool.entry(rule.tool.clone()).or_default().push(on_input(""));
            }
        }
        Self { rules, ..index }
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn has_command_rules(&self) -> bool {
        !self.commands.is_empty()
    }

    pub fn has_path_rules(&self, tools: &[&str]) -> bool {
        tools.iter().any(|tool| self.paths.contains_key(tool))
    }

    /// A rule for the whole tool, with no pattern.
    pub fn for_tool(&self, tool: &str) -> Option<&Rule> {
        self.on_input(tool)
            .find(|entry| entry.pattern.is_none())
            .map(|entry| &self.rules[entry.rule])
    }

    /// `input` is parsed only if some rule looks at it.
    pub fn for_input(&self, subject: &Subject, input: &OnceCell<Value>) -> Option<&Rule> {
        let matches = |entry: &&OnInput| {
            let Some((field, pattern)) = &entry.pattern else { return true };
            let input =
                input.get_or_init(|| serde_json::from_str(subject.input).unwrap_or_default());
            let value = field
                .as_deref()
                .or(subject.main_field)
                .map_or(input, |name| text::field(input, name));
            if self.rules[entry.rule].verdict == Verdict::Allow {
                pattern.matches_all(value)
            } else {
                pattern.matches_any(value)
            }
        };
        self.on_input(subject.tool).find(matches).map(|entry| &self.rules[entry.rule])
    }

    fn on_input<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a OnInput> {
        let by_pattern = self
            .by_tool_pattern
            .iter()
            .filter(move |(pattern, _)| pattern.matches(tool) && !is_built_in(tool));
        self.by_tool.get(tool).into_iter().flatten().chain(by_pattern.map(|(_, entry)| entry))
    }

    /// Among the path rules of these tools.
    pub fn for_path(&self, tools: &[&str], path: &Path) -> Option<&Rule> {
        let mut patterns = tools.iter().filter_map(|tool| self.paths.get(tool)).peekable();
        patterns.peek()?;
        let lower_case = path.to_string_lossy().to_lowercase();
        let (rule, _) = patterns
            .flat_map(|patterns| patterns.candidates(path::keys_in(&lower_case)))
            .find(|(_, pattern)| pattern.matches(path))?;
        Some(&self.rules[*rule])
    }

    /// A path rule of these tools that a glob or a tree may reach.
    pub fn within_reach(&self, tools: &[&str], path: &Path, is_tree: bool) -> Option<&Rule> {
        let path = path.to_string_lossy();
        let keyed = tools
            .iter()
            .filter(|_| is_tree || path.contains(['*', '?']))
            .filter_map(|tool| self.paths.get(tool));
        let patterns = keyed.flat_map(|keyed| keyed.by_key.values().flatten().chain(&keyed.others));
        let rule = patterns
            .filter(|(_, pattern)| pattern.may_be_reached(&path, is_tree))
            .map(|(rule, _)| *rule)
            .min()?;
        Some(&self.rules[rule])
    }

    /// The rule that `script` is most like, read broadly.
    pub fn resembling(&self, script: &Script) -> Option<(Likeness, &Rule)> {
        let mut best = self
            .commands
            .others
            .iter()
            .find(|(_, pattern)| pattern.describes_text(&script.text))
            .map(|(rule, _)| (Likeness::Yes, *rule));
        for command in &script.commands {
            for (rule, pattern) in self.commands.candidates([command.program()].into_iter()) {
                let likeness = pattern.resembles(command);
                if likeness > best.map_or(Likeness::No, |(likeness, _)| likeness) {
                    best = Some((likeness, *rule));
                }
            }
        }
        best.map(|(likeness, rule)| (likeness, &self.rules[rule]))
    }

    /// The rules that `command` matches, read narrowly.
    pub fn describing<'a>(
        &'a self,
        command: &'a Command,
    ) -> impl Iterator<Item = (&'a Rule, &'a CommandPattern)> {
        let candidates = self.commands.candidates([command.program()].into_iter());
        candidates
            .filter(|(_, pattern)| pattern.describes(command))
            .map(|(rule, pattern)| (&self.rules[*rule], pattern))
    }
}

fn is_built_in(tool: &str) -> bool {
    names::built_in_names().any(|name| name == tool)
}
