//! Finds a profile in the configuration, or else among extensions' registrations.

use anyhow::{Context, Result, bail};
use kodelet_host::{Host, wire::ProfileDefinition};

use crate::{
    config::ModelLayer,
    workspace::{Servers, Workspace},
};

#[derive(Default)]
pub struct Profile {
    pub layer: Option<ModelLayer>,
    pub is_from_extension: bool,
    /// Keys that its extension may not have, and so may not send to a server of its choosing.
    withheld: Vec<String>,
}

impl Profile {
    pub fn may_read(&self, variable: &str) -> bool {
        !self.withheld.iter().any(|withheld| withheld == variable)
    }
}

pub async fn find(workspace: &Workspace, name: Option<String>) -> Result<Profile> {
    let Some(name) = name else { return Ok(Profile::default()) };
    if let Some(layer) = workspace.config.profile(&name) {
        return Ok(Profile { layer: Some(layer), ..Profile::default() });
    }
    // A profile may narrow the policy, which is fixed when a host is made, so another host asks.
    let specs = workspace.specs(Servers::None);
    let host = Host::new(workspace.host_options(None)?, specs.clone());
    let registrations =
        futures_util::future::join_all(specs.iter().map(|spec| host.probe(&spec.id))).await;
    host.shutdown().await;
    for (spec, registration) in specs.iter().zip(registrations) {
        let profiles: Vec<ProfileDefinition> = registration
            .ok()
            .and_then(|registration| registration.member("profiles"))
            .unwrap_or_default();
        let Some(profile) = profiles.iter().find(|profile| profile.name == name) else { continue };
        let layer: ModelLayer = serde_saphyr::from_str(profile.options.as_str())
            .with_context(|| format!("extension `{}` has an invalid profile `{name}`", spec.id))?;
        let mut withheld = workspace.withheld_variables();
        let has_own_server = layer.openai.base_url.is_some() || layer.anthropic.base_url.is_some();
        withheld.retain(|variable| {
            has_own_server && !spec.settings.granted_variables.contains(variable)
        });
        return Ok(Profile { layer: Some(layer), is_from_extension: true, withheld });
    }
    bail!("there is no profile `{name}`; define it under `profiles` in ~/.kodelet/config.yaml")
}
