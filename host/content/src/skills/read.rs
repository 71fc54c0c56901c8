//! Reads one skill leniently, noting what a strict reader would refuse.

use std::path::Path;

use super::{Form, Root, RunProfile, Skill, Status, Tier};
use crate::{
    Gravity::{self, Error, Lint, Warning},
    Problem,
    front_matter::{self, Field, Node},
};

impl Skill {
    pub(super) fn read(path: &Path, root: &Root, text: Result<String, Problem>) -> Self {
        let name_of = |path: Option<&Path>| {
            path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
        };
        let file_name = name_of(Some(path));
        let (form, place_name) = match file_name.to_ascii_lowercase().strip_suffix(".skill.md") {
            Some(stem) => (Form::File, file_name[..stem.len()].to_owned()),
            None => (Form::Folder, name_of(path.parent())),
        };
        let mut skill = Self {
            id: place_name,
            name: String::new(),
            description: String::new(),
            tier: root.tier,
            form,
            path: path.to_owned(),
            version: None,
            status: Status::Enabled,
            profile: RunProfile::default(),
            problems: Vec::new(),
            body: String::new(),
        };
        if let Err(problem) = text.and_then(|text| skill.fill(&text)) {
            skill.problems.push(problem);
        }
        if let Some(error) = skill.problems.iter().find(|problem| problem.gravity == Error) {
            skill.status = Status::Broken(error.to_string());
        }
        // Anyone else's skill could otherwise grant itself the shell.
        if root.tier != Tier::User || root.plugin.is_some() {
            skill.profile.pre_approved.clear();
        }
        if skill.name.is_empty() {
            skill.name.clone_from(&skill.id);
        }
        if let Some(plugin) = &root.plugin {
            skill.id = format!("{plugin}/{}", skill.id);
        }
        skill
    }

    fn fill(&mut self, text: &str) -> Result<(), Problem> {
        let document = front_matter::parse(text, &self.path)?;
        (self.body, self.problems) =
            (document.body.trim_start_matches('\n').trim_end().to_owned(), document.repairs);
        let fields = document.fields.ok_or_else(|| {
            Problem::error(
                &self.path,
                1,
                "it has no front matter; start it with `---`, `name:`, `description:` and `---`",
            )
        })?;
        let (mut id, mut trigger) = (None, None);
        for field in &fields {
            let key = field.key();
            let mut prose = || {
                if field.value.text().is_none() && field.value != Node::Null {
                    self.note(Warning, field, "must be text");
                }
                field
                    .value
                    .text()
                    .map(|text| text.trim().to_owned())
                    .filter(|text| !text.is_empty())
            };
            match key.as_str() {
                "id" => id = prose().map(|text| (text, field)),
                "name" => self.name = prose().unwrap_or_default(),
                "description" => self.description = prose().unwrap_or_default(),
                "when" => trigger = prose(),
                "version" => self.version = prose(),
                "license" => drop(prose()),
                "compatibility"
                    if field
                        .value
                        .text()
                        .or_else(|| Some(field.value.list()?.join(", ")))
                        .is_none_or(|text| text.chars().count() > 500) =>
                {
                    self.note(Lint, field, "must be text of at most 500 characters")
                }
                "metadata" if holds_tool_scope(&field.value) => self.note(
                    Error,
                    field,
                    "holds `tools`, which restricts nothing there; move it out",
                ),
                "metadata"
                    if field.value.fields().is_none_or(|members| {
                        members.iter().any(|member| member.value.text().is_none())
                    }) =>
                {
                    self.note(Lint, field, "must map names to single values");
                }
                "compatibility" | "metadata" => {}
                _ => self.read_setting(field),
            }
        }
        self.description = Some(std::mem::take(&mut self.description))
            .filter(|text| !text.is_empty())
            .or(trigger)
            .unwrap_or_default();
        let field = |key: &str| fields.iter().find(|field| field.key() == key);
        let named = field("name")
            .filter(|_| self.form == Form::Folder && !self.name.is_empty())
            .map(|field| (self.name.clone(), field));
        self.choose_id(id.or(named));
        match field("description") {
            _ if self.description.is_empty() => {
                return Err(Problem::error(
                    &self.path,
                    1,
                    "it needs a `description`, by which a model chooses it",
                ));
            }
            Some(field) if self.description.chars().count() > 1024 => {
                self.note(Lint, field, "is longer than 1,024 characters")
            }
            _ => {}
        }
        Ok(())
    }

    /// What the front matter says counts, unless it could not be typed as a slash command.
    fn choose_id(&mut self, declared: Option<(String, &Field)>) {
        let place = std::mem::take(&mut self.id);
        let Some((declared, field)) = declared else {
            let key = if self.form == Form::File { "id" } else { "name" };
            self.problems.push(Problem::new(
                Warning,
                &self.path,
                1,
                format!("it has no `{key}`, so it is called `{place}`"),
            ));
            self.id = place;
            return;
        };
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
        };
        if !declared.split('-').all(is_word) || declared.chars().count() > 64 {
            self.note(
                Lint,
                field,
                "must be up to 64 lower-case letters, digits and single hyphens",
            );
        } else if declared != place {
            self.note(
                Lint,
                field,
                &format!("differs from the name of its file or folder, `{place}`"),
            );
        }
        let can_be_typed = declared.len() <= 128
            && declared.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
        self.id = if can_be_typed { declared } else { place };
    }

    pub(super) fn note(&mut self, gravity: Gravity, field: &Field, complaint: &str) {
        self.problems.push(Problem::new(
            gravity,
            &self.path,
            field.line,
            format!("`{}` {complaint}", field.name),
        ));
    }
}

fn holds_tool_scope(section: &Node) -> bool {
    let tools = section.fields().into_iter().flatten().filter(|member| member.key() == "tools");
    tools
        .filter_map(|tools| tools.value.fields())
        .flatten()
        .any(|list| ["include", "exclude", "categories"].contains(&list.key().as_str()))
}
