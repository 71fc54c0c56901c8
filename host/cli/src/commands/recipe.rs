use anyhow::{Result, anyhow, bail};
use kodelet_agent::{Prompt, Routing};
use kodelet_host::{
    CommandEntry,
    wire::{CommandInvocation, CommandKind},
};
use serde_json::{Value, json};

use super::{hosting, skill::missing_tools, slash, summary, unknown};
use crate::{
    args::{Global, RecipeCommand},
    exit::Exit,
    terminal::{print, print_json, say, table},
    workspace::{Servers, Workspace},
};

pub async fn run(global: &Global, command: RecipeCommand) -> Result<Exit> {
    let workspace = Workspace::load(global)?;
    match command {
        RecipeCommand::List => list(global, workspace).await,
        RecipeCommand::Show { name, arguments } => {
            show(global, workspace, CommandInvocation::of(&name, &arguments)).await
        }
    }
}

async fn list(global: &Global, workspace: Workspace) -> Result<Exit> {
    if !workspace.awaiting_trust().is_empty() {
        say(
            "This workspace is not trusted, so only static recipes are listed. See `kodelet trust`.",
        );
        return print_list(&workspace, &[], global.json);
    }
    hosting(workspace, Servers::None, async |host, workspace| {
        print_list(workspace, &dynamic_recipes(host), global.json)
    })
    .await
}

fn dynamic_recipes(host: &kodelet_host::Host) -> Vec<CommandEntry> {
    host.commands()
        .into_iter()
        .filter(|command| command.definition.kind == Some(CommandKind::Recipe))
        .collect()
}

fn print_list(workspace: &Workspace, dynamic: &[CommandEntry], json: bool) -> Result<Exit> {
    let recipes = workspace.recipes();
    recipes.warnings().for_each(|problem| tracing::warn!("{problem}"));
    let tools = workspace.known_tools()?;
    for recipe in &recipes.all {
        let names = recipe.allowed_tools.iter().flatten().filter(|name| *name != "none");
        missing_tools(names, &recipe.path, &tools)
            .iter()
            .for_each(|problem| tracing::warn!("{problem}"));
    }
    let dynamic = dynamic.iter().map(|command| {
        let definition = &command.definition;
        json!({
            "id": definition.name,
            "name": definition.name,
            "description": definition.description,
            "source": "extension",
            "extension": command.extension_id(),
            "inputSchema": definition.input_schema,
        })
    });
    let items: Vec<Value> = dynamic
        .map(Ok)
        .chain(recipes.all.iter().map(serde_json::to_value))
        .collect::<Result<_, _>>()?;
    if json {
        print_json(&json!({ "recipes": items }))?;
    } else {
        let row = |item: &Value| {
            let [id, name, source, description] = ["id", "name", "source", "description"]
                .map(|key| item[key].as_str().unwrap_or_default().to_owned());
            [
                id,
                name,
                source,
                if item["error"].is_null() {
                    summary(&description)
                } else {
                    "(does not load)".to_owned()
                },
            ]
        };
        print(&table(["ID", "Name", "From", "Description"], items.iter().map(row)))?;
    }
    Ok(Exit::Success)
}

async fn show(
    global: &Global,
    workspace: Workspace,
    invocation: CommandInvocation,
) -> Result<Exit> {
    let library = workspace.library();
    let name = invocation.command_name.clone();
    let recipe = library.recipes.find(&name);

    if let Some(recipe) = recipe.filter(|recipe| !recipe.runs_commands()) {
        return print_prompt(
            &library.invoke(None, recipe, invocation, "").await.map_err(slash::failure)?,
            global.json,
        );
    }
    hosting(workspace, Servers::None, async |host, workspace| {
        // Trust may have been settled since.
        let library = workspace.library();
        let dynamic = dynamic_recipes(host);
        let prompt = match recipe {
            Some(recipe) => {
                library.invoke(Some(host), recipe, invocation, "").await.map_err(slash::failure)?
            }
            None if dynamic.iter().any(|command| command.is_named(&name)) => match library
                .route(host, invocation, String::new(), false, host.context())
                .await
                .map_err(slash::failure)?
            {
                Routing::RunAgent(prompt) => *prompt,
                Routing::Respond(response) => {
                    bail!("recipe `{name}` made no prompt, and said: {response}")
                }
                Routing::Unknown => bail!(slash::unhandled(host, &library, &name)),
            },
            None => {
                let ids = library.recipes.all.iter().map(|recipe| recipe.id.as_str());
                return Err(anyhow!(unknown(
                    "recipe",
                    &name,
                    ids.chain(dynamic.iter().map(|command| command.definition.name.as_str()))
                )));
            }
        };
        print_prompt(&prompt, global.json)
    })
    .await
}

fn print_prompt(prompt: &Prompt, json: bool) -> Result<Exit> {
    if json { print_json(prompt) } else { print(&prompt.text) }?;
    Ok(Exit::Success)
}
