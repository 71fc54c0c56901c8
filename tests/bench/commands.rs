//! Whole runs of the `kodelet` binary.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    measure::{Sample, peak_of_children, repeat},
    roles,
    trial::installed,
};

/// Rare enough that neither program can stop early.
const PATTERN: &str = r"fn \w+_checksum\w*\(";

const HOOK_EVENT: &str = r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git add . && git push"}}"#;
const NODE_HOOK: &str = r#"const event = JSON.parse(require("fs").readFileSync(0, "utf8"));
if (event.tool_input.command.includes("git push")) console.log('{"decision":"block"}');"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Invocation {
    List(usize),
    ListSkills(usize),
    CallRust,
    CallTypeScript {
        installed: usize,
        is_lazy: bool,
    },
    /// Through the sources of every crate that cargo has downloaded.
    Grep,
    Ripgrep,
    /// Through a shell, as agents run hooks, with a warm TypeScript guard.
    Hook,
    /// The same decision by a Node script that imports nothing.
    NodeHook,
}

impl Invocation {
    pub async fn run(self, home: &Path) -> Sample {
        let root = home.join(".kodelet/extensions");
        fs::create_dir_all(&root).unwrap();
        fs::write(home.join("event.json"), HOOK_EVENT).unwrap();
        let tree = concat!(env!("CARGO_HOME"), "/registry/src");
        let (pattern, path) = (format!("pattern={PATTERN}"), format!("path={tree}"));
        let kodelet = env!("CARGO_BIN_EXE_kodelet");
        let line: &[&str] = match self {
            Self::List(count) => {
                for number in 0..count {
                    roles::script(&root.join(format!("e{number}")), "x", "#!/bin/sh\n");
                }
                &[kodelet, "extension", "list"]
            }
            Self::ListSkills(count) => {
                for number in 0..count {
                    let folder = home.join(format!(".kodelet/skills/skill-{number}"));
                    let description = "Use it when a task calls for it. ".repeat(6);
                    let body = "One more step of the instructions.\n".repeat(120);
                    fs::create_dir_all(folder.join("scripts")).unwrap();
                    fs::write(
                        folder.join("SKILL.md"),
                        format!(
                            "---\nname: skill-{number}\ndescription: {description}\n---\n{body}"
                        ),
                    )
                    .unwrap();
                }
                &[kodelet, "skill", "list"]
            }
            Self::CallRust => {
                fs::hard_link(env::current_exe().unwrap(), root.join("kodelet-extension-sdk"))
                    .unwrap();
                &[kodelet, "tool", "call", "echo", "text=hello"]
            }
            Self::CallTypeScript { installed: count, .. } => {
                let bundle =
                    fs::read_to_string(installed("sdk-ts/build/bench/kodelet-extension-echo.cjs"))
                        .unwrap();
                for number in 0..count {
                    let renamed =
                        bundle.replace(r#"name:"echo""#, &format!(r#"name:"echo{number}""#));
                    roles::script(&root.join(format!("e{number}")), "echo.cjs", &renamed);
                }
                &[kodelet, "tool", "call", "echo0", "text=hello"]
            }
            Self::Hook => {
                fs::hard_link(
                    installed("sdk-ts/build/bench/kodelet-extension-guard.cjs"),
                    root.join("kodelet-extension-guard.cjs"),
                )
                .unwrap();
                fs::write(home.join(".kodelet/config.yaml"), "extensions: { idle_timeout: 1s }")
                    .unwrap();
                &["sh", "-c", r#"exec "$0" hook claude < event.json"#, kodelet]
            }
            Self::NodeHook => {
                fs::write(home.join("hook.cjs"), NODE_HOOK).unwrap();
                &["sh", "-c", "exec node hook.cjs < event.json"]
            }
            Self::Grep => &[kodelet, "tool", "call", "grep_tool", &pattern, &path, "--no-sandbox"],
            Self::Ripgrep => &["rg", "--line-number", "--hidden", PATTERN, tree],
        };
        let (line, home): (Vec<String>, _) =
            (line.iter().map(|&word| word.to_owned()).collect(), home.to_owned());
        let once = move || {
            let mut command = Command::new(&line[0]);
            command.args(&line[1..]).env("HOME", &home).current_dir(&home).stdin(Stdio::null());
            command.envs(
                matches!(self, Self::CallTypeScript { is_lazy: false, .. })
                    .then_some(("BENCH_EAGER", "1")),
            );
            let output =
                command.output().unwrap_or_else(|error| panic!("cannot run {}: {error}", line[0]));
            assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
            async {}
        };
        let sample =
            repeat(1, Duration::from_millis(if self == Self::Hook { 300 } else { 0 }), once).await;
        Sample { peak_mib: peak_of_children(), ..sample }
    }
}
