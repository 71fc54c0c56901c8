//! Tools that run in the host's own process, and what the pipeline gives them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use kodelet_protocol::{RawJson, wire::ToolDefinition};

use crate::Run;

/// A tool that an embedder supplies. It sees only input that fits its schema.
///
/// Its output is its `metadata`, which redactors may replace. Text is made from that alone, by
/// [`render`](Self::render), so nothing is lost in a replacement and nothing escapes one.
pub trait Tool: Send + Sync {
    /// Its name is also its `metadataType`.
    fn definition(&self) -> ToolDefinition;

    /// What a call would touch, for rules and guards. It only reads its arguments. An error is
    /// reported as invalid input.
    fn footprint(&self, input: &RawJson, cwd: &Path) -> Result<Footprint, String>;

    /// Works out what a call would do, changing nothing. Rules and guards have not refused it,
    /// but a person still may.
    fn prepare<'a>(
        &'a self,
        input: &'a RawJson,
        cwd: &'a Path,
    ) -> BoxFuture<'a, Result<Plan, String>>;

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String>;

    fn output_limit(&self) -> OutputLimit;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Footprint {
    /// Shell text that the call runs.
    pub script: Option<String>,
    /// Absolute, and otherwise as written. The pipeline resolves `..` and links.
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
}

pub struct Plan {
    /// What a person is shown when asked to approve.
    pub preview: Option<Preview>,
    /// Dropping the future cancels the work.
    pub run: Box<dyn FnOnce(Permit) -> BoxFuture<'static, Done> + Send>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Preview {
    Command(String),
    /// In unified format.
    Diff(String),
}

#[derive(Debug, Clone, Default)]
pub struct Done {
    pub metadata: Option<RawJson>,
    /// Set when the call failed.
    pub error: Option<String>,
}

/// Where the pipeline cuts the rendered text, after redaction. A tool must not cut near this
/// limit itself, other than between lines: redactors would not recognise half of a secret.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OutputLimit {
    /// Zero is no limit.
    pub bytes: usize,
    /// Keep the start and the end, rather than the start alone.
    pub keeps_end: bool,
}

/// Proof that a call has passed every check. Only the pipeline makes one. Cheap to clone.
#[derive(Clone)]
pub struct Permit {
    pub(crate) run: Option<Arc<dyn Run>>,
    pub(crate) publish: Arc<dyn Fn(RawJson) + Send + Sync>,
    pub(crate) may_read: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
}

impl Permit {
    /// The run that made the call, if an agent did.
    pub fn run(&self) -> Option<Arc<dyn Run>> {
        self.run.clone()
    }

    /// Publishes the metadata so far, in place of the last. Never waits.
    pub fn update(&self, metadata: RawJson) {
        (self.publish)(metadata);
    }

    /// Whether the rules let this call see a file that it has come across, given as an absolute
    /// path with links resolved. It does no I/O.
    pub fn may_read(&self, path: &Path) -> bool {
        (self.may_read)(path)
    }
}
