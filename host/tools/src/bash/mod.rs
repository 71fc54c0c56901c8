//! `bash`: one command in a fresh shell.

mod capture;
mod shell;

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    time::{Duration, Instant},
};

use kodelet_host::{
    tool::{Done, Footprint, OutputLimit, Permit, Plan, Preview},
    wire::{BashMetadata, Effect},
};
use serde::Deserialize;
use serde_json::{Value, json};

use self::{capture::Capture, shell::Shell};
use crate::{
    Settings,
    built_in::{BuiltIn, Context, encode},
    stop::Stop,
};

/// The exit code of a command that has not exited by itself.
const NO_EXIT_CODE: i32 = -1;

pub struct Bash;

#[derive(Deserialize)]
pub struct Input {
    command: String,
    #[serde(default)]
    timeout: f64,
}

impl BuiltIn for Bash {
    type Input = Input;
    type Metadata = BashMetadata;

    const NAME: &str = "bash";
    const EFFECT: Effect = Effect::Command;
    const CATEGORY: &str = "shell";
    const DESCRIPTION: &str = "Run a bash command in the working directory, and return its \
        standard output and error together. Each call is a new shell with no terminal and no input, \
        so `cd` and variables do not last, and background processes end with it. Of long output \
        the start and the end are kept. To read, search and edit files, prefer the file tools.";
    const REQUIRED: &[&str] = &["command"];

    fn properties() -> Value {
        json!({
            "command": { "type": "string", "minLength": 1, "description": "The command to run." },
            "description": { "type": "string", "description": "What it does, in a few words." },
            "timeout": { "type": "number", "minimum": 0, "description": "Seconds after which it is killed. It can only shorten the configured limit." },
        })
    }

    fn footprint(input: &Input, _: &Context) -> Result<Footprint, String> {
        if input.command.contains('\0') {
            return Err("a command cannot hold a NUL character; write it as $'\\0'".into());
        }
        Ok(Footprint { script: Some(input.command.clone()), ..Footprint::default() })
    }

    fn prepare(input: Input, context: Context, _: &Stop) -> Result<Plan, String> {
        Ok(Plan {
            preview: Some(Preview::Command(input.command.clone())),
            run: Box::new(|permit| Box::pin(run(input, context, permit))),
        })
    }

    fn render(metadata: BashMetadata, _: &Settings) -> String {
        metadata.output
    }

    fn output_limit(settings: &Settings) -> OutputLimit {
        OutputLimit { bytes: settings.output_bytes(), keeps_end: true }
    }

    /// Later than the tool's own deadline, which keeps the output so far.
    fn timeout_in_sec(settings: &Settings) -> Option<f64> {
        let limit = settings.command_timeout;
        Some(if limit.is_zero() { 0.0 } else { limit.as_secs_f64() + 5.0 })
    }
}

async fn run(input: Input, context: Context, permit: Permit) -> Done {
    let started = Instant::now();
    let asked = Duration::try_from_secs_f64(input.timeout).unwrap_or_default();
    let limits = [asked, context.settings.command_timeout].into_iter();
    let limit = limits.filter(|limit| !limit.is_zero()).min().unwrap_or(Duration::MAX);
    let metadata = |capture: &Capture, output, exit_code| {
        encode(&BashMetadata {
            command: input.command.clone(),
            exit_code,
            output,
            execution_time: started.elapsed().as_nanos() as u64,
            working_dir: Some(context.cwd.display().to_string()),
            truncation: capture.truncation(),
        })
    };
    let shell = match Shell::spawn(&input.command, &context) {
        Ok(shell) => shell,
        Err(error) => {
            let error = format!(
                "cannot start bash in {}: {error}. Check that the directory exists and that bash \
                 is on PATH.",
                context.cwd.display()
            );
            return Done { metadata: None, error: Some(error) };
        }
    };
    let mut capture = Capture::new(context.settings.output_bytes());
    let publish = |capture: &Capture| permit.update(metadata(capture, capture.snapshot(), 0));
    let (exit_code, error) = conclude(shell.finish(limit, &mut capture, publish).await, limit);
    Done { metadata: Some(metadata(&capture, capture.output(), exit_code)), error }
}

fn conclude(ending: io::Result<Option<ExitStatus>>, limit: Duration) -> (i32, Option<String>) {
    let error = match ending {
        Ok(Some(status)) => match (status.code(), status.signal().unwrap_or_default()) {
            (Some(0), _) => return (0, None),
            (Some(code), _) => return (code, Some(format!("Command exited with status {code}"))),
            (None, signal) => format!("Command was killed by signal {signal}"),
        },
        Ok(None) => {
            format!("Command timed out after {} and was killed", humantime::format_duration(limit))
        }
        Err(error) => format!("Command was killed, because it could not be followed: {error}"),
    };
    (NO_EXIT_CODE, Some(error))
}
