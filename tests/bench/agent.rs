//! `kodelet run` with a Rust extension, as a scripted model sees it.

#[path = "../e2e/support/model.rs"]
#[expect(dead_code, reason = "only the tests look at requests' headers")]
pub mod model;

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::model::ModelServer;
use crate::{
    measure::{Sample, peak_of_children},
    trial::installed,
};

const CALLS_PER_STEP: usize = 100;
const SAMPLES: usize = 15;
const REQUEST_UNIT_BYTES: f64 = 100_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stretch {
    /// From starting the binary to its first request.
    ToFirstRequest,
    /// From one request to the next, for each 100 KB of it, as a run nears this many steps.
    Step(usize),
    /// One call of a TypeScript tool under the SDK's `Client`, with its storing and its updates.
    ClientCall { is_inline: bool },
}

impl Stretch {
    pub fn run(self, home: &Path) -> Sample {
        let root = home.join(".kodelet/extensions");
        fs::create_dir_all(&root).unwrap();
        let extension = match self {
            Self::ClientCall { is_inline } => {
                (!is_inline).then(|| installed("sdk-ts/build/bench/kodelet-extension-echo.cjs"))
            }
            _ => env::current_exe().ok(),
        };
        extension.iter().for_each(|program| {
            fs::hard_link(
                program,
                root.join(format!(
                    "kodelet-extension-{}",
                    if program.extension().is_some() { "echo.cjs" } else { "sdk" }
                )),
            )
            .unwrap()
        });
        let run = |steps: usize| {
            let call = json!({ "calls": [["echo", { "text": "a line of output\n".repeat(60) }]] });
            let server = ModelServer::start(
                [vec![call; steps - 1], vec![json!({ "text": "Done" })]].concat().into(),
            );
            let mut command = Command::new(env!("CARGO_BIN_EXE_kodelet"));
            command
                .args(["run", "--max-turns", "0", "go"])
                .env_clear()
                .env("HOME", home)
                .current_dir(home)
                .stdin(Stdio::null());
            let began = Instant::now();
            let output =
                command.env("OPENAI_API_BASE", format!("{}/v1", server.url)).output().unwrap();
            assert_eq!(output.stdout, b"Done\n", "{output:?}");
            (began, std::mem::take(&mut *server.received.lock().unwrap()))
        };
        let mut seconds: Vec<f64> = match self {
            // The first one creates the database.
            Self::ToFirstRequest => (0..=SAMPLES)
                .map(|_| run(1))
                .skip(1)
                .map(|(began, requests)| (requests[0].at - began).as_secs_f64())
                .collect(),
            Self::ClientCall { is_inline } => {
                let calls =
                    json!({ "calls": vec![json!(["echo", { "text": "hello" }]); CALLS_PER_STEP] });
                let server = ModelServer::start(
                    [vec![calls; SAMPLES + 5], vec![json!({ "text": "Done" })]].concat().into(),
                );
                let mut command = Command::new("node");
                command.arg(installed("sdk-ts/build/bench/inline.mjs")).args([
                    env!("CARGO_BIN_EXE_kodelet"),
                    if is_inline { "inline" } else { "installed" },
                ]);
                let output = command
                    .env("HOME", home)
                    .env("OPENAI_API_BASE", format!("{}/v1", server.url))
                    .current_dir(home)
                    .output()
                    .unwrap();
                assert_eq!(output.stdout, b"Done\n", "{output:?}");
                let requests = server.received.lock().unwrap();
                assert_eq!(
                    memchr::memmem::find_iter(&requests[1].body, r#""output":"hello""#).count(),
                    CALLS_PER_STEP
                );
                requests
                    .windows(2)
                    .rev()
                    .take(SAMPLES)
                    .map(|pair| (pair[1].at - pair[0].at).as_secs_f64() / CALLS_PER_STEP as f64)
                    .collect()
            }
            Self::Step(steps) => {
                let requests = run(steps).1;
                let pairs = requests.windows(2).rev().take(SAMPLES);
                pairs
                    .map(|pair| {
                        (pair[1].at - pair[0].at).as_secs_f64() * REQUEST_UNIT_BYTES
                            / pair[1].body.len() as f64
                    })
                    .collect()
            }
        };
        seconds.sort_by(f64::total_cmp);
        let [p50, p99] = [SAMPLES / 2, SAMPLES - 1].map(|rank| seconds[rank] * 1e6);
        Sample { p50, p99, mean: p50, peak_mib: peak_of_children(), ..Sample::default() }
    }
}
