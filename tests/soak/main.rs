//! Calls through 50 extensions that are killed, stopped and reloaded at random.
//!
//! `SOAK_CALLS` sets how many, and `SOAK_SEED` the calls and faults. This program is also each of
//! the extensions.

mod footprint;
mod roles;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use kodelet_host::{
    Call, Caller, Change, ExtensionSpec, Host, HostOptions, Launch, Program, RawJson, StateDir,
    Status,
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::{sleep, timeout};

use crate::{
    footprint::Footprint,
    roles::{GUARDS, Input, REDACTORS, Role, SECRET, TOOLS},
};

const ROUNDS: u32 = 10;
const IN_FLIGHT: usize = 32;
/// At most. A short run has one for every fortieth of its calls.
const CALLS_PER_FAULT: u32 = 1000;
const PATIENCE: Duration = Duration::from_secs(60);
/// Each connection's read buffer of 64 KiB takes memory only as it is first used.
const ALLOWED_GROWTH_KIB: u64 = 4096;
const ROLE_MARK: &str = "role-marker";

fn main() -> ExitCode {
    if Path::new(ROLE_MARK).exists() {
        return roles::play();
    }
    let setting =
        |name, default: u32| env::var(name).map_or(default, |text| text.parse().expect(name));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(soak(
        setting("SOAK_CALLS", 5000).next_multiple_of(ROUNDS),
        setting("SOAK_SEED", 1),
    ));
    ExitCode::SUCCESS
}

async fn soak(calls: u32, seed: u32) {
    let (root, began) = (tempfile::tempdir().unwrap(), Instant::now());
    let (ledger, state) = (root.path().join("ledger"), StateDir::new(root.path().join("state")));
    let (specs, mut options) =
        (install(root.path(), &ledger), HostOptions::new(root.path(), state.clone()));
    options.audit.as_mut().unwrap().max_file_bytes = u64::MAX;
    let soak = Soak {
        host: Host::new(options, specs.clone()),
        specs,
        seed,
        calls_per_fault: (calls / 40).clamp(1, CALLS_PER_FAULT),
        answered: vec![Cell::new(true); calls as usize],
        counts: RefCell::default(),
    };
    soak.host.start().await;
    let mut footprints = Vec::new();
    for round in 0..ROUNDS {
        let numbers = round * (calls / ROUNDS)..(round + 1) * (calls / ROUNDS);
        stream::iter(numbers.clone())
            .for_each_concurrent(IN_FLIGHT, |number| soak.step(number))
            .await;
        soak.recover().await;
        footprints.push(Footprint::now());
        println!("{:>9} calls: {:?}", numbers.end, footprints[round as usize]);
    }
    soak.host.shutdown().await;
    println!("{:#?}\nseed {seed}, {:.0?}", soak.counts.borrow(), began.elapsed());

    assert_eq!(footprint::children(), [""; 0], "processes outlive the host");
    let warm = footprints[1];
    for later in &footprints[2..] {
        assert!(later.host_kib <= warm.host_kib + ALLOWED_GROWTH_KIB, "the host's memory grows");
        assert!(later.largest_extension_kib <= warm.largest_extension_kib + ALLOWED_GROWTH_KIB);
        assert_eq!((later.descriptors, later.processes), (warm.descriptors, soak.specs.len()));
    }
    assert!(
        soak.counts.borrow()["calls answered"] > calls / 4,
        "too few calls got through to tell"
    );
    soak.check_records(&ledger, &state.audit_file());
}

fn install(root: &Path, ledger: &Path) -> Vec<ExtensionSpec> {
    fs::write(ledger, "").unwrap();
    let tools = (0..TOOLS).map(|number| Role::Tool { number, ledger: ledger.to_owned() });
    let roles = tools.chain((0..GUARDS).map(Role::Guard)).chain((0..REDACTORS).map(Role::Redactor));
    let spec = |(number, role): (usize, Role)| {
        let directory = root.join(format!("extensions/{number}"));
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join(ROLE_MARK), "").unwrap();
        let program =
            Program { path: env::current_exe().unwrap(), entry: directory.clone(), directory };
        let mut spec = ExtensionSpec::new(format!("e{number}"), Launch::Program(program));
        spec.settings.config = RawJson::encode(&role).unwrap();
        spec
    };
    roles.enumerate().map(spec).collect()
}

struct Soak {
    host: Host,
    specs: Vec<ExtensionSpec>,
    seed: u32,
    calls_per_fault: u32,
    /// By call: whether the tool's own output came back. Filled at once, so that it never grows.
    answered: Vec<Cell<bool>>,
    counts: RefCell<BTreeMap<&'static str, u32>>,
}

impl Soak {
    /// All that is random about a call follows from the seed and its number.
    fn plan(&self, call: u32) -> (Input, Rng) {
        let mut random = Rng::with_seed(u64::from(self.seed) << 32 | u64::from(call));
        let forbidden_by = Some(random.u32(..GUARDS * 5)).filter(|&guard| guard < GUARDS);
        (
            Input {
                call,
                forbidden_by,
                streams: random.u8(..10) == 0,
                fails: random.u8(..10) == 0,
            },
            random,
        )
    }

    fn count(&self, what: &'static str) {
        *self.counts.borrow_mut().entry(what).or_default() += 1;
    }

    async fn step(&self, number: u32) {
        let (input, mut random) = self.plan(number);
        if number.is_multiple_of(self.calls_per_fault) {
            self.harm(&mut random).await;
        }
        self.answered[number as usize].set(false);
        let call = Call::new(
            Caller::Model,
            format!("tool_{}", random.u32(..TOOLS)),
            RawJson::encode(&input).unwrap(),
        );
        let calling =
            self.host.call_streaming(call, |snapshot| assert_no_secret(&format!("{snapshot:?}")));
        let is_cancelled = random.u8(..100) == 0;
        let patience =
            if is_cancelled { Duration::from_micros(random.u64(..4000)) } else { PATIENCE };
        let Ok(outcome) = timeout(patience, calling).await else {
            assert!(is_cancelled, "call {number} never ends");
            return self.count("calls cancelled");
        };
        assert_no_secret(&format!("{outcome:?}"));
        if outcome.content.contains("> hidden") {
            assert!(
                outcome.content.contains(&format!("<{number}>")),
                "call {number} has another's answer"
            );
            assert_eq!(outcome.status, if input.fails { Status::Error } else { Status::Ok });
            self.answered[number as usize].set(true);
            self.count("calls answered");
        } else if input.forbidden_by.is_some() {
            self.count("calls forbidden");
        } else {
            assert_ne!(outcome.status, Status::Ok, "{outcome:?}");
            self.count("calls stopped by a fault");
            // Or one outage would use up the calls of many.
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn harm(&self, random: &mut Rng) {
        let kinds = [0..TOOLS, TOOLS..TOOLS + GUARDS, TOOLS + GUARDS..TOOLS + GUARDS + REDACTORS];
        let kind = random.choice(kinds).unwrap();
        let victim = random.u32(kind) as usize;
        let Some(pid) = self.host.status()[victim].pid.map(|pid| Pid::from_raw(pid as i32)) else {
            return;
        };
        // It may be gone already, with a reload or an earlier fault.
        let signal = |signal| _ = kill(pid, signal);
        match random.u8(..10) {
            0..4 => {
                signal(Signal::SIGKILL);
                self.count("extensions killed");
            }
            4..6 => {
                signal(Signal::SIGSTOP);
                sleep(Duration::from_millis(random.u64(..700))).await;
                signal(Signal::SIGCONT);
                self.count("extensions stopped for a while");
            }
            6 => {
                signal(Signal::SIGSTOP);
                self.count("extensions stopped for good");
            }
            _ => {
                let Launch::Program(program) = &self.specs[victim].launch else { unreachable!() };
                fs::write(program.directory.join("edited"), "x".repeat(random.usize(..1000)))
                    .unwrap();
                let reloads = self.host.reload(self.specs.clone()).await;
                reloads
                    .iter()
                    .filter(|it| matches!(it.change, Change::Started))
                    .for_each(|_| self.count("extensions reloaded"));
            }
        }
    }

    /// Waits until the host, with no help but calls, has one working process for each extension.
    async fn recover(&self) {
        let works = async |tool| {
            let input = Input { call: u32::MAX, forbidden_by: None, streams: false, fails: false };
            let call =
                Call::new(Caller::Model, format!("tool_{tool}"), RawJson::encode(&input).unwrap());
            self.host.call(call).await.status == Status::Ok
        };
        let recovering = async {
            for tool in 0..TOOLS {
                while !works(tool).await {
                    sleep(Duration::from_millis(50)).await;
                }
            }
            while footprint::children().len() != self.specs.len() {
                sleep(Duration::from_millis(50)).await;
            }
            sleep(Duration::from_millis(50)).await;
        };
        if timeout(PATIENCE, recovering).await.is_err() {
            let failures: Vec<_> =
                self.host.status().into_iter().filter_map(|status| status.failure).collect();
            panic!(
                "the host does not recover: {failures:?} {:?} {:?}",
                self.counts,
                Footprint::now()
            );
        }
    }

    fn check_records(&self, ledger: &Path, audit: &Path) {
        let (mut runs, mut ends) = (vec![0; self.answered.len()], vec![0; self.answered.len()]);
        for number in fs::read(ledger).unwrap().as_chunks().0 {
            runs.get_mut(u32::from_le_bytes(*number) as usize)
                .into_iter()
                .for_each(|count| *count += 1);
        }
        for line in BufReader::new(fs::File::open(audit).unwrap()).lines().map(Result::unwrap) {
            assert_no_secret(&line);
            let input: Input = RawJson::from_text(&line).unwrap().member("input").unwrap();
            ends.get_mut(input.call as usize).into_iter().for_each(|count| *count += 1);
        }
        for (call, answered) in self.answered.iter().enumerate() {
            let most_runs = u32::from(self.plan(call as u32).0.forbidden_by.is_none());
            assert!(
                (u32::from(answered.get())..=most_runs).contains(&runs[call]),
                "call {call} ran {} times",
                runs[call]
            );
            assert_eq!(ends[call], 1, "ends of call {call} in the audit log");
        }
    }
}

fn assert_no_secret(text: &str) {
    assert!(!text.contains(SECRET), "a secret got out: {text}");
}
