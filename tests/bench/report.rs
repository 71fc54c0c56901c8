//! The table on the screen and the JSON on disk.

use std::{collections::HashMap, fs};

use serde::Serialize;
use serde_json::json;

use crate::{
    measure::Sample,
    suite::{Ratio, Row},
    trial::Trial,
};

/// Every figure is the median of the rounds.
#[derive(Serialize)]
pub struct Line {
    name: String,
    subject: Sample,
    baseline: Option<Sample>,
    /// Taken within each round first, so that a slow spell of the machine cancels out.
    ratio: f64,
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
        let (ratio, meaning, higher_is_better) = match row.ratio {
            Ratio::Cost { of, times } => {
                (median(pairs.map(|(ours, base)| ours / base / times)), format!("× {of}"), false)
            }
            Ratio::Speed { over } => (
                median(pairs.map(|(ours, base)| base / ours)),
                format!("× as fast as {over}"),
                true,
            ),
        };
        Self {
            name: row.name.clone(),
            subject,
            baseline: row.baseline.as_ref().map(|trial| median_sample(&samples[trial])),
            is_met: row
                .target
                .map(|target| if higher_is_better { ratio >= target } else { ratio <= target }),
            target: row.target,
            ratio,
            meaning,
            higher_is_better,
        }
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
            format!("{} {}", three_digits(self.ratio), self.meaning),
            self.target.map(|target| format!("{sign} {target}: {verdict}")).unwrap_or_default(),
        ]
    }
}

fn three_digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize)
}

fn time(microseconds: f64) -> String {
    if microseconds < 1000.0 {
        format!("{} µs", three_digits(microseconds))
    } else {
        format!("{} ms", three_digits(microseconds / 1000.0))
    }
}

fn markdown_table(lines: &[Line]) -> String {
    let heading = ["Work", "p50", "p99", "CPU", "Peak MiB", "Baseline p50", "Ratio", "Target"]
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

pub fn publish(lines: &[Line], rounds: usize, json_path: Option<&str>) {
    print!("{}", markdown_table(lines));
    let cpu_info = fs::read_to_string("/proc/cpuinfo").unwrap();
    let processor =
        cpu_info.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let cores = std::thread::available_parallelism().unwrap();
    let report = json!({ "version": 1, "processor": processor, "cores": cores, "rounds": rounds, "rows": lines });
    let path = json_path.unwrap_or(concat!(env!("CARGO_TARGET_TMPDIR"), "/bench.json"));
    fs::write(path, format!("{report:#}\n")).unwrap();
    eprintln!("wrote {path}");
}
