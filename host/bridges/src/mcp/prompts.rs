//! Commands, recipes and skills, as MCP prompts.

use kodelet_agent::{Offered, Routing};
use kodelet_host::wire::CommandInvocation;
use rmcp::{
    ErrorData,
    model::{GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role},
};

use crate::Served;

/// What would follow the `key=value` pairs of a typed command.
const FREE_TEXT: &str = "text";

pub fn list(Served { host, library }: &Served) -> Vec<Prompt> {
    let prompt = |Offered { name, description, parameters, .. }| {
        let has_text = parameters.iter().any(|parameter| parameter.name == FREE_TEXT);
        let own = parameters.into_iter().map(|own| {
            PromptArgument::new(own.name)
                .with_description(own.description)
                .with_required(own.is_required)
        });
        let text = (!has_text).then(|| {
            PromptArgument::new(FREE_TEXT)
                .with_description("Further instructions")
                .with_required(false)
        });
        Prompt::new(name, Some(description), Some(own.chain(text).collect()))
    };
    library.catalogue(host).into_iter().map(prompt).collect()
}

pub async fn get(
    Served { host, library }: &Served,
    name: &str,
    arguments: JsonObject,
) -> Result<GetPromptResult, ErrorData> {
    let given = arguments.into_iter().filter(|(_, value)| !value.is_null() && value != "");
    let mut pairs: Vec<(String, String)> = given
        .map(|(key, value)| (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        .collect();
    let takes_text = library.recipes.find(name).is_some_and(|recipe| recipe.takes(FREE_TEXT));
    let text = pairs
        .extract_if(.., |(key, _)| key == FREE_TEXT && !takes_text)
        .map(|(_, text)| text)
        .collect();
    let failed = |problem: String| ErrorData::invalid_params(problem, None);
    let routing =
        library.route(host, CommandInvocation::of(name, &pairs), text, false, host.context()).await;
    let message = match routing.map_err(|error| failed(error.to_string()))? {
        Routing::Unknown => {
            return Err(failed(format!(
                "no command, recipe or skill took `{name}` with these arguments"
            )));
        }
        Routing::Respond(response) => PromptMessage::new_text(Role::Assistant, response),
        Routing::RunAgent(prompt) => {
            let text = host.user_message(prompt.text, host.context()).await;
            PromptMessage::new_text(
                Role::User,
                text.map_err(|refusal| {
                    failed(format!("blocked by {}: {refusal}", refusal.decided_by))
                })?,
            )
        }
    };
    Ok(GetPromptResult::new(vec![message]))
}
