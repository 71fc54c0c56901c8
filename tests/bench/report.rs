//! The JSON on disk, and the table that is made from it.

use std::{collections::HashMap, fs};

use serde::{Deserialize, Serialize};

use crate::{
    chart,
    measure::Sample,
    suite::{Figure, Row},
    trial::Trial,
};

/// Every figure is the median of the rounds.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub name: String,
    subject: Sample,
    baseline: Option<Sample>,
    /// Taken within each round first, so that a slow spell of the machine cancels out.
    figure: f64,
    meaning: String,
    higher_is_better: bool,
    target: Option<f64>,
    is_met: Option<bool>,
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn median_sample(samples: &[Sample]) -> Sample {
    let of = |figure: fn(&Sample) -> f64| median(samples.iter().map(figure));
    Sample {
        p50: of(|s| s.p50),
        p99: of(|s| s.p99),
        mean: of(|s| s.mean),
        cpu: of(|s| s.cpu),
        peak_mib: of(|s| s.peak_mib),
        wake_ups: of(|s| s.wake_ups),
    }
}

impl Line {
    pub fn new(row: &Row, samples: &HashMap<&Trial, Vec<Sample>>) -> Self {
        let times = |trial: &Trial| -> Vec<f64> {
            samples[trial]
                .iter()
                .map(|sample| if trial.is_concurrent() { sample.mean } else { sample.p50 })
                .collect()
        };
        let subject = median_sample(&samples[&row.subject]);
        let pairs = times(&row.subject)
            .into_iter()
            .zip(row.baseline.as_ref().map(times).unwrap_or_default());
        let baseline = row.baseline.as_ref().map(|trial| median_sample(&samples[trial]));
        let (figure, meaning) = match row.figure {
            Figure::Cost { of, times } => {
                (median(pairs.map(|(ours, base)| ours / base / times)), format!("× {of}"))
            }
            Figure::Speed { over } => {
                (median(pairs.map(|(ours, base)| base / ours)), format!("× as fast as {over}"))
            }
            Figure::Time { unit, microseconds } => (subject.p50 / microseconds, unit.to_owned()),
            Figure::Growth { of, bytes } => (
                (subject.peak_mib - baseline.unwrap().peak_mib) * 1_048_576.0 / bytes as f64,
                format!("× {of}"),
            ),
            Figure::Memory => (subject.peak_mib, "MiB".to_owned()),
            Figure::WakeUps => (subject.wake_ups, "a second".to_owned()),
        };
        let higher_is_better = matches!(row.figure, Figure::Speed { .. });
        let is_met = row
            .target
            .map(|target| if higher_is_better { figure >= target } else { figure <= target });
        Self {
            name: row.name.clone(),
            subject,
            baseline,
            figure,
            meaning,
            higher_is_better,
            target: row.target,
            is_met,
        }
    }

    /// Above 1, the target is missed.
    pub fn share_of_target(&self) -> Option<f64> {
        let target = self.target.filter(|&target| target > 0.0)?;
        Some(if self.higher_is_better { target / self.figure } else { self.figure / target })
    }

    pub fn figure_text(&self) -> String {
        format!("{} {}", three_digits(self.figure), self.meaning)
    }

    fn cells(&self) -> [String; 8] {
        let Sample { p50, p99, cpu, peak_mib, .. } = self.subject;
        let sign = if self.higher_is_better { "≥" } else { "≤" };
        let verdict = if self.is_met == Some(true) { "met" } else { "**missed**" };
        [
            self.name.clone(),
            time(p50),
            time(p99),
            time(cpu),
            format!("{peak_mib:.1}"),
            self.baseline.map(|baseline| time(baseline.p50)).unwrap_or_default(),
            self.figure_text(),
            self.target.map(|target| format!("{sign} {target}: {verdict}")).unwrap_or_default(),
        ]
    }
}

fn three_digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize)
}

fn time(microseconds: f64) -> String {
    if microseconds == 0.0 {
        String::new()
    } else if microseconds < 1000.0 {
        format!("{} µs", three_digits(microseconds))
    } else {
        format!("{} ms", three_digits(microseconds / 1000.0))
    }
}

fn markdown_table(lines: &[Line]) -> String {
    let heading = ["Work", "p50", "p99", "CPU", "Peak MiB", "Baseline p50", "Figure", "Target"]
        .map(str::to_owned);
    let mut rows = vec![heading.clone(), heading.map(|_| "---".to_owned())];
    rows.extend(lines.iter().map(Line::cells));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap();
    let render = |row: &[String; 8]| {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("| {cell:0$} ", width(column)));
        cells.collect::<String>() + "|\n"
    };
    rows.iter().map(render).collect()
}

#[derive(Serialize, Deserialize)]
struct Report {
    version: u32,
    processor: String,
    cores: usize,
    rounds: usize,
    rows: Vec<Line>,
}

pub fn write(rows: Vec<Line>, rounds: usize, publishes: bool) {
    print!("{}", markdown_table(&rows));
    let cpu_info = fs::read_to_string("/proc/cpuinfo").unwrap();
    let processor =
        cpu_info.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let cores = std::thread::available_parallelism().unwrap().get();
    let report = Report {
        version: 1,
        processor: processor.unwrap_or_default().to_owned(),
        cores,
        rounds,
        rows,
    };
    let docs = concat!(env!("CARGO_MANIFEST_DIR"), "/docs");
    let path =
        format!("{}/performance.json", if publishes { docs } else { env!("CARGO_TARGET_TMPDIR") });
    fs::write(&path, serde_json::to_string_pretty(&report).unwrap() + "\n").unwrap();
    eprintln!("wrote {path}");
    if publishes {
        publish(&serde_json::from_slice(&fs::read(&path).unwrap()).unwrap(), docs);
    }
}

fn publish(Report { processor, cores, rounds, rows, .. }: &Report, docs: &str) {
    const MARK: &str = "<!-- figures -->\n";
    fs::write(format!("{docs}/performance.svg"), chart::svg(rows)).unwrap();
    let path = format!("{docs}/performance.md");
    let page = fs::read_to_string(&path).unwrap();
    let [before, _, after] = page.split(MARK).collect::<Vec<_>>()[..] else {
        panic!("{path} needs {MARK} twice")
    };
    let figures = format!(
        "Medians of {rounds} rounds on {cores} cores of an {processor}.\n\n{}",
        markdown_table(rows)
    );
    fs::write(path, [before, &figures, after].join(MARK)).unwrap();
}
