//! Progress of a task with many steps, in the `taskRun` shape that hosts know how to draw.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use tokio::{sync::watch, task::JoinHandle};

use crate::Context;

/// Changes that come faster are published together.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(200);

/// Publishes its changes as the tool's updates, until it is finished or dropped.
pub struct TaskProgress {
    state: watch::Sender<TaskRun>,
    began: Instant,
    publishing: JoinHandle<()>,
}

/// A snapshot. A tool returns the last one as `data.taskRun`.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRun {
    version: u32,
    revision: u64,
    elapsed_ms: u128,
    kind: String,
    title: String,
    status: &'static str,
    phase: &'static str,
    detail: String,
    task: String,
    cwd: String,
    counts: Counts,
    activities: Vec<Activity>,
    omitted_succeeded: usize,
    omitted_failed: usize,
    omitted_running: usize,
}

#[derive(Debug, Clone, Default, Serialize)]
struct Counts {
    succeeded: usize,
    failed: usize,
    running: usize,
}

#[derive(Debug, Clone, Serialize)]
struct Activity {
    id: String,
    sequence: u64,
    kind: &'static str,
    label: String,
    detail: String,
    status: ActivityStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum ActivityStatus {
    Running,
    Succeeded,
    Failed,
}

impl TaskProgress {
    pub fn start(context: &Context, kind: &str, task: &str, title: &str) -> Self {
        let (state, mut changes) = watch::channel(TaskRun {
            version: 1,
            revision: 1,
            kind: one_line(kind, 64),
            title: one_line(title, 160),
            status: "running",
            phase: "starting",
            task: one_line(task, 1000),
            cwd: one_line(&context.cwd().to_string_lossy(), 4096),
            ..TaskRun::default()
        });
        let (context, began) = (context.clone(), Instant::now());
        changes.mark_changed();
        let publishing = tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let run = changes.borrow_and_update().snapshot(began);
                let text = format!("{} - {}", run.title, run.detail);
                if let Err(error) = context.update_with(text, json!({ "taskRun": run })).await {
                    tracing::debug!("cannot publish progress: {error}");
                }
                tokio::time::sleep(PUBLISH_INTERVAL).await;
            }
        });
        Self { state, began, publishing }
    }

    /// An id that is already running gets the new label.
    pub fn start_activity(&self, id: &str, label: &str) {
        let label = one_line(label, 160);
        self.change(|run| {
            run.phase = "working";
            let (id, sequence, status) = (one_line(id, 256), run.revision, ActivityStatus::Running);
            let activity = Activity {
                id,
                sequence,
                kind: "step",
                detail: label.clone(),
                label,
                status,
                preview: None,
            };
            match run.running(&activity.id) {
                Some(existing) => *existing = Activity { sequence: existing.sequence, ..activity },
                None => run.activities.push(activity),
            }
        });
    }

    /// Shows the last line of the activity's output so far.
    pub fn update_activity(&self, id: &str, output: &str) {
        self.change(|run| {
            run.running(id).into_iter().for_each(|activity| activity.preview = preview(output))
        });
    }

    /// A failure keeps the last line of its output on show.
    pub fn finish_activity(&self, id: &str, outcome: Result<(), &str>) {
        self.change(|run| run.finish_activity(id, outcome));
    }

    /// Takes the final title, as `Ok` or `Err`. Activities that still run end the same way.
    pub fn finish(self, title: Result<&str, &str>) -> TaskRun {
        self.change(|run| {
            let ids: Vec<String> =
                run.activities.iter().map(|activity| activity.id.clone()).collect();
            ids.iter().for_each(|id| run.finish_activity(id, title.map(drop).map_err(|_| "")));
            run.status = if title.is_ok() { "completed" } else { "failed" };
            run.phase = run.status;
            run.title = one_line(title.unwrap_or_else(|title| title), 160);
        });
        self.state.borrow().snapshot(self.began)
    }

    fn change(&self, change: impl FnOnce(&mut TaskRun)) {
        self.state.send_modify(|run| {
            run.revision += 1;
            change(run);
        });
    }
}

impl Drop for TaskProgress {
    fn drop(&mut self) {
        self.publishing.abort();
    }
}

impl TaskRun {
    fn running(&mut self, id: &str) -> Option<&mut Activity> {
        let id = one_line(id, 256);
        self.activities
            .iter_mut()
            .find(|activity| activity.id == id && activity.status == ActivityStatus::Running)
    }

    fn finish_activity(&mut self, id: &str, outcome: Result<(), &str>) {
        let Some(activity) = self.running(id) else { return };
        let status =
            if outcome.is_ok() { ActivityStatus::Succeeded } else { ActivityStatus::Failed };
        (activity.status, activity.preview) = (status, outcome.err().and_then(preview));
        let omitted = self.keep_latest(status, 3);
        let (count, all_omitted) = match status {
            ActivityStatus::Succeeded => (&mut self.counts.succeeded, &mut self.omitted_succeeded),
            _ => (&mut self.counts.failed, &mut self.omitted_failed),
        };
        *count += 1;
        *all_omitted += omitted;
    }

    /// Returns how many were dropped.
    fn keep_latest(&mut self, status: ActivityStatus, kept: usize) -> usize {
        let excess = self
            .activities
            .iter()
            .filter(|activity| activity.status == status)
            .count()
            .saturating_sub(kept);
        self.activities.extract_if(.., |activity| activity.status == status).take(excess).count()
    }

    fn snapshot(&self, began: Instant) -> Self {
        let running: Vec<&Activity> =
            self.activities.iter().filter(|a| a.status == ActivityStatus::Running).collect();
        let detail = match (self.status, &running[..]) {
            ("completed", _) => String::new(),
            ("failed", _) => "failed".to_owned(),
            (_, []) => one_line(&self.task, 160),
            (_, [only]) => only.detail.clone(),
            (_, several) => format!("{} actions running", several.len()),
        };
        let mut snapshot = Self { detail, elapsed_ms: began.elapsed().as_millis(), ..self.clone() };
        snapshot.counts.running = running.len();
        snapshot.omitted_running = snapshot.keep_latest(ActivityStatus::Running, 8);
        snapshot
    }
}

fn preview(output: &str) -> Option<String> {
    let mut lines = output.lines().rev().map(str::trim);
    lines.find(|line| !line.is_empty() && !line.starts_with("```")).map(|line| one_line(line, 180))
}

/// Hosts ignore a snapshot whose texts are longer than they allow. The cut falls between words
/// where it can, since redactors would not recognise half of a secret.
fn one_line(text: &str, max_characters: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max_characters {
        return line;
    }
    let start: String = line.chars().take(max_characters - 1).collect();
    format!("{}…", start.rsplit_once(' ').map_or(start.as_str(), |(whole_words, _)| whole_words))
}
