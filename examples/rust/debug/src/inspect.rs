//! `debug_inspect`: looks at a stopped program, and changes nothing.

use std::{sync::LazyLock, time::Duration};

use kodelet_sdk::{Context, Result, json};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    NOT_LAUNCHED, SESSION,
    adapter::{Adapter, State},
};

const MAX_FRAMES: usize = 50;
const MAX_VARIABLES: usize = 200;
/// For what the adapter has sent since the last call.
const CATCHING_UP: Duration = Duration::from_millis(50);

/// Names, members and literal indexes. Anything more could run code without anyone being asked.
static ONLY_READS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[*&]*[^\W\d]\w*((\.|->|::)\w+|\[(-?\d+|\w+|'[\w .-]*'|"[\w .-]*")\])*$"#)
        .expect("a valid pattern")
});

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum What {
    StackTrace,
    Variables,
    Evaluate,
    Output,
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    what: What,
    /// For evaluate: a variable, with members and indexes, such as `order.items[0]`.
    expression: Option<String>,
    /// The frame's number in the stack trace. The default is 0, the innermost.
    frame: Option<usize>,
}

pub async fn inspect(Input { what, expression, frame }: Input, _: Context) -> Result<String> {
    let mut session = SESSION.lock().await;
    let adapter = session.as_mut().ok_or(NOT_LAUNCHED)?;
    adapter.listen_until(CATCHING_UP, |_| false).await?;
    match what {
        What::Output if adapter.output.is_empty() => Ok("The program has written nothing.".to_owned()),
        What::Output => Ok(adapter.output.clone()),
        What::StackTrace => Ok(frames(adapter).await?.iter().enumerate().map(|(number, frame)| format!("#{number} {}\n", place(frame))).collect()),
        What::Variables => {
            let frame = frame_id(adapter, frame).await?;
            let scopes = adapter.request("scopes", json!({ "frameId": frame })).await?;
            Ok(Some(members(adapter, &scopes["scopes"][0]).await?).filter(|listed| !listed.is_empty()).unwrap_or_else(|| "There are no local variables.".to_owned()))
        }
        What::Evaluate => match expression.as_deref().map(str::trim) {
            Some(expression) if ONLY_READS.is_match(expression) => evaluate(adapter, expression, frame).await,
            _ => Err("this takes only a variable with members and indexes; for any other expression use `debug` with the action `evaluate`".into()),
        },
    }
}

pub async fn frames(adapter: &mut Adapter) -> Result<Vec<Value>> {
    let State::Stopped { thread, .. } = &adapter.state else {
        return Err("the program is not stopped".into());
    };
    let arguments = json!({ "threadId": thread, "levels": MAX_FRAMES });
    Ok(serde_json::from_value(
        adapter.request("stackTrace", arguments).await?["stackFrames"].take(),
    )?)
}

pub fn place(frame: &Value) -> String {
    format!(
        "{} at {}:{}",
        text(&frame["name"]),
        frame["source"]["path"].as_str().unwrap_or("?"),
        frame["line"]
    )
}

pub async fn evaluate(
    adapter: &mut Adapter,
    expression: &str,
    frame: Option<usize>,
) -> Result<String> {
    let frame = frame_id(adapter, frame).await?;
    let value = adapter
        .request(
            "evaluate",
            json!({ "expression": expression, "frameId": frame, "context": "watch" }),
        )
        .await?;
    Ok(format!("{}\n{}", text(&value["result"]), members(adapter, &value).await?))
}

async fn frame_id(adapter: &mut Adapter, number: Option<usize>) -> Result<Value> {
    Ok(frames(adapter)
        .await?
        .get(number.unwrap_or(0))
        .ok_or("there is no such frame; see stack_trace")?["id"]
        .clone())
}

async fn members(adapter: &mut Adapter, parent: &Value) -> Result<String> {
    let Some(reference @ 1..) = parent["variablesReference"].as_u64() else {
        return Ok(String::new());
    };
    let listed = adapter.request("variables", json!({ "variablesReference": reference })).await?;
    let variables = listed["variables"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|variable| !text(&variable["name"]).ends_with(" variables"));
    Ok(variables
        .take(MAX_VARIABLES)
        .map(|variable| format!("{} = {}\n", text(&variable["name"]), text(&variable["value"])))
        .collect())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
