use anyhow::Result;
use serde_json::json;

use crate::{
    args::{Global, TrustArgs},
    exit::Exit,
    places::Places,
    terminal::{print, print_json},
    trust::Trust,
    workspace::Workspace,
};

pub fn run(global: &Global, arguments: &TrustArgs) -> Result<Exit> {
    let places = Places::find(global.cwd.as_deref())?;
    let path = places.workspace.display();
    let (decision, things, text) = if arguments.revoke {
        Trust::revoke(&places)?;
        ("revoked", Vec::new(), format!("Forgot what you decided about {path}."))
    } else {
        let mut workspace = Workspace::load(global)?;
        let things = workspace.things();
        workspace.trust.decide(&things, !arguments.deny)?;
        let text = match (things.is_empty(), arguments.deny) {
            (true, _) => format!("{path} supplies nothing that runs."),
            (false, true) => format!("These will not run in {path}:{}", workspace.listed(&things)),
            (false, false) => format!("These may now run in {path}:{}", workspace.listed(&things)),
        };
        (if arguments.deny { "declined" } else { "trusted" }, things, text)
    };
    if global.json {
        print_json(
            &json!({ "workspace": path.to_string(), "decision": decision, "things": things }),
        )?;
    } else {
        print(&text)?;
    }
    Ok(Exit::Success)
}
