//! The host's life: start, look up, shut down.

use std::{
    collections::HashSet,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use kodelet_policy::{Policy, Rule};
use kodelet_protocol::wire::{CallContext, ToolResult};
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use crate::{
    CommandEntry, ExtensionSpec, ExtensionStatus, Failure, HostOptions, RawJson, ToolEntry,
    audit::AuditLog,
    extension::Extension,
    lazy::Vigil,
    leases::Leases,
    nearest,
    registry::{Provider, Registry},
    reload::Reloads,
};

/// How long a start waits for an extension that is known to guard nothing.
const STRAGGLER_GRACE: Duration = Duration::from_secs(2);

/// A set of running extensions. Clones share it; dropping the last one kills them.
#[derive(Clone)]
pub struct Host(Arc<Inner>);

struct Inner {
    /// First, so that it fires before the extensions are dropped.
    _stop_on_drop: DropGuard,
    reloads: tokio::sync::Mutex<Reloads>,
    shared: Arc<Shared>,
    registry: Mutex<Arc<Registry>>,
}

/// What the host shares with its extensions' supervisors.
pub(crate) struct Shared {
    pub options: HostOptions,
    pub policy: Policy,
    pub foreign_policy: OnceLock<Policy>,
    pub own_tools: Mutex<Vec<ToolEntry>>,
    pub audit: Option<Arc<AuditLog>>,
    /// Tools, each with a question that a person has answered with "always".
    pub always_approved: Mutex<HashSet<(String, String)>>,
    /// For calls that belong to no conversation.
    pub context: Arc<CallContext>,
    /// Rises whenever an extension registers something new.
    pub generation: AtomicU64,
    pub changes: watch::Sender<()>,
    /// From then on, each process is sent the session's events as it starts and stops.
    pub session_open: AtomicBool,
    pub has_redactors: AtomicBool,
    pub vigil: Vigil,
    pub leases: Leases,
    pub stopping: CancellationToken,
    /// Replaced extensions on their way out.
    pub retiring: TaskTracker,
    serial: AtomicU64,
}

impl Shared {
    pub fn outdate_registry(&self) {
        self.generation.fetch_add(1, Ordering::AcqRel);
        self.changes.send_replace(());
    }

    /// A number that this host has not used before.
    pub fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }
}

impl Host {
    /// Starts nothing yet. The order of `extensions` decides clashes and ties.
    pub fn new(options: HostOptions, extensions: Vec<ExtensionSpec>) -> Self {
        let context = CallContext {
            cwd: Some(options.workspace.to_string_lossy().into_owned()),
            invoked_by: Some("main".to_owned()),
            ..CallContext::default()
        };
        let shared = Arc::new(Shared {
            policy: Policy::new(options.policy.clone()),
            own_tools: ToolEntry::own(&options).into(),
            audit: options.audit.clone().map(AuditLog::new),
            always_approved: Mutex::default(),
            options,
            context: Arc::new(context),
            generation: AtomicU64::new(1),
            changes: watch::Sender::default(),
            foreign_policy: OnceLock::new(),
            session_open: AtomicBool::new(false),
            has_redactors: AtomicBool::new(false),
            vigil: Vigil::default(),
            leases: Leases::default(),
            stopping: CancellationToken::new(),
            retiring: TaskTracker::new(),
            serial: AtomicU64::new(1),
        });
        let extensions = extensions.into_iter().map(|spec| Extension::new(spec, shared.clone()));
        let mut registry = Registry::default();
        registry.extensions = extensions.collect();
        Self(Arc::new(Inner {
            _stop_on_drop: shared.stopping.clone().drop_guard(),
            reloads: tokio::sync::Mutex::default(),
            registry: Mutex::new(Arc::new(registry)),
            shared,
        }))
    }

    /// Starts all extensions at once, except lazy ones that are unchanged since they last ran. An
    /// extension that fails is reported
    /// through `tracing` and [`status`](Self::status); what that means for calls is the
    /// pipeline's to decide.
    pub async fn start(&self) {
        self.shared().session_open.store(true, Ordering::Release);
        let extensions = self.0.registry.lock().extensions.clone();
        let mut starting: FuturesUnordered<_> = extensions
            .iter()
            .filter(|extension| !extension.may_stay_dormant())
            .map(|extension| extension.session())
            .collect();
        loop {
            match timeout(STRAGGLER_GRACE, starting.next()).await {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) if extensions.iter().any(|extension| extension.may_yet_guard()) => {}
                Err(_) => break,
            }
        }
    }

    /// Ends the session, then stops every extension: end of input, SIGTERM, SIGKILL.
    pub async fn shutdown(&self) {
        let extensions = self.0.registry.lock().extensions.clone();
        self.shared().audit.iter().for_each(|log| log.flush());
        self.shared().stopping.cancel();
        join_all(extensions.iter().map(|extension| extension.stop())).await;
        self.shared().retiring.close();
        self.shared().retiring.wait().await;
    }

    pub fn options(&self) -> &HostOptions {
        &self.shared().options
    }

    pub fn policy(&self) -> &Policy {
        &self.shared().policy
    }

    /// A warning for each rule that can never match, given the tools that there are.
    pub fn rule_warnings(&self) -> Vec<String> {
        let registry = self.registry();
        let names = || registry.tools.iter().map(|entry| entry.definition().name.as_str());
        let flaw = |rule: &Rule| {
            let disabled = &self.options().disabled_tools;
            let has = |name: &str| registry.tool(name).is_some() || disabled.contains_key(name);
            let tools = rule.tools_among(names().chain(disabled.keys().map(String::as_str)), has);
            if tools.is_empty() {
                // It may be about a server that is not started, or about another agent's.
                if rule.tool().starts_with("mcp__")
                    && !names()
                        .any(|name| name.split("__").take(2).eq(rule.tool().split("__").take(2)))
                {
                    return None;
                }
                let hint =
                    nearest(rule.tool(), names()).map(|near| format!("; did you mean `{near}`?"));
                return Some(format!("there is no such tool here{}", hint.unwrap_or_default()));
            }
            let lacks_field = |tool: &&str| {
                let Some(field) = rule.field(tool).and_then(|field| field.split('.').next()) else {
                    return false;
                };
                let fields = registry
                    .tool(tool)
                    .and_then(|entry| entry.input_schema().member::<RawJson>("properties"));
                fields.is_some_and(|fields| fields.member::<RawJson>(field).is_none())
            };
            let no_field = tools.first().filter(|_| tools.iter().all(lacks_field));
            no_field
                .map(|tool| {
                    format!("`{tool}` has no field `{}`", rule.field(tool).unwrap_or_default())
                })
                .or(rule.flaw().map(str::to_owned))
        };
        let warn = |rule: &Rule| {
            Some(format!(
                "{}: the rule `{}` can never match: {}",
                rule.source,
                rule.text,
                flaw(rule)?
            ))
        };
        self.policy().rules().filter_map(warn).collect()
    }

    /// The context of calls that belong to no conversation.
    pub fn context(&self) -> &Arc<CallContext> {
        &self.shared().context
    }

    /// The tools that are on offer now, in registration order.
    pub fn tools(&self) -> Vec<ToolEntry> {
        let registry = self.registry();
        let usable = registry.tools.iter().filter(|entry| {
            let fault = entry.tool.schema_fault().inspect(|fault| {
                let (id, name) = (entry.source(), &entry.definition().name);
                tracing::warn!("extension `{id}`: tool `{name}` is left out: {fault}");
            });
            let is_down = matches!(&entry.provider, Provider::Extension(extension) if !extension.is_available());
            let is_excluded = self.policy().exclusion(&entry.definition().name, entry.effect()).is_some();
            fault.is_none() && !is_down && !is_excluded
        });
        usable.cloned().collect()
    }

    /// Asks the embedder's tools for their definitions again.
    pub fn redefine_tools(&self) {
        *self.shared().own_tools.lock() = ToolEntry::own(self.options());
        self.shared().outdate_registry();
    }

    /// Fires when the tools or commands may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared().changes.subscribe()
    }

    /// Whether a handler may replace this tool's output.
    pub fn is_redacted(&self, tool: &str) -> bool {
        self.registry()
            .audience::<ToolResult>()
            .handlers
            .iter()
            .any(|handler| handler.subscription.covers_tool(tool))
    }

    pub fn tool(&self, name: &str) -> Option<ToolEntry> {
        self.registry().tool(name).cloned()
    }

    /// Slash commands and dynamic recipes, in registration order.
    pub fn commands(&self) -> Vec<CommandEntry> {
        let registry = self.registry();
        registry.commands.iter().filter(|entry| entry.extension.is_available()).cloned().collect()
    }

    /// Starts one extension unless it is running, and returns its answer to `extension.initialize`.
    pub async fn probe(&self, id: &str) -> Result<RawJson, Failure> {
        let registry = self.registry();
        let extension = registry.extensions.iter().find(|extension| extension.id() == id);
        let extension =
            extension.ok_or_else(|| Failure::Unrunnable("it is not loaded".to_owned()))?;
        extension.session().await?;
        Ok(extension.status().registration.unwrap_or_default())
    }

    pub fn status(&self) -> Vec<ExtensionStatus> {
        self.registry().extensions.iter().map(|extension| extension.status()).collect()
    }

    /// What was left out of the extensions' registrations, and why.
    pub fn warnings(&self) -> Vec<String> {
        self.registry().warnings.clone()
    }

    /// Calls that are under way keep the extensions that they began with.
    pub(crate) fn replace_extensions(&self, extensions: Vec<Arc<Extension>>) {
        let mut stale = Registry::default();
        let mut current = self.0.registry.lock();
        (stale.extensions, stale.warnings) = (extensions, current.warnings.clone());
        self.shared().outdate_registry();
        *current = Arc::new(stale);
    }

    pub(crate) async fn reload_turn(&self) -> tokio::sync::MutexGuard<'_, Reloads> {
        self.0.reloads.lock().await
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    /// The registry, once any lazy extension that has changed has been reloaded.
    pub(crate) async fn fresh_registry(&self) -> Arc<Registry> {
        self.notice_changes(&self.registry()).await;
        self.registry()
    }

    pub(crate) fn is_current(&self, registry: &Registry) -> bool {
        registry.generation == self.shared().generation.load(Ordering::Acquire)
    }

    pub(crate) fn registry(&self) -> Arc<Registry> {
        let mut current = self.0.registry.lock();
        if !self.is_current(&current) {
            let generation = self.shared().generation.load(Ordering::Acquire);
            let rebuilt = Registry::build(current.extensions.clone(), generation, self.shared());
            for warning in rebuilt.warnings.iter().filter(|new| !current.warnings.contains(new)) {
                tracing::warn!("{warning}");
            }
            let has_redactors = !rebuilt.audience::<ToolResult>().handlers.is_empty();
            self.shared().has_redactors.store(has_redactors, Ordering::Relaxed);
            *current = Arc::new(rebuilt);
        }
        current.clone()
    }
}
