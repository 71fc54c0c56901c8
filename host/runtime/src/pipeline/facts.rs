//! What a call would touch, gathered from the disk for the policy, which does no I/O.

use std::path::{Path, PathBuf};

use kodelet_policy::{Effect, PathUse, Subject, Use, normalize, shell::Script};
use kodelet_protocol::{
    RawJson,
    wire::{self, ShellCommand},
};

use super::Passage;
use crate::{ToolEntry, files, registry::Provider};

#[derive(Default)]
pub(super) struct Facts {
    pub script: Option<Box<Script>>,
    pub paths: Vec<PathUse>,
    runnable: Vec<PathUse>,
}

impl Passage<'_> {
    pub(super) fn cwd(&self) -> &Path {
        self.context.cwd.as_ref().map_or(&self.host.options().workspace, Path::new)
    }

    /// Validates `input` for `tool`, and works out what it touches.
    pub(super) fn examine(&self, tool: &ToolEntry, input: &RawJson) -> Result<Facts, String> {
        if !self.caller.is_foreign() {
            tool.tool.validate(input)?;
        } else if !input.is_object() {
            // Beyond that, the other agent's schema counts, and that agent checks it.
            return Err("the input is not a JSON object".to_owned());
        }
        let Provider::Native(native) = &tool.provider else { return Ok(Facts::default()) };
        let footprint = native.footprint(input, self.cwd())?;
        let script = footprint
            .script
            .map(|text| Box::new(Script::analyse(&text, self.cwd(), self.host.policy().home())));
        let with = |paths: Vec<PathBuf>, how| paths.into_iter().map(move |path| (path, how));
        let by_script = script.iter().flat_map(|script| script.files.iter().cloned());
        let paths = with(footprint.reads, Use::Read)
            .chain(with(footprint.writes, Use::Write))
            .chain(by_script);
        let place = |(path, how): (PathBuf, Use)| PathUse {
            written: normalize(&path),
            resolved: files::resolve(&path),
            how,
        };
        let policy = self.host.policy();
        let scripts = script.iter().filter(|_| policy.has_script_folders());
        let runnable = with(
            scripts.flat_map(|script| script.runnable_files(policy.home())).collect(),
            Use::Read,
        );
        Ok(Facts {
            paths: paths.map(place).collect(),
            runnable: runnable.map(place).collect(),
            script,
        })
    }

    pub(super) fn subject<'a>(&'a self, tool: &'a ToolEntry, has_consent: bool) -> Subject<'a> {
        Subject {
            tool: &self.name,
            effect: tool.effect(),
            has_consent,
            input: self.input.as_str(),
            main_field: tool.tool.main_field(),
            script: self.facts.script.as_deref(),
            paths: &self.facts.paths,
            runnable: &self.facts.runnable,
        }
    }
}

impl ToolEntry {
    pub fn effect(&self) -> Option<Effect> {
        self.definition().effect.map(|effect| match effect {
            wire::Effect::Read => Effect::Read,
            wire::Effect::Write => Effect::Write,
            wire::Effect::Command => Effect::Command,
        })
    }
}

impl Facts {
    pub fn commands_for_guards(&self) -> Vec<ShellCommand> {
        let commands =
            self.script.iter().flat_map(|script| &script.commands).map(|command| ShellCommand {
                program: command.program().to_owned(),
                args: command.arguments().iter().map(|word| word.text.clone()).collect(),
                dynamic: !command.words.iter().all(|word| word.is_literal()),
            });
        // A guard that reads only this list must not take a partial one for the whole.
        let is_partial = self.script.as_ref().is_some_and(|script| !script.is_understood());
        commands
            .chain(is_partial.then(|| ShellCommand { dynamic: true, ..ShellCommand::default() }))
            .collect()
    }

    pub fn paths_for_guards(&self) -> Vec<String> {
        let mut paths: Vec<String> =
            self.paths.iter().map(|used| used.resolved.to_string_lossy().into_owned()).collect();
        let mut seen = std::collections::HashSet::new();
        paths.retain(|path| seen.insert(path.clone()));
        paths
    }
}
