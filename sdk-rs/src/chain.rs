//! Runs an extension's handlers for one event as one answer, and makes up for what a host lacks.

use kodelet_protocol::{
    RawJson,
    wire::{
        ConfirmRequest, Event, EventResult, HandleEvent, Subscription, SystemPromptPatch, ToolCall,
        ToolOutput, ToolResult, ToolUpdate, UserMessage,
    },
};
use serde::Deserialize;

use crate::{Context, Error, On, Result, events::blocking, server::catching_panics};

/// One entry for each event, or two where the host delivers to observers separately.
pub(crate) fn subscriptions(handlers: &[On], context: &Context) -> Vec<Subscription> {
    let additions = &context.capabilities().additions;
    let mut merged: Vec<Subscription> = Vec::new();
    for On { subscription, .. } in handlers {
        let mut new = subscription.clone();
        new.observe &= additions.observers;
        if !additions.tool_filters {
            new.tools.clear();
        }
        match merged.iter_mut().find(|s| s.event == new.event && s.observe == new.observe) {
            Some(existing) => existing.absorb(&new),
            None => merged.push(new),
        }
    }
    merged
}

/// `handlers` are in priority order.
pub(crate) async fn dispatch(
    handlers: &[On],
    delivery: HandleEvent,
    context: Context,
) -> Result<EventResult> {
    let HandleEvent { event, mut payload, observe, .. } = delivery;
    let additions = &context.capabilities().additions;
    let mut chain: Vec<&On> = handlers.iter().filter(|on| on.subscription.event == event).collect();
    if chain.iter().any(|on| !on.subscription.tools.is_empty())
        && let Some(tool) = tool_name(&payload)
    {
        chain.retain(|on| on.subscription.covers_tool(&tool));
    }
    let (observers, deciders): (Vec<&On>, Vec<&On>) =
        chain.iter().partition(|on| on.subscription.observe);
    let observers = if observe || !additions.observers { &observers[..] } else { &[] };

    let mut answer = EventResult::default();
    if !observe {
        answer = match decide(&deciders, &mut payload, &context, !observers.is_empty()).await {
            Ok(answer) if additions.ask => answer,
            Ok(answer) => confirm_locally(answer, &payload, &context).await,
            Err(error) if additions.fail_closed => return Err(error),
            Err(error) => return fail_closed(&event, &payload, error),
        };
    }
    for observer in observers {
        if let Err(error) =
            catching_panics(async { (observer.handler)(payload.clone(), context.clone()).await })
                .await
        {
            tracing::warn!("a `{event}` observer failed: {error}");
        }
    }
    Ok(answer)
}

/// Each handler sees the changes of those before it. So does the caller, if it `reads_payload`.
async fn decide(
    handlers: &[&On],
    payload: &mut RawJson,
    context: &Context,
    reads_payload: bool,
) -> Result<EventResult> {
    let run = async |on: &On, payload: &RawJson| {
        catching_panics(async { (on.handler)(payload.clone(), context.clone()).await }).await
    };
    let mut combined = EventResult::default();
    let mut last_rewriter = 0;
    for (position, on) in handlers.iter().enumerate() {
        let answer = run(on, payload).await?;
        if answer.block.is_some() {
            return Ok(answer);
        }
        if answer.input.is_some() {
            last_rewriter = position;
        }
        if reads_payload || handlers.len() > 1 {
            *payload = changed(payload, &answer)?;
        }
        combine(&mut combined, answer);
    }
    // The host rechecks other extensions, but cannot see the order of handlers inside this one.
    if last_rewriter > 0 {
        let recheck = payload.with_member("recheck", Some(&RawJson::encode(&true)?))?;
        for on in &handlers[..last_rewriter] {
            let answer = run(on, &recheck).await?;
            if answer.block.is_some() {
                return Ok(answer);
            }
            combine(&mut combined, EventResult { ask: answer.ask, ..EventResult::default() });
        }
    }
    Ok(combined)
}

fn changed(payload: &RawJson, answer: &EventResult) -> serde_json::Result<RawJson> {
    let in_tool = |name, value| {
        let tool: RawJson = payload.member("tool").unwrap_or_default();
        // What the host parsed from the old input says nothing of a new one.
        let stale: &[&str] = if name == "input" { &["commands", "paths"] } else { &[] };
        let tool = stale.iter().try_fold(tool.with_member(name, Some(value))?, |tool, name| {
            tool.with_member(name, None)
        })?;
        payload.with_member("tool", Some(&tool))
    };
    match answer {
        EventResult { input: Some(input), .. } => in_tool("input", input),
        EventResult { output: Some(output), .. } => in_tool("output", output),
        EventResult { message: Some(text), .. } => {
            payload.with_member("message", Some(&RawJson::encode(text)?))
        }
        _ => Ok(payload.clone()),
    }
}

fn combine(combined: &mut EventResult, next: EventResult) {
    if next.output.is_some() {
        combined.data_checked =
            next.data_checked && (combined.output.is_none() || combined.data_checked);
        combined.output = next.output;
    }
    combined.input = next.input.or(combined.input.take());
    combined.message = next.message.or(combined.message.take());
    combined.follow_up_messages.extend(next.follow_up_messages);
    match (&mut combined.ask, next.ask) {
        (Some(asked), Some(more)) if !asked.reason.contains(&more.reason) => {
            asked.reason += &format!("; {}", more.reason)
        }
        (ask @ None, first) => *ask = first,
        _ => {}
    }
    if let Some(patch) = next.tools {
        let tools = combined.tools.get_or_insert_default();
        tools.disable.extend(patch.disable);
        tools.enable.extend(patch.enable);
    }
    combined.system_prompt = match (combined.system_prompt.take(), next.system_prompt) {
        (Some(first), Some(second)) if second.replace.is_none() => {
            let join = |a: Option<String>, b: Option<String>| {
                a.into_iter().chain(b).reduce(|a, b| a + "\n" + &b)
            };
            Some(SystemPromptPatch {
                replace: first.replace,
                prepend: join(second.prepend, first.prepend),
                append: join(first.append, second.append),
            })
        }
        (first, second) => second.or(first),
    };
}

/// A host that does not know `ask` would ignore it and run the tool.
async fn confirm_locally(
    mut answer: EventResult,
    payload: &RawJson,
    context: &Context,
) -> EventResult {
    let Some(question) = answer.ask.take() else { return answer };
    let request = ConfirmRequest {
        title: format!("Allow {}?", tool_name(payload).unwrap_or_default()),
        message: Some(question.reason.clone()),
        ..ConfirmRequest::default()
    };
    match context.ui().confirm_with(&request).await {
        Ok(true) => answer,
        _ => blocking(format!("not approved: {}", question.reason)),
    }
}

/// A host that is not fail-closed would skip a failing handler and carry on.
fn fail_closed(event: &str, payload: &RawJson, error: Error) -> Result<EventResult> {
    match event {
        ToolCall::NAME | UserMessage::NAME => Ok(blocking(format!("the guard failed: {error}"))),
        ToolUpdate::NAME | ToolResult::NAME => {
            let withheld = ToolOutput {
                tool_name: tool_name(payload).unwrap_or_default(),
                error: Some("the output is withheld because a redactor failed".to_owned()),
                timestamp: payload
                    .decode::<ToolResult>()?
                    .tool
                    .output
                    .member("timestamp")
                    .unwrap_or_default(),
                ..ToolOutput::default()
            };
            Ok(EventResult { output: Some(RawJson::encode(&withheld)?), ..EventResult::default() })
        }
        _ => Err(error),
    }
}

fn tool_name(payload: &RawJson) -> Option<String> {
    #[derive(Deserialize)]
    struct Payload {
        tool: Tool,
    }
    #[derive(Deserialize)]
    struct Tool {
        name: String,
    }
    payload.decode::<Payload>().ok().map(|payload| payload.tool.name)
}
