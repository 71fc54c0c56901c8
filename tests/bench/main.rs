//! Times the shipped pipeline beside the pipe's floor and its peers, interleaved in one run.
//!
//! Usage: `cargo bench -- [--rounds N] [--publish] [WORD…]`, where words choose rows by name.
//!
//! This one program plays every part. Started through a link that is named after a role, it is
//! that child; started with `--trial`, it measures one trial in a fresh process.

mod agent;
mod chart;
mod chat;
mod commands;
mod decisions;
mod measure;
mod payload;
mod report;
mod roles;
mod suite;
mod trial;

use std::{collections::HashMap, env, process::Command};

use crate::{measure::Sample, report::Line, trial::Trial};

const DEFAULT_ROUNDS: usize = 5;

fn main() {
    let mut arguments = env::args();
    if roles::play(&arguments.next().unwrap()) {
        return;
    }
    let (mut rounds, mut publishes, mut words) = (DEFAULT_ROUNDS, false, Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--trial" => {
                let trial: Trial = serde_json::from_str(&arguments.next().unwrap()).unwrap();
                return println!("{}", serde_json::to_string(&trial.run()).unwrap());
            }
            "--rounds" => {
                rounds = arguments.next().and_then(|n| n.parse().ok()).expect("--rounds N")
            }
            "--publish" => publishes = true,
            "--bench" => {}
            _ => words.push(argument),
        }
    }
    let mut rows = suite::rows();
    rows.retain(|row| {
        words.is_empty() || words.iter().any(|word| row.name.contains(word.as_str()))
    });

    let mut trials: Vec<&Trial> = Vec::new();
    for trial in rows.iter().flat_map(|row| row.baseline.iter().chain([&row.subject])) {
        if !trials.contains(&trial) {
            trials.push(trial);
        }
    }
    let mut samples: HashMap<&Trial, Vec<Sample>> = HashMap::new();
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}: {} trials", trials.len());
        for &trial in &trials {
            samples.entry(trial).or_default().push(in_fresh_process(trial));
        }
    }
    let lines: Vec<Line> = rows.iter().map(|row| Line::new(row, &samples)).collect();
    report::write(lines, rounds, publishes);
}

/// So that one trial's peak memory and warm caches are not another's.
fn in_fresh_process(trial: &Trial) -> Sample {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--trial", &serde_json::to_string(trial).unwrap()]);
    let output = command.env_clear().env("PATH", env::var_os("PATH").unwrap()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        panic!("{trial:?} failed:\n{}", String::from_utf8_lossy(&output.stderr))
    })
}
