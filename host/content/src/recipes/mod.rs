//! Recipes: prompts that a user invokes by name, written as Go templates.

mod checks;
mod render;

use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::render::{RenderError, Substitutions};
use crate::{
    Gravity, Problem,
    files::{self, Walk},
    front_matter::{self, Field, Node},
};

const BUILT_IN: [(&str, &str); 3] = [
    ("init", include_str!("../../bundled/recipes/init.md")),
    ("commit", include_str!("../../bundled/recipes/commit.md")),
    ("github/pr", include_str!("../../bundled/recipes/github/pr.md")),
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Workspace,
    User,
    Builtin,
}

#[derive(Debug, Clone, Serialize)]
pub struct Recipe {
    /// Its path under its root, without `.md`.
    pub id: String,
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    #[serde(rename = "source")]
    pub origin: Origin,
    pub arguments: Vec<Argument>,
    /// These narrow what the run may use. `None` leaves it as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_commands: Option<Vec<String>>,
    /// Why it cannot be used, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    #[serde(skip)]
    body: String,
    #[serde(skip)]
    body_offset: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Argument {
    pub name: String,
    pub description: String,
    pub default: Option<String>,
    /// The type of the default, which a given value takes too.
    #[serde(skip)]
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Flag,
    Number,
}

#[derive(Debug, Clone, Default)]
pub struct Recipes {
    /// In precedence order, one for each id.
    pub all: Vec<Recipe>,
    pub problems: Vec<Problem>,
}

impl Recipes {
    /// The workspace's two folders, the user's, their plugins', and the built-in ones.
    pub fn load(workspace: &Path, user_folder: &Path) -> Self {
        let own_folder = Some(workspace.join(".kodelet")).filter(|folder| folder != user_folder);
        let mut roots: Vec<(PathBuf, Option<String>, Origin)> = Vec::new();
        roots.extend(
            own_folder.iter().map(|folder| (folder.join("recipes"), None, Origin::Workspace)),
        );
        roots.extend([
            (workspace.join("recipes"), None, Origin::Workspace),
            (user_folder.join("recipes"), None, Origin::User),
        ]);
        for (folder, origin) in own_folder
            .iter()
            .map(|folder| (&**folder, Origin::Workspace))
            .chain([(user_folder, Origin::User)])
        {
            roots.extend(
                files::plugin_folders(&folder.join("plugins"))
                    .into_iter()
                    .map(|(name, path)| (path.join("recipes"), Some(name), origin)),
            );
        }
        let mut recipes = Self::default();
        let mut walk = Walk::default();
        recipes.all = roots
            .iter()
            .flat_map(|(root, plugin, origin)| in_root(&mut walk, root, plugin.as_deref(), *origin))
            .collect();
        recipes.all.extend(BUILT_IN.map(|(id, text)| {
            Recipe::read(
                id.to_owned(),
                format!("builtin:{id}.md").into(),
                Origin::Builtin,
                Ok(text.to_owned()),
            )
        }));
        let mut ids = std::collections::HashSet::new();
        recipes.all.retain(|recipe| ids.insert(recipe.id.clone()));
        Self { problems: walk.problems, ..recipes }
    }

    /// Everything that a user should hear of when listing them.
    pub fn warnings(&self) -> impl Iterator<Item = &Problem> {
        self.problems
            .iter()
            .chain(self.all.iter().flat_map(|recipe| recipe.warnings.iter().chain(&recipe.error)))
    }

    pub fn find(&self, name: &str) -> Option<&Recipe> {
        let name = name.strip_suffix(".md").unwrap_or(name);
        self.all
            .iter()
            .find(|recipe| recipe.id == name)
            .or_else(|| self.all.iter().find(|recipe| files::is_name_of(name, &recipe.id)))
    }
}

pub(crate) fn in_root(
    walk: &mut Walk,
    root: &Path,
    plugin: Option<&str>,
    origin: Origin,
) -> Vec<Recipe> {
    let read = |path: PathBuf| {
        let name = path
            .strip_prefix(root)
            .unwrap_or(&path)
            .with_extension("")
            .to_string_lossy()
            .into_owned();
        let checked = if origin == Origin::User && plugin.is_none() {
            Ok(())
        } else {
            files::check_link(&path)
        };
        let text = checked.and_then(|()| files::read_text(&path));
        Recipe::read(
            plugin.map_or_else(|| name.clone(), |plugin| format!("{plugin}/{name}")),
            path,
            origin,
            text,
        )
    };
    walk.files(root, |name| name.ends_with(".md"), |_| false).into_iter().map(read).collect()
}

impl Recipe {
    fn read(id: String, path: PathBuf, origin: Origin, text: Result<String, Problem>) -> Self {
        let mut recipe = Self {
            name: id.rsplit('/').next().unwrap_or_default().to_owned(),
            id,
            description: String::new(),
            path,
            origin,
            arguments: Vec::new(),
            allowed_tools: None,
            allowed_commands: None,
            error: None,
            warnings: Vec::new(),
            body: String::new(),
            body_offset: 0,
        };
        recipe.error = text.and_then(|text| recipe.fill(&text)).err();
        recipe
    }

    fn fill(&mut self, text: &str) -> Result<(), Problem> {
        let document = front_matter::parse(text, &self.path)?;
        let is_restriction = |line: &str| {
            ["allowed_tools:", "allowed_commands:"].iter().any(|key| line.starts_with(key))
        };
        if document.fields.is_none()
            && let Some(line) =
                text.lines().take_while(|line| !line.starts_with("```")).position(is_restriction)
        {
            return Err(Problem::error(
                &self.path,
                line as u64 + 1,
                "this restriction is not in front matter, which starts the file between lines of exactly `---`",
            ));
        }
        (self.body, self.body_offset, self.warnings) =
            (document.body.to_owned(), document.body_offset, document.repairs);
        for field in document.fields.unwrap_or_default() {
            let path = &self.path;
            let restriction = || match &field.value {
                Node::Null => Ok(None),
                value => value
                    .list()
                    .map(|list| Some(list).filter(|list| !list.is_empty()))
                    .ok_or_else(|| {
                        Problem::error(
                            path,
                            field.line,
                            format!("`{}` must be a list of names", field.name),
                        )
                    }),
            };
            match field.key().as_str() {
                "name" => self.name = field.value.text().unwrap_or_else(|| self.name.clone()),
                "description" => self.description = field.value.text().unwrap_or_default().trim().to_owned(),
                "allowedtools" => self.allowed_tools = restriction()?,
                "allowedcommands" => self.allowed_commands = restriction()?,
                "arguments" => match field.value.fields() {
                    Some(arguments) => arguments.iter().for_each(|argument| self.add_argument(argument)),
                    None => self.warn(field.line, "`arguments` is ignored; write each as `NAME:` with `description` and `default` below it"),
                },
                key if ["allowedtools", "allowedcommands"].iter().any(|known| strsim::damerau_levenshtein(key, known) <= 2) => {
                    return Err(Problem::error(path, field.line, format!("`{}` looks like a restriction; write `allowed_tools` or `allowed_commands`", field.name)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_argument(&mut self, argument: &Field) {
        let Some(settings) = argument.value.fields() else {
            return self.warn(
                argument.line,
                "this argument is ignored; put `description` and `default` below its name",
            );
        };
        let setting = |key: &str| {
            settings
                .iter()
                .find(|setting| setting.key() == key)
                .map_or(&Node::Null, |setting| &setting.value)
        };
        let kind = match setting("default") {
            Node::Flag(_) => Kind::Flag,
            Node::Number(_) => Kind::Number,
            Node::List(_) | Node::Map(_) => {
                return self.warn(
                    argument.line,
                    "this argument is ignored; its default must be a single value",
                );
            }
            _ => Kind::Text,
        };
        let description = setting("description").text().unwrap_or_default().trim().to_owned();
        self.arguments.push(Argument {
            name: argument.name.clone(),
            description,
            default: setting("default").text(),
            kind,
        });
    }

    fn warn(&mut self, line: u64, message: &str) {
        self.warnings.push(Problem::new(Gravity::Warning, &self.path, line, message));
    }
}
