//! The decision: deny beats ask, ask beats allow, and then the tier has its say.

use std::{
    cell::OnceCell,
    path::Path,
    sync::{Arc, PoisonError, RwLock},
};

use wildmatch::WildMatch;

use crate::{
    AllowList, Decision, Effect, Mode, PathUse, PolicySettings, Rule, Subject, Tier, Use, Verdict,
    canonical_tool_name, destructive,
    names::{READER, WRITERS},
    normalize, protected,
    rules::{CommandPattern, Likeness, RuleIndex},
    scripts,
    shell::Script,
};

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Allow(Decision),
    /// Never empty.
    Ask(Vec<Decision>),
    Deny(Decision),
}

impl Ruling {
    pub fn decision(&self) -> &Decision {
        match self {
            Self::Allow(decision) | Self::Deny(decision) => decision,
            Self::Ask(questions) => &questions[0],
        }
    }
}

#[derive(Debug)]
pub struct Policy {
    /// Without its rules, which are in the indexes.
    settings: PolicySettings,
    /// In place of the settings' mode and tier, since a person can change them.
    stance: Arc<RwLock<(Mode, Tier)>>,
    deny: RuleIndex,
    ask: RuleIndex,
    allow: RuleIndex,
}

impl Policy {
    pub fn new(mut settings: PolicySettings) -> Self {
        let mut rules = std::mem::take(&mut settings.rules);
        let [deny, ask, allow] = [Verdict::Deny, Verdict::Ask, Verdict::Allow].map(|verdict| {
            RuleIndex::new(
                rules.extract_if(.., |rule| rule.verdict == verdict).collect(),
                &settings.workspace,
                &settings.home,
            )
        });
        Self {
            stance: Arc::new(RwLock::new((settings.mode, settings.tier))),
            settings,
            deny,
            ask,
            allow,
        }
    }

    /// A policy with other settings, whose mode and tier stay the same as this one's.
    pub fn varied(&self, settings: PolicySettings) -> Self {
        Self { stance: self.stance.clone(), ..Self::new(settings) }
    }

    pub fn stance(&self) -> (Mode, Tier) {
        *self.stance.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_stance(&self, mode: Mode, tier: Tier) {
        *self.stance.write().unwrap_or_else(PoisonError::into_inner) = (mode, tier);
    }

    pub fn home(&self) -> &Path {
        &self.settings.home
    }

    pub fn has_script_folders(&self) -> bool {
        !self.settings.script_folders.is_empty()
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        [&self.deny, &self.ask, &self.allow].into_iter().flat_map(RuleIndex::rules)
    }

    /// Why a tool is not offered at all, if it is not.
    pub fn exclusion(&self, tool: &str, effect: Option<Effect>) -> Option<Decision> {
        if self.stance().0 == Mode::Plan && effect != Some(Effect::Read) {
            return Some(Decision::deny(
                "plan",
                format!("plan mode offers only tools that read, and `{tool}` may do more"),
            ));
        }
        let is_listed = |entry: &String| {
            canonical_tool_name(entry) == tool || WildMatch::new(entry).matches(tool)
        };
        if let Some(list) =
            self.settings.allowed_tools.iter().find(|list| !list.entries.iter().any(is_listed))
        {
            let reason = format!("`{tool}` is not in `allowed_tools` ({})", list.source);
            return Some(Decision::deny("allowed_tools", reason).written_in(&list.source));
        }
        self.deny.for_tool(tool).map(Rule::decision)
    }

    /// Whether a search that began at `roots` may show a file that it has come across. An ask
    /// rule hides the file, unless it was asked about for the search itself.
    pub fn may_reveal(&self, tool: &str, roots: &[PathUse], path: &Path) -> bool {
        let was_asked = || {
            roots
                .iter()
                .flat_map(PathUse::both)
                .any(|root| self.ask.for_path(&[READER], root).is_some())
        };
        self.deny.for_path(&[READER, tool], path).is_none()
            && (self.ask.for_path(&[READER], path).is_none() || was_asked())
    }

    /// The part of [`decide`](Self::decide) that no guard and no person can overrule.
    pub fn denial(&self, subject: &Subject) -> Option<Decision> {
        if let Some(rule) = matching(&self.deny, subject) {
            return Some(rule.decision());
        }
        let is_inside = |used: &&PathUse| {
            let readable = self.settings.readable.iter().filter(|_| used.how == Use::Read);
            [&self.settings.workspace]
                .into_iter()
                .chain(readable)
                .any(|folder| used.resolved.starts_with(folder))
        };
        let mut file_paths =
            subject.paths.iter().filter(|used| matches!(used.how, Use::Read | Use::Write));
        if self.settings.sandbox
            && let Some(outside) = file_paths.find(|used| !is_inside(used))
        {
            let reason = format!(
                "{} is outside the workspace; a person can lift that with --no-sandbox",
                outside.resolved.display()
            );
            return Some(Decision::deny("sandbox", reason));
        }
        let script = subject.script?;
        if let Some(denial) = self.script_decision(subject, Verdict::Deny) {
            return Some(denial);
        }
        self.settings.allowed_commands.iter().find_map(|list| {
            let reason =
                format!("{} `allowed_commands` ({})", self.unlisted(script, list)?, list.source);
            Some(Decision::deny("allowed_commands", reason).written_in(&list.source))
        })
    }

    pub fn decide(&self, subject: &Subject) -> Ruling {
        if let Some(denial) = self.denial(subject) {
            return Ruling::Deny(denial);
        }
        let mut questions: Vec<Decision> =
            matching(&self.ask, subject).map(Rule::decision).into_iter().collect();
        questions.extend(
            protected::change_by(subject, &self.settings.protected)
                .map(|reason| Decision::ask("protected", reason)),
        );
        if let Some(script) = subject.script {
            questions.extend(self.script_decision(subject, Verdict::Ask));
            questions.extend(self.uncertainty(script).map(|reason| Decision::ask("shell", reason)));
            let danger =
                self.settings.confirm_destructive.then(|| destructive::danger_in(script)).flatten();
            questions.extend(danger.map(|reason| Decision::ask("destructive", reason)));
        }
        match self.allowing(subject).map_or_else(|| self.tier_decision(subject), Rule::decision) {
            allowed if allowed.verdict == Verdict::Allow && questions.is_empty() => {
                return Ruling::Allow(allowed);
            }
            question => questions.extend((question.verdict == Verdict::Ask).then_some(question)),
        }
        Ruling::Ask(questions)
    }

    fn script_decision(&self, subject: &Subject, verdict: Verdict) -> Option<Decision> {
        scripts::decision_for(subject, &self.settings.script_folders)
            .filter(|decision| decision.verdict == verdict)
    }

    fn tier_decision(&self, subject: &Subject) -> Decision {
        let (verdict, reason) = match (subject.effect, self.stance().1) {
            (None, _) => (Verdict::Allow, "the tool declares no effect"),
            (Some(Effect::Read), _) => (Verdict::Allow, "the tool only reads"),
            _ if subject.has_consent => (Verdict::Allow, "the call needs no further consent"),
            (_, Tier::Full) => (Verdict::Allow, "the tier is `full`"),
            (Some(Effect::Write), Tier::Write) => (Verdict::Allow, "the tier is `write`"),
            (Some(Effect::Write), Tier::Ask) => {
                (Verdict::Ask, "the tier `ask` asks before every write")
            }
            (Some(Effect::Command), _) => {
                (Verdict::Ask, "only the tier `full` runs commands without asking")
            }
        };
        Decision::new(verdict, "tier", reason)
    }

    /// Why `script` might do what a deny or ask rule is there to stop.
    fn uncertainty(&self, script: &Script) -> Option<String> {
        let strict = [&self.deny, &self.ask];
        let guards_writes = strict.iter().any(|rules| rules.has_path_rules(&WRITERS));
        if let Some(doubt) = &script.doubt
            && (guards_writes || strict.iter().any(|rules| rules.has_command_rules()))
        {
            return Some(format!("the rules cannot be checked, because {doubt}"));
        }
        if let Some(target) = script.unknown_writes.first().filter(|_| guards_writes) {
            return Some(format!("the rules cannot be checked, because it writes to `{target}`"));
        }
        if let Some((_, rule)) = strict
            .iter()
            .filter_map(|rules| rules.resembling(script))
            .find(|(likeness, _)| *likeness == Likeness::Maybe)
        {
            return Some(format!(
                "once its words are expanded, it may match `{}` ({})",
                rule.text, rule.source
            ));
        }
        let files = script.files.iter().map(|(path, how)| (path, how.is_write(), false));
        let mut touched =
            files.chain(script.trees.iter().map(|(path, changes)| (path, *changes, true)));
        let reached = touched.find_map(|(path, changes, is_tree)| {
            let family: &[&str] = if changes { &WRITERS } else { &[READER] };
            strict
                .iter()
                .filter(|rules| rules.has_path_rules(family))
                .find_map(|rules| rules.within_reach(family, &normalize(path), is_tree))
        });
        if let Some(rule) = reached {
            return Some(format!("it may reach what `{}` ({}) guards", rule.text, rule.source));
        }
        strict.iter().filter(|rules| rules.has_path_rules(&[READER])).find_map(|rules| {
            let readers = script.commands.iter().filter(|command| {
                !matches!(command.program(), "echo" | "printf" | "ls" | "test" | "[")
            });
            // Quoted, a `*` is a program's own business.
            let words = readers
                .flat_map(|command| command.arguments())
                .filter(|word| !(word.is_literal() && word.text.contains(['*', '?'])))
                .map(|word| word.text.rsplit(['=', '@']).next().unwrap_or_default());
            let mut paths = words.flat_map(|word| {
                script.folders.iter().map(move |folder| normalize(&folder.join(word)))
            });
            paths.find_map(|path| {
                Some(format!(
                    "it names {}, which `{}` guards",
                    path.display(),
                    rules
                        .for_path(&[READER], &path)
                        .or_else(|| rules.within_reach(&[READER], &path, false))?
                        .text
                ))
            })
        })
    }

    fn allowing<'a>(&'a self, subject: &Subject<'a>) -> Option<&'a Rule> {
        if subject.script.is_some_and(|script| !script.is_understood()) {
            return None;
        }
        if let Some(rule) = self.allow.for_input(subject, &OnceCell::new()) {
            return Some(rule);
        }
        let Some(script) = subject.script else {
            let rules = subject
                .paths
                .iter()
                .map(|used| self.allow.for_path(&[subject.tool], &used.resolved));
            return rules.collect::<Option<Vec<_>>>()?.pop();
        };
        let mut written = subject.paths.iter().filter(|used| used.how == Use::RedirectedTo);
        if script.is_dynamic
            || !written.all(|used| self.allow.for_path(&["file_write"], &used.resolved).is_some())
        {
            return None;
        }
        let mut first = None;
        // A rule with no wildcard has spelt out what its command wraps as well.
        let mut is_spelt_out = Vec::with_capacity(script.commands.len());
        for command in &script.commands {
            let best =
                self.allow.describing(command).min_by_key(|(_, pattern)| pattern.has_wildcard());
            let is_covered = command.wrapper.is_some_and(|wrapper| is_spelt_out[wrapper]);
            if best.is_none() && !is_covered && !command.is_transparent {
                return None;
            }
            is_spelt_out
                .push(is_covered || best.is_some_and(|(_, pattern)| !pattern.has_wildcard()));
            first = first.or(best.map(|(rule, _)| rule));
        }
        first
    }

    /// The start of a sentence about what keeps `script` off the list.
    fn unlisted(&self, script: &Script, list: &AllowList) -> Option<String> {
        if let Some(doubt) = &script.doubt {
            return Some(format!("{doubt}, so it cannot be checked against"));
        }
        let home = self.settings.home.to_string_lossy();
        // Upstream takes an entry with no wildcard to cover any arguments.
        let open_ended =
            |entry: &String| if entry.contains('*') { entry.clone() } else { format!("{entry} *") };
        let patterns: Vec<_> = list
            .entries
            .iter()
            .map(|entry| CommandPattern::new(&open_ended(entry), &home))
            .collect();
        let mut commands = script.commands.iter().filter(|command| !command.is_transparent);
        let unlisted =
            commands.find(|command| !patterns.iter().any(|pattern| pattern.describes(command)))?;
        Some(format!("`{}` is not in", unlisted.text()))
    }
}

/// The deny or ask rule that `subject` matches. A rule about reading or writing a path holds for
/// every tool and redirection that does so.
fn matching<'a>(rules: &'a RuleIndex, subject: &Subject) -> Option<&'a Rule> {
    if rules.rules().is_empty() {
        return None;
    }
    let by_command = || {
        rules
            .resembling(subject.script?)
            .filter(|(likeness, _)| *likeness == Likeness::Yes)
            .map(|(_, rule)| rule)
    };
    let by_path = || {
        subject.paths.iter().find_map(|used| {
            let family: &[&str] =
                if used.how.is_write() { &WRITERS } else { &[READER, subject.tool] };
            used.both().find_map(|path| rules.for_path(family, path))
        })
    };
    rules.for_input(subject, &OnceCell::new()).or_else(by_command).or_else(by_path)
}
