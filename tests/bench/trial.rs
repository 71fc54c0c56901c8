//! One contestant under one load.

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use kodelet_host::{
    Call, Caller, ExtensionSpec, Host, HostOptions, Launch, Program, RawJson, StateDir, Status,
};
use nix::{
    sched::{CpuSet, sched_getcpu, sched_setaffinity},
    unistd::Pid,
};
use rmcp::{ServiceExt, model::CallToolRequestParams, transport::TokioChildProcess};
use serde::{Deserialize, Serialize};

use crate::{
    agent::Stretch,
    commands::Invocation,
    decisions::Decision,
    measure::{Sample, repeat, reset_peak_memory, status_field},
    payload::{self, Shape},
    roles,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Trial {
    /// Two native processes pass the payload's bytes back and forth over blocking pipes.
    Floor(Load),
    /// Our host library, with the extension that serves `echo`.
    Host(Server, Load, Company),
    /// rmcp's client, with an MCP server.
    Mcp(Server, Load),
    /// Awaited updates from a null tool through a null sanitiser.
    Updates,
    /// From starting a program to the first byte of its answer to `extension.initialize`.
    Start(Server),
    /// Starting a host, listing its tools, and shutting it down.
    Boot(Company),
    /// A program that embeds the library, after one call.
    Idle,
    Decide(Decision),
    Command(Invocation),
    Agent(Stretch),
    Chat,
    /// Another trial with every process on one core, which leaves out the cost of waking another.
    OneCore(Box<Trial>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Server {
    Null,
    RustSdk,
    Rmcp,
    TsSdk,
    TsMcp,
    /// `kodelet mcp`, with the Rust SDK behind it.
    Gateway,
    /// Upstream's Python SDK.
    Python,
    /// A Node script that answers at once.
    BareNode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Load {
    pub shape: Shape,
    pub bytes: usize,
    pub in_flight: usize,
}

/// What else is loaded beside the tool that is called.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Company {
    /// Null extensions that handle `tool.call` and `tool.result`.
    pub guards: usize,
    /// The same, for other tools only.
    pub filtered_guards: usize,
    /// They never answer.
    pub observers: usize,
    pub extensions: usize,
    pub tools: usize,
    /// Another extension has stopped reading, with a large call waiting for it.
    pub has_stuck_call: bool,
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

impl Trial {
    pub fn run(&self) -> Sample {
        if let Self::OneCore(trial) = self {
            let mut core = CpuSet::new();
            core.set(sched_getcpu().unwrap()).unwrap();
            sched_setaffinity(Pid::this(), &core).unwrap();
            return trial.run();
        }
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let scratch = scratch.path();
        runtime().block_on(async {
            match *self {
                Self::Floor(load) => floor(scratch, load).await,
                Self::Host(server, load, company) => host(scratch, server, load, company).await,
                Self::Mcp(server, load) => mcp(scratch, server, load).await,
                Self::Updates => updates(scratch).await,
                Self::Start(server) => start(scratch, server).await,
                Self::Boot(company) => boot(scratch, company).await,
                Self::Idle => idle(scratch),
                Self::Decide(decision) => decision.run().await,
                Self::Command(invocation) => invocation.run(scratch).await,
                Self::Chat => crate::chat::run(scratch),
                Self::Agent(stretch) => stretch.run(scratch),
                Self::OneCore(_) => unreachable!("unwrapped above"),
            }
        })
    }

    pub fn is_concurrent(&self) -> bool {
        match self {
            Self::OneCore(trial) => trial.is_concurrent(),
            Self::Host(_, load, _) | Self::Mcp(_, load) => load.in_flight > 1,
            _ => false,
        }
    }
}

impl Server {
    fn program(self, scratch: &Path, other_tools: usize) -> PathBuf {
        match self {
            Self::Null => roles::link(scratch, &format!("null={other_tools}")),
            Self::RustSdk => roles::link(scratch, "sdk"),
            Self::Rmcp => roles::link(scratch, "rmcp"),
            Self::TsSdk => installed("sdk-ts/build/bench/kodelet-extension-echo.cjs"),
            Self::TsMcp => installed("sdk-ts/build/bench/mcp-echo.mjs"),
            Self::Python => {
                let [python, source] =
                    ["target/peers/python/bin/python", "tests/interop/upstream_echo.py"]
                        .map(installed);
                roles::script(
                    scratch,
                    "python",
                    &format!("#!/bin/sh\nexec {python:?} {source:?}\n"),
                )
            }
            Self::Gateway => {
                std::fs::create_dir_all(scratch.join(".kodelet/extensions")).unwrap();
                std::fs::hard_link(
                    std::env::current_exe().unwrap(),
                    scratch.join(".kodelet/extensions/kodelet-extension-sdk"),
                )
                .unwrap();
                let kodelet = env!("CARGO_BIN_EXE_kodelet");
                roles::script(
                    &scratch.join("bin"),
                    "gateway",
                    &format!(
                        "#!/bin/sh\nHOME={scratch:?} KODELET_EXTENSIONS_MAX_OUTPUT_SIZE=0 exec {kodelet:?} mcp --cwd {scratch:?}\n"
                    ),
                )
            }
            Self::BareNode => {
                roles::script(scratch, "bare", "#!/usr/bin/env node\nprocess.stdout.write('.');\n")
            }
        }
    }

    /// Long enough for a just-in-time compiler.
    fn warm_up(self) -> Duration {
        if matches!(self, Self::TsSdk | Self::TsMcp) {
            Duration::from_millis(600)
        } else {
            Duration::ZERO
        }
    }
}

pub fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    assert!(path.exists(), "{} is missing; run scripts/bench", path.display());
    path
}

async fn start(scratch: &Path, server: Server) -> Sample {
    let program = server.program(scratch, 0);
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"extension.initialize","params":{"extension":{"id":"e"}}}"#;
    repeat(1, Duration::ZERO, move || {
        let mut child =
            Command::new(&program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        write!(child.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        async {}
    })
    .await
}

async fn floor(scratch: &Path, load: Load) -> Sample {
    let buffer = serde_json::to_vec(&payload::input(load.shape, load.bytes)).unwrap();
    let mut command = Command::new(roles::link(scratch, &format!("floor={}", buffer.len())));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let shared =
        Arc::new(Mutex::new((child.stdin.take().unwrap(), child.stdout.take().unwrap(), buffer)));
    reset_peak_memory();
    let sample = repeat(1, Duration::ZERO, move || {
        let (input, output, buffer) = &mut *shared.lock().unwrap();
        input.write_all(buffer).unwrap();
        output.read_exact(buffer).unwrap();
        async {}
    });
    let sample = sample.await;
    child.wait().unwrap();
    sample
}

/// The defaults, except that output is not cut: every contestant hands back the whole text.
async fn start_host(scratch: &Path, programs: Vec<PathBuf>) -> Host {
    let spec = |(number, path): (usize, PathBuf)| {
        let program = Program { entry: path.clone(), path, directory: scratch.to_owned() };
        ExtensionSpec::new(format!("e{number}"), Launch::Program(program))
    };
    let options = HostOptions {
        max_output_size: 0,
        ..HostOptions::new(scratch, StateDir::new(scratch.join("state")))
    };
    let host = Host::new(options, programs.into_iter().enumerate().map(spec).collect());
    host.start().await;
    assert!(host.status().iter().all(|status| status.failure.is_none()), "{:?}", host.status());
    host
}

impl Company {
    fn programs(self, scratch: &Path, server: Server) -> Vec<PathBuf> {
        let counts = [
            ("guard", self.guards),
            ("filtered", self.filtered_guards),
            ("observer", self.observers),
            ("bystander", self.extensions),
            ("stuck", usize::from(self.has_stuck_call)),
        ];
        let others = counts.into_iter().flat_map(|(role, count)| {
            (0..count).map(move |n| roles::link(scratch, &format!("{role}=t{n}")))
        });
        [server.program(scratch, self.tools)].into_iter().chain(others).collect()
    }
}

async fn boot(scratch: &Path, company: Company) -> Sample {
    let (programs, scratch) = (company.programs(scratch, Server::Null), scratch.to_owned());
    let once = move || {
        let (programs, scratch) = (programs.clone(), scratch.clone());
        async move {
            let host = start_host(&scratch, programs).await;
            assert_eq!(host.tools().len(), company.tools + company.extensions + 2);
            host.shutdown().await;
        }
    };
    repeat(1, Duration::ZERO, once).await
}

fn idle(scratch: &Path) -> Sample {
    let embedder =
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/embed");
    let mut command = Command::new(installed(embedder.to_str().unwrap()));
    command
        .arg(Server::Null.program(scratch, 0))
        .arg(scratch)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), r#"echo {{"text":"hello"}}"#).unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let pid = child.id().to_string();
    let switches_after = |milliseconds| {
        std::thread::sleep(Duration::from_millis(milliseconds));
        status_field(&pid, "voluntary_ctxt_switches")
    };
    let (before, after) = (switches_after(100), switches_after(1000));
    let sample = Sample {
        peak_mib: status_field(&pid, "VmRSS") / 1024.0,
        wake_ups: after - before,
        ..Sample::default()
    };
    child.wait().unwrap();
    sample
}

async fn host(scratch: &Path, server: Server, load: Load, company: Company) -> Sample {
    let host = start_host(scratch, company.programs(scratch, server)).await;
    if company.has_stuck_call {
        let host = host.clone();
        tokio::spawn(async move {
            host.call(Call::new(Caller::Model, "stuck", payload::input(Shape::Code, 1 << 20))).await
        });
    }
    let input = payload::input(load.shape, load.bytes);
    let (expected, input) = (input["text"].as_str().unwrap().len(), RawJson::from(input));
    reset_peak_memory();
    let call = move || {
        let (host, input) = (host.clone(), input.clone());
        async move {
            let outcome = host.call(Call::new(Caller::Model, "echo", input)).await;
            assert_eq!((outcome.reason, outcome.content.len()), (None, expected));
        }
    };
    repeat(load.in_flight, server.warm_up(), call).await
}

async fn updates(scratch: &Path) -> Sample {
    let host = start_host(
        scratch,
        vec![Server::Null.program(scratch, 0), roles::link(scratch, "sanitiser")],
    )
    .await;
    let call = move || {
        let host = host.clone();
        async move {
            let mut seen = 0;
            let call = Call::new(Caller::Model, "stream", payload::input(Shape::Code, 1));
            let outcome = host
                .call_streaming(call, |snapshot| seen += usize::from(snapshot.content.len() == 256))
                .await;
            assert_eq!((outcome.status, seen), (Status::Ok, roles::UPDATES_PER_CALL));
        }
    };
    repeat(1, Duration::ZERO, call).await.divided_by(roles::UPDATES_PER_CALL)
}

async fn mcp(scratch: &Path, server: Server, load: Load) -> Sample {
    let transport =
        TokioChildProcess::new(tokio::process::Command::new(server.program(scratch, 0))).unwrap();
    let client = ().serve(transport).await.unwrap();
    let input = payload::input(load.shape, load.bytes);
    let expected = input["text"].as_str().unwrap().len();
    let request = Arc::new(
        CallToolRequestParams::new("echo").with_arguments(serde_json::from_value(input).unwrap()),
    );
    let peer = client.peer().clone();
    reset_peak_memory();
    let call = move || {
        let (peer, request) = (peer.clone(), request.clone());
        async move {
            let result = peer.call_tool(CallToolRequestParams::clone(&request)).await.unwrap();
            assert_eq!(result.content[0].as_text().unwrap().text.len(), expected);
        }
    };
    repeat(load.in_flight, server.warm_up(), call).await
}
