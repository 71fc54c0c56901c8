//! Clocks and counters.

use std::{
    fs,
    time::{Duration, Instant},
};

use nix::sys::resource::{UsageWho, getrusage};
use serde::{Deserialize, Serialize};

const WARM_UP: Duration = Duration::from_millis(60);
const SPAN: Duration = Duration::from_millis(200);
const MIN_OPERATIONS: usize = 3;

/// Times are microseconds for one operation.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sample {
    pub p50: f64,
    pub p99: f64,
    /// The whole span divided by the operations, which is what counts with many in flight.
    pub mean: f64,
    /// Of the host and all its children together.
    pub cpu: f64,
    /// Of the host alone, with the benchmark's own copy of the input.
    pub peak_mib: f64,
    /// In one second, of a host that has nothing to do.
    pub wake_ups: f64,
}

impl Sample {
    /// For a call that holds several operations.
    pub fn divided_by(self, operations: usize) -> Self {
        let [p50, p99, mean, cpu] =
            [self.p50, self.p99, self.mean, self.cpu].map(|time| time / operations as f64);
        Self { p50, p99, mean, cpu, ..self }
    }
}

/// Repeats `operation` in `in_flight` tasks, first to warm up and then on the clock.
pub async fn repeat<Running>(
    in_flight: usize,
    warm_up: Duration,
    operation: impl Fn() -> Running + Clone + Send + 'static,
) -> Sample
where
    Running: Future<Output = ()> + Send + 'static,
{
    let run = async |span: Duration, at_least: usize| {
        let until = Instant::now() + span;
        let task = |operation: &_| {
            let operation: Box<dyn Fn() -> Running + Send> = Box::new(Clone::clone(operation));
            tokio::spawn(async move {
                let (mut latencies, mut last) = (Vec::new(), Instant::now());
                while last < until || latencies.len() < at_least {
                    operation().await;
                    let began = std::mem::replace(&mut last, Instant::now());
                    latencies.push((last - began).as_secs_f32());
                }
                latencies
            })
        };
        let tasks: Vec<_> = std::iter::repeat_n(&operation, in_flight).map(task).collect();
        let finished = futures_util::future::try_join_all(tasks).await.unwrap();
        finished.concat()
    };
    run(warm_up.max(WARM_UP), 1).await;
    let (began, cpu_before) = (Instant::now(), cpu_of_family());
    let mut latencies = run(SPAN, MIN_OPERATIONS).await;
    let (elapsed, cpu) = (began.elapsed(), cpu_of_family() - cpu_before);

    latencies.sort_by(f32::total_cmp);
    let percentile = |share: usize| f64::from(latencies[latencies.len() * share / 100]) * 1e6;
    let each = |total: Duration| total.as_secs_f64() * 1e6 / latencies.len() as f64;
    Sample {
        p50: percentile(50),
        p99: percentile(99),
        mean: each(elapsed),
        cpu: each(cpu),
        peak_mib: status_field("self", "VmHWM") / 1024.0,
        wake_ups: 0.0,
    }
}

/// This process, its living descendants, and the children that it has waited for.
fn cpu_of_family() -> Duration {
    let waited = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    let waited = waited.user_time() + waited.system_time();
    let mut total = Duration::from_secs(waited.tv_sec() as u64)
        + Duration::from_micros(waited.tv_usec() as u64);
    let mut processes = vec!["self".to_owned()];
    while let Some(process) = processes.pop() {
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
            total += Duration::from_nanos(
                read("schedstat").split(' ').next().unwrap().parse().unwrap_or(0),
            );
            processes.extend(read("children").split_whitespace().map(str::to_owned));
        }
    }
    total
}

/// Leaves out what building the input took.
pub fn reset_peak_memory() {
    fs::write("/proc/self/clear_refs", "5").unwrap();
}

/// A number from `/proc/PROCESS/status`.
pub fn status_field(process: &str, name: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// Of the largest process among the children and theirs.
pub fn peak_of_children() -> f64 {
    getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 / 1024.0
}
