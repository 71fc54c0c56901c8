//! Reads an extension's answer to `extension.initialize`, so that one bad item costs only itself.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use jsonschema::{Validator, json::JsonText};
use kodelet_protocol::{
    RawJson,
    wire::{CommandDefinition, EVENT_NAMES, ShortcutDefinition, Subscription, ToolDefinition},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::nearest;

/// How many of an input's faults one message lists.
const LISTED_FAULTS: usize = 5;

pub(crate) struct Registration {
    pub raw: RawJson,
    pub tools: Vec<Arc<RegisteredTool>>,
    pub commands: Vec<CommandDefinition>,
    pub shortcuts: Vec<ShortcutDefinition>,
    /// At most one handler and one observer for each event.
    pub subscriptions: Vec<Subscription>,
    pub is_lazy: bool,
    pub warnings: Vec<String>,
}

impl Registration {
    /// Fails only where a guard could otherwise be lost.
    pub fn read(raw: RawJson) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Lists {
            tools: Option<RawJson>,
            commands: Option<RawJson>,
            shortcuts: Option<RawJson>,
            subscriptions: Option<Vec<RawJson>>,
            lazy: Option<Value>,
        }
        let lists: Lists = raw.decode_object().map_err(|error| error.to_string())?;
        let mut warnings = Vec::new();

        let tools = read_items(lists.tools, "tool", &mut warnings, |mut tool: ToolDefinition| {
            tool.name = tool.name.trim().to_owned();
            check_labels(&tool.name, &tool.description)?;
            Ok(Arc::new(RegisteredTool::new(tool)))
        });
        let commands = read_items(
            lists.commands,
            "command",
            &mut warnings,
            |mut command: CommandDefinition| {
                for name in command.aliases.iter_mut().chain([&mut command.name]) {
                    *name = name.trim().trim_start_matches('/').to_owned();
                }
                command.aliases.retain(|alias| !alias.is_empty() && *alias != command.name);
                check_labels(&command.name, &command.description)?;
                Ok(command)
            },
        );

        let shortcuts = read_items(
            lists.shortcuts,
            "shortcut",
            &mut warnings,
            |shortcut: ShortcutDefinition| {
                Ok(ShortcutDefinition {
                    key: crate::shortcuts::normal_key(&shortcut.key)?,
                    ..shortcut
                })
            },
        );
        let mut subscriptions: Vec<Subscription> = Vec::new();
        for item in lists.subscriptions.unwrap_or_default() {
            let new = read_subscription(&item, &mut warnings)?;
            match subscriptions
                .iter_mut()
                .find(|s| s.event == new.event && s.observe == new.observe)
            {
                Some(existing) => existing.absorb(&new),
                None => subscriptions.push(new),
            }
        }
        Ok(Self {
            raw,
            tools,
            commands,
            shortcuts,
            subscriptions,
            is_lazy: lists.lazy == Some(Value::Bool(true)),
            warnings,
        })
    }

    /// Whether calls, prompts or outputs wait for its word.
    pub fn is_guard(&self) -> bool {
        const GUARDED: [&str; 5] =
            ["user.message", "agent.init", "tool.call", "tool.update", "tool.result"];
        self.subscriptions.iter().any(|s| !s.observe && GUARDED.contains(&s.event.as_str()))
    }

    pub fn hears_of_opening(&self) -> bool {
        self.subscriptions
            .iter()
            .any(|s| s.event == "session.start" || s.event == "resources.discover")
    }

    /// Whether it can block or change anything.
    pub fn has_handlers(&self) -> bool {
        self.subscriptions.iter().any(|subscription| !subscription.observe)
    }
}

fn read_items<D: DeserializeOwned, T>(
    list: Option<RawJson>,
    kind: &str,
    warnings: &mut Vec<String>,
    check: impl Fn(D) -> Result<T, String>,
) -> Vec<T> {
    let Ok(items) = list.map_or(Ok(Vec::new()), |list| list.decode::<Vec<RawJson>>()) else {
        warnings.push(format!("its {kind}s are left out: `{kind}s` is not a list"));
        return Vec::new();
    };
    let read = |item: &RawJson| check(item.decode_object().map_err(|error| error.to_string())?);
    let kept = items.iter().filter_map(|item| {
        read(item)
            .map_err(|problem| {
                let name: String =
                    item.member("name").or_else(|| item.member("key")).unwrap_or_default();
                warnings.push(format!("{kind} `{name}` is left out: {problem}"));
            })
            .ok()
    });
    kept.collect()
}

fn check_labels(name: &str, description: &str) -> Result<(), String> {
    if name.is_empty() {
        Err("its name is empty".to_owned())
    } else if description.trim().is_empty() {
        Err("its description is empty".to_owned())
    } else {
        Ok(())
    }
}

/// A subscription with a faulty option is kept with the defaults, which deliver the most.
fn read_subscription(item: &RawJson, warnings: &mut Vec<String>) -> Result<Subscription, String> {
    let subscription = item.decode_object::<Subscription>().or_else(|error| {
        let event: String = item.member("event").ok_or("a subscription names no `event`")?;
        warnings.push(format!("the options of its `{event}` subscription are ignored: {error}"));
        Ok::<_, String>(Subscription { event, ..Subscription::default() })
    })?;
    let event = subscription.event.as_str();
    if !EVENT_NAMES.contains(&event) {
        let hint = nearest(event, EVENT_NAMES.iter().copied())
            .map(|known| format!("; did you mean `{known}`?"));
        warnings.push(format!("there is no event `{event}`{}", hint.unwrap_or_default()));
    }
    Ok(subscription)
}

/// A `timeoutInSec` as a duration; `None` is no limit.
pub(crate) fn timeout_from(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|_| seconds > 0.0)
}

pub(crate) fn timeout_of(subscription: &Subscription) -> Option<Duration> {
    timeout_from(subscription.timeout_in_sec.unwrap_or(Subscription::DEFAULT_TIMEOUT_IN_SEC))
}

pub(crate) struct RegisteredTool {
    pub definition: ToolDefinition,
    /// Compiled on first use: a process that makes one call should not pay for thousands of tools.
    validator: OnceLock<Result<Validator<JsonText>, String>>,
    main_field: OnceLock<Option<String>>,
}

impl RegisteredTool {
    pub fn new(mut definition: ToolDefinition) -> Self {
        definition
            .input_schema
            .get_or_insert_with(|| serde_json::json!({ "type": "object" }).into());
        Self { definition, validator: OnceLock::new(), main_field: OnceLock::new() }
    }

    /// What a rule of the form `TOOL(PATTERN)` looks at: the only required field, or else the only
    /// field. With neither, a deny or ask rule looks at every field.
    pub fn main_field(&self) -> Option<&str> {
        let find = || {
            let schema = self.definition.input_schema.as_ref()?;
            let required: Vec<String> = schema.member("required").unwrap_or_default();
            let all = || {
                schema
                    .member::<serde_json::Map<String, Value>>("properties")
                    .unwrap_or_default()
                    .into_iter()
                    .map(|(name, _)| name)
                    .collect()
            };
            let [only]: [String; 1] =
                if required.is_empty() { all() } else { required }.try_into().ok()?;
            Some(only)
        };
        self.main_field.get_or_init(find).as_deref()
    }

    pub fn schema_fault(&self) -> Option<&str> {
        self.validator().as_ref().err().map(String::as_str)
    }

    pub fn validate(&self, input: &RawJson) -> Result<(), String> {
        let validator = self.validator().as_ref().map_err(String::clone)?;
        if !input.is_object() {
            return Err("the input is not a JSON object".to_owned());
        }
        let document = JsonText::parse(input.as_str().as_bytes()).map_err(|e| e.to_string())?;
        if validator.is_valid(document.root()) {
            return Ok(());
        }
        // Masked, because a value may be huge or secret.
        let faults = validator.iter_errors(document.root()).take(LISTED_FAULTS).map(|fault| {
            match fault.instance_path().as_str().strip_prefix('/') {
                Some(field) => fault.masked_with(format!("`{field}`")).to_string(),
                None => fault.masked_with("the input").to_string(),
            }
        });
        Err(faults.collect::<Vec<_>>().join("; "))
    }

    fn validator(&self) -> &Result<Validator<JsonText>, String> {
        self.validator.get_or_init(|| {
            let broken =
                |problem: &dyn std::fmt::Display| format!("its input schema is broken: {problem}");
            let schema = self.definition.input_schema.clone().unwrap_or_default();
            let schema: Value = schema.decode_object().map_err(|error| broken(&error))?;
            if crate::schema_cost::is_excessive(&schema) {
                return Err(broken(
                    &"its references multiply past the limit of 100,000 alternatives",
                ));
            }
            // Formats stay annotations: libraries disagree on them, and the extension's decides.
            let options =
                jsonschema::options_for::<JsonText>().offline().should_validate_formats(false);
            options.build(&schema).map_err(|error| broken(&error))
        })
    }
}
