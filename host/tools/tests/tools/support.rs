use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use futures_util::future::BoxFuture;
use kodelet_host::{
    Approval, ApprovalRequest, Approver, Call, Caller, Host, HostOptions, Outcome, StateDir,
    Status,
    policy::{PolicySettings, Rule, Verdict},
    tool::Preview,
};
use kodelet_tools::{Settings, built_in_tools};
use serde_json::Value;
use tempfile::TempDir;

/// A workspace and a home, side by side in a temporary folder.
pub struct Workspace {
    pub settings: Settings,
    pub denied: Vec<&'static str>,
    _folder: TempDir,
}

impl Workspace {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let [workspace, home] = ["work", "home"].map(|name| {
            fs::create_dir(folder.path().join(name)).unwrap();
            folder.path().join(name).canonicalize().unwrap()
        });
        let settings = Settings {
            workspace,
            home,
            sandbox: true,
            readable: Vec::new(),
            command_timeout: Duration::from_secs(60),
            max_file_bytes: 256 << 10,
            max_tool_output_bytes: 24 << 10,
            document_converter: Vec::new(),
            withheld_variables: Vec::new(),
            web_fetch: None,
        };
        let workspace = Self { settings, denied: Vec::new(), _folder: folder };
        files.iter().for_each(|(name, text)| workspace.write(name, text));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.settings.workspace.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn link(&self, name: &str, target: &str) {
        symlink(self.path(target), self.path(name)).unwrap();
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o7777
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The policy's own sandbox is off, so that the tools must hold alone.
    pub async fn host(&self, approver: Option<Arc<dyn Approver>>) -> Host {
        let Settings { workspace, home, .. } = &self.settings;
        let mut options = HostOptions::new(workspace, StateDir::new(home.join("state")));
        let deny = |text: &&str| Rule::parse(Verdict::Deny, text, "test").unwrap();
        options.policy = PolicySettings::new(workspace, home);
        options.policy.rules = self.denied.iter().map(deny).collect();
        options.policy.sandbox = false;
        options.audit = None;
        options.tools = built_in_tools(self.settings.clone());
        options.approver = approver;
        let host = Host::new(options, Vec::new());
        host.start().await;
        host
    }

    pub async fn call(&self, tool: &str, input: Value) -> Outcome {
        self.host(None).await.call(Call::new(Caller::Person, tool, input)).await
    }

    pub async fn ok(&self, tool: &str, input: Value) -> String {
        let outcome = self.call(tool, input).await;
        assert_eq!(outcome.status, Status::Ok, "{outcome:?}");
        outcome.content
    }

    pub async fn fails(&self, tool: &str, input: Value, reason: &str) -> String {
        let outcome = self.call(tool, input).await;
        assert_fails(&outcome, reason);
        outcome.content
    }

    /// A model's call, approved once `meanwhile` has seen the preview.
    pub async fn approved(
        &self,
        tool: &str,
        input: Value,
        meanwhile: impl Fn(&Preview) + Send + Sync + 'static,
    ) -> Outcome {
        let host = self.host(Some(Arc::new(Approves(meanwhile)))).await;
        host.call(Call::new(Caller::Model, tool, input)).await
    }
}

struct Approves<F>(F);

impl<F: Fn(&Preview) + Send + Sync> Approver for Approves<F> {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval> {
        self.0(request.preview.unwrap());
        Box::pin(async { Approval::Once })
    }
}

pub fn assert_fails(outcome: &Outcome, reason: &str) {
    let has_reason = outcome.reason.as_ref().is_some_and(|text| text.contains(reason));
    assert!(outcome.status == Status::Error && has_reason, "wanted `{reason}`: {outcome:?}");
}

pub fn patch(body: &str) -> Value {
    serde_json::json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") })
}
