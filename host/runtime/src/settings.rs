//! The plain values from which a host is built.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use kodelet_policy::PolicySettings;
use kodelet_protocol::{
    RawJson,
    peer::{Tap, Transport},
};
use serde::{Deserialize, Serialize};

use crate::{
    Adapter, Approver, CustomTool, RestartPolicy, Screen, StateDir, UserInterface,
    audit::AuditSettings, tool::Tool,
};

/// Variables that extensions and commands do not inherit unless the user grants them.
pub const PROVIDER_KEY_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "KODELET_AUTH_TOKEN",
    "MISTRAL_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

/// Tells an extension's children what they lack: the names with commas, a space, and its id.
pub const WITHHELD_NOTE: &str = "KODELET_EXTENSION_WITHHELD";

pub struct HostOptions {
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    pub state: StateDir,
    /// Bytes of an extension tool's output that are passed on; zero for no limit.
    pub max_output_size: usize,
    /// Tools that run in this process. They win every clash of names.
    pub tools: Vec<Arc<dyn Tool>>,
    pub custom_tools: Vec<CustomTool>,
    /// By name, each with the setting that switches it off.
    pub disabled_tools: BTreeMap<String, String>,
    pub policy: PolicySettings,
    pub audit: Option<AuditSettings>,
    pub withheld_variables: Vec<String>,
    pub restart: RestartPolicy,
    /// Look for changes to lazy extensions before each call. A host that exits after one call has
    /// just looked, and need not.
    pub notices_changes: bool,
    /// The embedder has an agent: it forks conversations, uses profiles, and waits for leases.
    pub has_agent: bool,
    /// Without one, every call that needs approval is refused.
    pub approver: Option<Arc<dyn Approver>>,
    /// Without one, every dialog is answered `unavailable`.
    pub interface: Option<Arc<dyn UserInterface>>,
    /// Without one, widgets, surfaces and transcript entries are declined.
    pub screen: Option<Arc<Screen>>,
}

impl HostOptions {
    pub const DEFAULT_MAX_OUTPUT_SIZE: usize = 100 << 10;

    pub fn new(workspace: impl Into<PathBuf>, state: StateDir) -> Self {
        let workspace = workspace.into();
        Self {
            policy: PolicySettings::new(&workspace, std::env::home_dir().unwrap_or_default()),
            audit: Some(AuditSettings::new(state.audit_file())),
            workspace,
            state,
            tools: Vec::new(),
            custom_tools: Vec::new(),
            max_output_size: Self::DEFAULT_MAX_OUTPUT_SIZE,
            disabled_tools: BTreeMap::new(),
            withheld_variables: PROVIDER_KEY_VARIABLES.iter().map(|&name| name.into()).collect(),
            restart: RestartPolicy::default(),
            notices_changes: true,
            has_agent: false,
            approver: None,
            interface: None,
            screen: None,
        }
    }
}

/// One extension for a host to run.
#[derive(Clone)]
pub struct ExtensionSpec {
    pub id: String,
    pub launch: Launch,
    pub settings: ExtensionSettings,
    /// Sees every message to and from it, unredacted.
    pub tap: Option<Tap>,
}

impl ExtensionSpec {
    pub fn new(id: impl Into<String>, launch: Launch) -> Self {
        Self { id: id.into(), launch, settings: ExtensionSettings::default(), tap: None }
    }
}

#[derive(Clone)]
pub enum Launch {
    Program(Program),
    /// Called for each start: an extension in this process, or at the far end of a relay.
    Connect(Arc<dyn Fn() -> Transport + Send + Sync>),
    Adapted(Arc<dyn Adapter>),
    /// Can never start, for the reason given. Stands in for a required extension that is absent.
    Unavailable(String),
}

impl PartialEq for Launch {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Program(ours), Self::Program(theirs)) => ours == theirs,
            (Self::Connect(ours), Self::Connect(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Adapted(ours), Self::Adapted(theirs)) => ours.identity() == theirs.identity(),
            (Self::Unavailable(ours), Self::Unavailable(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Program {
    /// The executable, with links resolved.
    pub path: PathBuf,
    /// Its working directory, with links resolved.
    pub directory: PathBuf,
    /// The file or folder in a discovery root that makes it an extension. It identifies the
    /// installation, which the resolved paths do not.
    pub entry: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ExtensionSettings {
    /// Sent in `extension.initialize`.
    pub config: RawJson,
    /// Withheld variables that this extension inherits all the same.
    pub granted_variables: Vec<String>,
    pub on_failure: OnFailure,
    /// Calls and prompts are blocked while this extension cannot run.
    pub required: bool,
    pub start_timeout: Duration,
    /// Overrules what the extension declares.
    pub lazy: Option<bool>,
    /// A lazy extension that handles no events stops after one to two of these without a request.
    pub idle_timeout: Duration,
    pub sandbox: Option<Sandbox>,
}

/// Confinement by the kernel. Where that cannot be had, the extension does not start.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Sandbox {
    /// Beside its data directory.
    #[serde(rename = "write")]
    pub writable: Vec<PathBuf>,
    #[serde(rename = "network")]
    pub has_network: bool,
}

impl Default for ExtensionSettings {
    fn default() -> Self {
        Self {
            config: RawJson::default(),
            granted_variables: Vec::new(),
            on_failure: OnFailure::Block,
            required: false,
            start_timeout: Duration::from_secs(60),
            lazy: None,
            idle_timeout: Duration::from_secs(300),
            sandbox: None,
        }
    }
}

/// What a failing guard or redactor does to the call.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    Block,
    /// Skip the handler with a warning.
    Continue,
}
