//! The built-in tools. They plug into `kodelet-host`, whose pipeline alone can run them.

mod bash;
mod built_in;
pub mod documents;
mod file_read;
mod language;
mod limits;
mod place;
mod search;
mod stop;
mod text;
mod web;
mod write;

use std::{path::PathBuf, sync::Arc, time::Duration};

use kodelet_host::tool::Tool;

use crate::built_in::tool;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// Confine the file tools to the workspace.
    pub sandbox: bool,
    /// Folders outside it that may be read all the same, with links resolved.
    pub readable: Vec<PathBuf>,
    pub command_timeout: Duration,
    pub max_file_bytes: usize,
    pub max_tool_output_bytes: usize,
    /// Variables that commands do not inherit.
    pub withheld_variables: Vec<String>,
    /// A program and its arguments that run [`documents::convert`]. Empty, no document is read.
    pub document_converter: Vec<std::ffi::OsString>,
    /// `None` leaves `web_fetch` out.
    pub web_fetch: Option<WebFetchSettings>,
}

#[derive(Debug, Clone, Default)]
pub struct WebFetchSettings {
    /// Host names, addresses or patterns of them that may be fetched although they are private.
    pub allow_private: Vec<String>,
    /// Host names or patterns. Unless it is empty, no other host is fetched.
    pub allowed_domains: Vec<String>,
}

/// Does no I/O.
pub fn built_in_tools(settings: Settings) -> Vec<Arc<dyn Tool>> {
    let settings = Arc::new(settings);
    let mut tools = vec![
        tool::<file_read::FileRead>(&settings),
        tool::<search::ListDir>(&settings),
        tool::<search::Glob>(&settings),
        tool::<search::Grep>(&settings),
        tool::<write::FileWrite>(&settings),
        tool::<write::FileEdit>(&settings),
        tool::<write::ApplyPatch>(&settings),
        tool::<bash::Bash>(&settings),
    ];
    if settings.web_fetch.is_some() {
        tools.push(tool::<web::WebFetch>(&settings));
    }
    tools
}
