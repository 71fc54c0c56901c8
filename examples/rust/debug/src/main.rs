//! `debug` and `debug_inspect`: a real debugger, over the Debug Adapter Protocol.
//!
//! A `.py` file runs under debugpy, and any other program under lldb-dap. Settings, under
//! `extensions.settings.debug.config`: `python` and `lldb_dap` name those programs.

mod adapter;
mod inspect;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode, time::Duration};

use kodelet_sdk::{Context, Effect, Extension, Result, Tool, json};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::adapter::{Adapter, State};

const NOT_LAUNCHED: &str = "no program is being debugged; launch one with `debug`";
/// After this, a call returns and the program runs on.
const RUN_LIMIT: Duration = Duration::from_secs(30);

static SESSION: Mutex<Option<Adapter>> = Mutex::const_new(None);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    python: Option<PathBuf>,
    lldb_dap: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Launch,
    Continue,
    StepOver,
    StepIn,
    StepOut,
    Pause,
    Evaluate,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    action: Action,
    /// For launch: a Python file, or a program with debug information, in the workspace.
    program: Option<PathBuf>,
    #[serde(default)]
    args: Vec<String>,
    /// Each is FILE:LINE. They replace the earlier ones of the files that they name.
    #[serde(default)]
    breakpoints: Vec<String>,
    /// For evaluate: any expression, which may change the program.
    expression: Option<String>,
}

async fn debug(input: Input, context: Context) -> Result<String> {
    let mut session = SESSION.lock().await;
    if matches!(input.action, Action::Launch | Action::Stop)
        && let Some(previous) = session.take()
    {
        previous.stop().await;
    }
    let (adapter, notes) = match (input.action, &mut *session) {
        (Action::Stop, _) => return Ok("No program is being debugged now.".to_owned()),
        (Action::Launch, session) => {
            let (adapter, notes) = launch(&input, &context).await?;
            (session.insert(adapter), notes)
        }
        (_, None) => return Err(NOT_LAUNCHED.into()),
        (Action::Evaluate, Some(adapter)) => {
            return inspect::evaluate(
                adapter,
                input.expression.as_deref().ok_or("give an `expression`")?,
                None,
            )
            .await;
        }
        (action, Some(adapter)) => {
            let notes = set_breakpoints(adapter, &input.breakpoints, &context).await?;
            resume(adapter, action).await?;
            (adapter, notes)
        }
    };
    adapter.listen_until(RUN_LIMIT, |adapter| adapter.state != State::Running).await?;
    Ok(notes
        + &match &adapter.state {
            State::Running => {
                "The program is still running. Use continue to wait longer, pause, or stop."
                    .to_owned()
            }
            State::Ended => format!(
                "The program has ended with status {}.\n{}",
                adapter.exit_code.map_or("unknown".to_owned(), |code| code.to_string()),
                adapter.output
            ),
            State::Stopped { reason, .. } => format!(
                "Stopped ({}) in {}",
                reason.clone(),
                inspect::frames(adapter).await?.first().map(inspect::place).unwrap_or_default()
            ),
        })
}

async fn resume(adapter: &mut Adapter, action: Action) -> Result<()> {
    let (command, thread) = match (&adapter.state, action) {
        (State::Running, Action::Pause) => {
            ("pause", adapter.request("threads", json!({})).await?["threads"][0]["id"].take())
        }
        (State::Stopped { thread, .. }, Action::Continue) => ("continue", thread.clone()),
        (State::Stopped { thread, .. }, Action::StepOver) => ("next", thread.clone()),
        (State::Stopped { thread, .. }, Action::StepIn) => ("stepIn", thread.clone()),
        (State::Stopped { thread, .. }, Action::StepOut) => ("stepOut", thread.clone()),
        _ => return Ok(()),
    };
    if command != "pause" {
        adapter.state = State::Running;
    }
    adapter.request(command, json!({ "threadId": thread })).await.map(drop)
}

/// Also returns what there is to say of the breakpoints.
async fn launch(input: &Input, context: &Context) -> Result<(Adapter, String)> {
    let (config, program): (Config, _) = (
        context.config()?,
        context.workspace_path(input.program.as_ref().ok_or("give a `program`")?)?,
    );
    program.metadata().map_err(|error| format!("cannot debug {}: {error}", program.display()))?;
    let is_python =
        program.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
    let command = if is_python {
        let mut command = context.command(config.python.unwrap_or_else(|| "python3".into()));
        command.args(["-m", "debugpy.adapter"]);
        command
    } else {
        // Debian adds the version to the name.
        let mut names = ["lldb-dap".to_owned()]
            .into_iter()
            .chain((18..40).rev().map(|version| format!("lldb-dap-{version}")));
        context.command(
            config
                .lldb_dap
                .or_else(|| names.find_map(|name| which::which(name).ok()))
                .ok_or("lldb-dap is not on the PATH; install it, or set `lldb_dap`")?,
        )
    };
    let mut adapter = Adapter::start(command)?;
    adapter.request("initialize", json!({ "adapterID": "kodelet", "linesStartAt1": true, "columnsStartAt1": true, "pathFormat": "path" })).await?;
    let arguments = json!({ "program": program, "args": input.args, "cwd": context.cwd(), "console": "internalConsole", "subProcess": false, "disableASLR": false });
    let launching = adapter.send("launch", arguments).await?;
    // debugpy answers only after the configuration, and lldb-dap before it.
    adapter
        .listen_until(RUN_LIMIT, |adapter| {
            adapter.is_initialized || adapter.has_answered(launching)
        })
        .await?;
    let was_answered = adapter.has_answered(launching);
    if was_answered {
        adapter.answer_to(launching).await?;
    }
    let notes = set_breakpoints(&mut adapter, &input.breakpoints, context).await?;
    if is_python {
        adapter.request("setExceptionBreakpoints", json!({ "filters": ["uncaught"] })).await?;
    }
    adapter.request("configurationDone", json!({})).await?;
    if !was_answered {
        adapter.answer_to(launching).await?;
    }
    Ok((adapter, notes))
}

async fn set_breakpoints(
    adapter: &mut Adapter,
    places: &[String],
    context: &Context,
) -> Result<String> {
    let mut by_file: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    for place in places {
        let (file, line) = place
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, line.trim().parse().ok()?)))
            .ok_or_else(|| format!("`{place}` is not FILE:LINE"))?;
        by_file.entry(file).or_default().push(line);
    }
    let mut notes = String::new();
    for (file, lines) in by_file {
        let wanted: Vec<_> = lines.iter().map(|line| json!({ "line": line })).collect();
        let set = adapter.request("setBreakpoints", json!({ "source": { "path": context.workspace_path(file)? }, "breakpoints": wanted })).await?;
        for (index, line) in lines.iter().enumerate() {
            let placed = &set["breakpoints"][index];
            if placed["verified"] != true {
                notes += &format!("There is no code at {file}:{line} yet.\n");
            } else if placed["line"].is_u64() && placed["line"] != *line {
                notes += &format!(
                    "The breakpoint at {file}:{line} has moved to line {}.\n",
                    placed["line"]
                );
            }
        }
    }
    Ok(notes)
}

fn main() -> ExitCode {
    let control = Tool::new(
        "debug",
        "Run a Python file or a native program under a debugger, until a breakpoint, a crash or its end. Look at it with debug_inspect.",
        debug,
    );
    let looking = Tool::new(
        "debug_inspect",
        "Look at the program that `debug` has stopped: its stack, variables or output.",
        inspect::inspect,
    );
    // Not lazy: an idle extension would be stopped, and the program with it.
    Extension::new("debug")
        .tool(control.effect(Effect::Command).category("debug"))
        .tool(looking.effect(Effect::Read).category("debug"))
        .run()
}
