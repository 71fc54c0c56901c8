//! Everything that a slash command can name, for lists, prompts and completion.

use kodelet_host::{CommandEntry, Host, wire::CommandDefinition};
use serde_json::{Map, Value};

use crate::{Library, SKILL_PREFIX};

#[derive(Clone)]
pub struct Offered {
    /// Without the slash.
    pub name: String,
    pub description: String,
    pub parameters: Vec<Parameter>,
    pub supplier: Supplier,
}

#[derive(Clone)]
pub enum Supplier {
    Extension(CommandEntry),
    Recipe,
    Skill,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub description: String,
    pub default: Option<String>,
    pub is_required: bool,
}

impl Offered {
    /// Such as `focus=security depth=…`.
    pub fn hint(&self) -> String {
        let hint = |Parameter { name, default, .. }: &Parameter| {
            format!("{name}={}", default.as_deref().filter(|text| !text.is_empty()).unwrap_or("…"))
        };
        self.parameters.iter().map(hint).collect::<Vec<_>>().join(" ")
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name
            || matches!(&self.supplier, Supplier::Extension(command) if command.is_named(name))
    }
}

impl Library {
    /// In the order in which names are looked up. What an earlier entry hides is left out.
    pub fn catalogue(&self, host: &Host) -> Vec<Offered> {
        let command = |command: CommandEntry| Offered {
            name: command.definition.name.clone(),
            description: command.definition.description.clone(),
            parameters: parameters_of(&command.definition),
            supplier: Supplier::Extension(command),
        };
        let commands: Vec<Offered> = host.commands().into_iter().map(command).collect();
        let is_command = |name: &str| commands.iter().any(|command| command.is_named(name));
        let recipes = self
            .recipes
            .all
            .iter()
            .filter(|recipe| recipe.error.is_none() && !is_command(&recipe.id))
            .map(|recipe| Offered {
                name: recipe.id.clone(),
                description: recipe.description.clone(),
                parameters: recipe
                    .arguments
                    .iter()
                    .map(|argument| Parameter {
                        name: argument.name.clone(),
                        description: argument.description.clone(),
                        default: argument.default.clone(),
                        is_required: false,
                    })
                    .collect(),
                supplier: Supplier::Recipe,
            });
        let skills = self.skills.enabled().map(|skill| {
            let is_taken = is_command(&skill.id) || self.recipes.find(&skill.id).is_some();
            Offered {
                name: format!("{}{}", if is_taken { SKILL_PREFIX } else { "" }, skill.id),
                description: skill.description.clone(),
                parameters: Vec::new(),
                supplier: Supplier::Skill,
            }
        });
        commands.iter().cloned().chain(recipes).chain(skills).collect()
    }
}

fn parameters_of(command: &CommandDefinition) -> Vec<Parameter> {
    let schema = command.input_schema.clone().unwrap_or_default();
    let required: Vec<String> = schema.member("required").unwrap_or_default();
    let properties: Map<String, Value> = schema.member("properties").unwrap_or_default();
    let parameter = |(name, property): (String, Value)| Parameter {
        description: property["description"].as_str().unwrap_or_default().to_owned(),
        default: property
            .get("default")
            .filter(|value| !value.is_null())
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
        is_required: required.contains(&name),
        name,
    };
    properties.into_iter().map(parameter).collect()
}
