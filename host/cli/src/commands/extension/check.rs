use anyhow::{Result, bail};
use kodelet_host::Host;

use super::{find, program_at};
use crate::{
    args::Global,
    commands::findings,
    exit::{Exit, Refused},
    terminal::{self, Terminal},
    trust::Standing,
    workspace::Workspace,
};

pub async fn run(global: &Global, query: &str) -> Result<Exit> {
    let mut workspace = Workspace::load(global)?;
    let path = workspace.places.cwd.join(query);
    let is_id = workspace.extensions.iter().any(|found| found.id == query);
    let found = if !is_id && path.exists() {
        workspace.found_at(program_at(&path)?)
    } else {
        // Naming a path is consent to run it. An id may be anything that the workspace supplies.
        let found = find(&workspace, query)?.clone();
        if found.source.is_workspace() {
            workspace.settle_trust(Terminal::open().as_deref()).await?;
        }
        if workspace.standing_of(&found) != Standing::Trusted {
            bail!(Refused(format!("`{}` is not trusted; see `kodelet trust`", found.id)));
        }
        found
    };
    let host = Host::new(workspace.host_options(None)?, Vec::new());
    findings::report(&terminal::log::muted(host.check(&workspace.spec(&found))).await, global.json)
}
