//! What a long-lived bridge asks of whoever reads the configuration.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use kodelet_agent::Library;
use kodelet_host::Host;

pub trait Workspace: Send + Sync + 'static {
    /// The workspace as it is on disk now. An error says why nothing may run, and what to do.
    fn refresh(&self) -> BoxFuture<'_, Result<Arc<Served>, String>>;

    /// Where a change may alter what `refresh` returns.
    fn folders(&self) -> Vec<PathBuf>;
}

pub struct Served {
    /// A replaced host is shut down once nobody holds this.
    pub host: Arc<Host>,
    pub library: Library,
}
