//! `kodelet chat` on a pseudo-terminal of 100×30, with 10,000 lines in its transcript.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
    process::Command,
    time::Duration,
};

use memchr::memmem;
use nix::pty::{Winsize, openpty};
use serde_json::json;

use crate::{
    agent::model::ModelServer,
    measure::{Sample, peak_of_children, status_field},
};

const END_OF_FRAME: &[u8] = b"\x1b[?2026l";
const REDRAWS: usize = 100;

/// From a key that scrolls a whole page to the end of the frame, and then the wake-ups of a second.
pub fn run(home: &Path) -> Sample {
    let text: String = (1..=10_000)
        .map(|number| format!("{}line {number}.\n", "some words ".repeat(number % 13)))
        .collect();
    let server = ModelServer::start(json!([{ "text": text }]));
    let pty =
        openpty(&Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let mut command = Command::new("setsid");
    command
        .args(["--ctty", env!("CARGO_BIN_EXE_kodelet"), "chat", "go"])
        .env("HOME", home)
        .env("OPENAI_API_BASE", format!("{}/v1", server.url))
        .current_dir(home);
    let mut child = command
        .stdin(pty.slave.try_clone().unwrap())
        .stdout(pty.slave.try_clone().unwrap())
        .stderr(pty.slave)
        .spawn()
        .unwrap();
    drop(command);
    let terminal = File::from(pty.master);
    let read_until = |mark: &[u8]| {
        let (mut seen, mut chunk) = (Vec::new(), [0; 1 << 16]);
        while memmem::find(&seen, mark).is_none() || !seen.ends_with(END_OF_FRAME) {
            let length = (&terminal).read(&mut chunk).unwrap();
            seen.extend(&chunk[..length]);
        }
    };
    read_until(b"/help");
    let switches_after = |milliseconds| {
        std::thread::sleep(Duration::from_millis(milliseconds));
        let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
        threads
            .map(|thread| {
                status_field(thread.file_name().to_str().unwrap(), "voluntary_ctxt_switches")
            })
            .sum::<f64>()
    };
    let (before, after) = (switches_after(500), switches_after(1000));
    (&terminal).write_all(b"\x1b[5~").unwrap();
    read_until(b"below");
    let mut times: Vec<f64> = (0..REDRAWS)
        .map(|_| {
            std::thread::sleep(Duration::from_millis(4));
            let began = std::time::Instant::now();
            (&terminal).write_all(b"\x1b[5~").unwrap();
            read_until(END_OF_FRAME);
            began.elapsed().as_secs_f64() * 1e6
        })
        .collect();
    (&terminal).write_all(b"\x04").unwrap();
    child.wait().unwrap();
    times.sort_by(f64::total_cmp);
    let [p50, p99] = [times[REDRAWS / 2], times[REDRAWS - 1]];
    Sample {
        p50,
        p99,
        mean: p50,
        wake_ups: after - before,
        peak_mib: peak_of_children(),
        ..Sample::default()
    }
}
