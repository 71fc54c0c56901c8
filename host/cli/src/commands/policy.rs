//! `policy explain`, `policy test` and `policy replay`: deciding without running.

use std::{collections::HashMap, path::Path};

use anyhow::{Result, ensure};
use kodelet_host::{
    Call, Caller, Explanation, Host, RawJson,
    audit::{Ending, Entry},
    policy::{Decision, Verdict},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;

use super::{audit, call_input::CallInput, summary, with_host};
use crate::{
    args::{AuditFilter, CallArgs, Global},
    config::{Document, Word},
    exit::Exit,
    terminal::{inert, inert_line, print, print_json, print_json_line},
    workspace::Servers,
};

pub async fn explain(global: &Global, arguments: CallArgs) -> Result<Exit> {
    let input = CallInput::read(arguments)?;
    with_host(global, Servers::For(&input.name), async |host, _| {
        let explanation =
            host.explain(Call::new(Caller::Model, &input.name, input.typed_for(host)?)).await;
        if global.json {
            return print_json_line(&explanation).map(|()| Exit::Success);
        }
        let mut text = format!("{}\n", explanation.decision.verdict);
        for Decision { decided_by, reason, .. } in
            [&explanation.decision].into_iter().chain(&explanation.further_questions)
        {
            text += &format!("  {decided_by}: {reason}\n");
        }
        print(&inert(&format!("{text}  input: {}", explanation.input.on_one_line().as_str())))?;
        Ok(Exit::Success)
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(alias = "cases")]
    tests: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    tool: Spanned<String>,
    input: Option<Map<String, Value>>,
    #[serde(alias = "verdict")]
    expect: Word<Verdict>,
    /// Text that `decidedBy` must hold.
    by: Option<String>,
}

pub async fn test(global: &Global, file: &Path) -> Result<Exit> {
    let mut document = Document::read(file)?;
    let cases: Vec<Case> =
        if document.is_list() { document.parse()? } else { document.parse::<Table>()?.tests };
    ensure!(!cases.is_empty(), "{} holds no tests", file.display());
    with_host(global, Servers::All, async |host, _| {
        let (mut results, mut failed) = (Vec::new(), 0);
        for Case { name, tool, input, expect: Word(expected), by } in cases {
            let (input, line) = (Value::from(input.unwrap_or_default()), tool.referenced.line());
            let name = name.unwrap_or_else(|| summary(&format!("{} {input}", tool.value)));
            let got = host.explain(Call::new(Caller::Model, tool.value, input)).await.decision;
            // A typo in a test, or a guard that has crashed, must not pass for the expected denial.
            let is_accident = got.decided_by == Explanation::INVALID || got.is_failure;
            let is_passed = got.verdict == expected && by.as_ref().map_or(!is_accident, |by| got.decided_by.contains(by));
            failed += usize::from(!is_passed);
            if !global.json && !is_passed {
                let by = by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
                let Decision { verdict, decided_by, reason, .. } = &got;
                print(&inert(&format!("FAIL {}:{line}: {name}\n     expected {expected}{by}, got {verdict} by {decided_by}: {reason}", file.display())))?;
            }
            results.push(json!({ "name": name, "line": line, "passed": is_passed, "expected": expected, "got": got }));
        }
        let passed = results.len() - failed;
        if global.json { print_json(&json!({ "passed": passed, "failed": failed, "tests": results })) } else { print(&format!("{passed} passed, {failed} failed")) }?;
        Ok(if failed == 0 { Exit::Success } else { Exit::Failure })
    })
    .await
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Replay {
    unchanged: usize,
    changed: Vec<Difference>,
    unjudged: Vec<Difference>,
}

#[derive(Serialize)]
struct Difference {
    recorded: Entry<'static>,
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

pub async fn replay(global: &Global, filter: &AuditFilter) -> Result<Exit> {
    with_host(global, Servers::All, async |host, workspace| {
        let (mut replay, mut known) = (Replay::default(), HashMap::new());
        for entry in audit::entries(workspace, filter)? {
            let recorded = entry?;
            let key =
                (recorded.caller, recorded.tool.to_string(), recorded.input.as_str().to_owned());
            if !known.contains_key(&key) {
                known.insert(
                    key.clone(),
                    judge_again(host, &recorded, workspace.places.workspace.to_str()).await,
                );
            }
            match known[&key].clone() {
                _ if recorded.status == Ending::Cancelled
                    && recorded.decided_by == "cancellation" => {}
                Ok(now) if now.verdict == recorded.verdict => replay.unchanged += 1,
                Ok(now) => {
                    replay.changed.push(Difference { recorded, now: Some(now), reason: None })
                }
                Err(reason) => {
                    replay.unjudged.push(Difference { recorded, now: None, reason: Some(reason) })
                }
            }
        }
        if global.json { print_json(&replay) } else { print(&describe(&replay)) }
            .map(|()| Exit::Success)
    })
    .await
}

async fn judge_again(
    host: &Host,
    entry: &Entry<'_>,
    workspace: Option<&str>,
) -> Result<Decision, String> {
    if Some(&*entry.workspace) != workspace {
        return Err(format!("it was made in {}", entry.workspace));
    }
    if !entry.has_whole_input() {
        return Err("its input was too long to be recorded whole".to_owned());
    }
    let now = host
        .explain(Call::new(entry.caller, &*entry.tool, RawJson::clone(&entry.input)))
        .await
        .decision;
    let has_become_invalid =
        now.decided_by == Explanation::INVALID && entry.decided_by != Explanation::INVALID;
    if has_become_invalid || now.is_failure { Err(now.reason.into_owned()) } else { Ok(now) }
}

fn describe(Replay { unchanged, changed, unjudged }: &Replay) -> String {
    let mut text = String::new();
    for Difference { recorded, now, reason } in changed.iter().chain(unjudged) {
        let today = now.as_ref().map_or_else(|| "?".to_owned(), |now| now.verdict.to_string());
        let why = now.as_ref().map(|now| &*now.reason).or(reason.as_deref()).unwrap_or_default();
        let call = inert_line(&summary(&format!("{} {}", recorded.tool, recorded.input.as_str())));
        text += &format!(
            "{}  {} -> {today}  {call}\n    {}\n",
            humantime::format_rfc3339_seconds(recorded.time),
            recorded.verdict,
            inert_line(why)
        );
    }
    format!(
        "{text}{} would change, {unchanged} would not, {} cannot be judged",
        changed.len(),
        unjudged.len()
    )
}
