//! What the layers, a profile and the flags add up to for a run.

use std::{env, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use kodelet_agent::{
    Limits,
    model::{Api, ModelSettings, Retry},
};
use serde_json::json;

use super::{
    Config, Scope,
    model_layer::{Backoff, Endpoint, ModelLayer, Provider},
    values::{Count, Word},
};
use crate::args::AgentArgs;

const CONTEXT_WINDOW: u32 = 200_000;
const COMPACT_RATIO: f64 = 0.8;
/// For a server that wants none.
const NO_KEY: &str = "none";

/// Lowest precedence first.
pub struct ModelChoice {
    layers: Vec<ModelLayer>,
    pub profile: Option<String>,
    uses_weak_model: bool,
}

impl Config {
    pub fn profile_name(&self, arguments: &AgentArgs, saved: &ModelLayer) -> Option<String> {
        let name = arguments
            .model
            .profile
            .clone()
            .or(saved.profile.clone())
            .or_else(|| self.last(|layer| layer.model_keys.profile.clone()));
        name.filter(|name| !name.eq_ignore_ascii_case("default"))
    }

    pub fn profile(&self, name: &str) -> Option<ModelLayer> {
        self.last(|layer| layer.model_keys.profiles.get(name).cloned())
            .map(Option::unwrap_or_default)
    }

    /// Files, then the profile, variables, what a resumed conversation used, and flags. An
    /// extension's profile starts from the defaults instead of the files.
    pub fn choose_model(
        &self,
        arguments: &AgentArgs,
        saved: ModelLayer,
        profile: Option<ModelLayer>,
        is_from_extension: bool,
    ) -> Result<ModelChoice> {
        let name = self.profile_name(arguments, &saved);
        if let Some(key) = profile.as_ref().and_then(ModelLayer::key_beyond_a_profile) {
            bail!(
                "profile `{}` sets `{key}`, which a profile cannot; move it to the top of the file",
                name.unwrap_or_default()
            );
        }
        let of_sources = |is_file: bool| {
            self.sources
                .iter()
                .filter(move |source| source.path.is_some() == is_file)
                .map(|source| source.layer.model_keys.clone())
        };
        let flags = &arguments.model;
        let mut typed = ModelLayer::default();
        (typed.provider, typed.model, typed.weak_model, typed.reasoning_effort) =
            (flags.provider, flags.model.clone(), flags.weak_model.clone(), flags.reasoning_effort);
        [typed.max_tokens, typed.weak_model_max_tokens, typed.thinking_budget_tokens] =
            [flags.max_tokens, flags.weak_model_max_tokens, flags.thinking_budget_tokens]
                .map(|count| count.map(Count));
        let chooses_anew = flags.provider.is_some() || flags.profile.is_some();
        let files = of_sources(true).filter(|_| !is_from_extension);
        let layers = files
            .chain(profile)
            .chain(of_sources(false))
            .chain((!chooses_anew).then_some(saved))
            .chain([typed]);
        Ok(ModelChoice {
            layers: layers.collect(),
            profile: name,
            uses_weak_model: flags.use_weak_model,
        })
    }

    /// The organisation's limits are ceilings, and a workspace may only lower one.
    pub fn limits(&self, arguments: &AgentArgs, profile: Option<&ModelLayer>) -> Limits {
        let unlimited_if_zero = |steps: u32| if steps == 0 { u32::MAX } else { steps };
        let limit = |default: u32, flag: Option<u32>, get: &dyn Fn(&ModelLayer) -> Option<u32>| {
            let said =
                |scope| self.in_scope(scope).filter_map(|source| get(&source.layer.model_keys));
            let own = profile
                .and_then(get)
                .or(said(Scope::Organisation).chain(said(Scope::User)).next_back())
                .unwrap_or(default);
            said(Scope::Organisation)
                .fold(flag.unwrap_or_else(|| said(Scope::Workspace).fold(own, u32::min)), u32::min)
        };
        let turns = arguments.max_turns.map(unlimited_if_zero);
        let max_steps =
            limit(24, turns, &|layer| layer.max_steps.map(|count| unlimited_if_zero(count.0)));
        Limits {
            max_steps,
            max_steps_hard: limit(max_steps.max(96), turns, &|layer| {
                layer.max_steps_hard.map(|count| unlimited_if_zero(count.0))
            }),
            max_subagent_depth: limit(1, None, &|layer| {
                layer.max_subagent_depth.map(|count| count.0)
            }),
            step_check: limit(1, None, &|layer| layer.step_check.map(|flag| flag.0.into())) == 1,
        }
    }
}

impl ModelChoice {
    /// `may_read` says whether a variable may be read for the key.
    pub fn settings(&self, may_read: impl Fn(&str) -> bool) -> Result<ModelSettings> {
        let variable = |name: &str| {
            env::var(name)
                .ok()
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let provider = self.last(|layer| layer.provider).map_or(Provider::OpenAi, |word| word.0);
        let endpoint = |layer: &ModelLayer| {
            if provider == Provider::Anthropic {
                layer.anthropic.clone()
            } else {
                layer.openai.clone()
            }
        };
        let text = |get: fn(Endpoint) -> Option<String>| {
            self.last(|layer| get(endpoint(layer))).filter(|text| !text.is_empty())
        };
        let (url_variable, key_variable, official_url, default_model) = match provider {
            Provider::OpenAi => {
                ("OPENAI_API_BASE", "OPENAI_API_KEY", "https://api.openai.com/v1", Some("gpt-5.5"))
            }
            Provider::Anthropic => {
                ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com", None)
            }
        };
        let own_url = variable(url_variable).or_else(|| text(|endpoint| endpoint.base_url));
        let key_variable =
            text(|endpoint| endpoint.api_key_env_var).unwrap_or(key_variable.to_owned());
        let note = env::var(kodelet_host::WITHHELD_NOTE).unwrap_or_default();
        if let Some((_, id)) = note.split_once(' ').filter(|(names, _)| {
            names.split(',').any(|name| name == key_variable) && variable(&key_variable).is_none()
        }) {
            bail!(
                "{key_variable} is withheld from extension `{id}`, which started this kodelet. To grant it, put this in ~/.kodelet/config.yaml:\n  extensions: {{ settings: {{ \"{id}\": {{ env: [{key_variable}] }} }} }}"
            );
        }
        let Some(key) = variable(&key_variable)
            .filter(|_| may_read(&key_variable))
            .or(own_url.as_ref().map(|_| NO_KEY.to_owned()))
        else {
            bail!(
                "there is no API key: set {key_variable}, or choose another provider with --provider.\nFor a local server such as Ollama, put this in ~/.kodelet/config.yaml:\n  \
                 model: NAME\n  openai: {{ base_url: \"http://localhost:11434/v1\", api_mode: chat_completions }}"
            );
        };
        let mut base_url =
            own_url.as_deref().unwrap_or(official_url).trim_end_matches('/').to_owned();
        ensure!(
            base_url.starts_with("http://") || base_url.starts_with("https://"),
            "the base URL `{base_url}` must start with http:// or https://"
        );
        let api = match (provider, self.last(|layer| layer.openai.api_mode)) {
            (Provider::Anthropic, _) => Api::Messages,
            (_, Some(Word(Api::ChatCompletions))) => Api::ChatCompletions,
            _ => Api::Responses,
        };
        if api == Api::Messages && !base_url.ends_with("/v1") {
            base_url += "/v1";
        }

        let aliases: std::collections::BTreeMap<_, _> =
            self.layers.iter().flat_map(|layer| layer.aliases.clone()).collect();
        let named = |get: fn(&ModelLayer) -> Option<String>| {
            self.last(get).map(|name| aliases.get(&name).cloned().unwrap_or(name))
        };
        let count = |get: fn(&ModelLayer) -> Option<Count>| {
            self.last(get).map(|count| count.0).filter(|&count| count > 0)
        };
        let weak_model = named(|layer| layer.weak_model.clone())
            .map(|name| (name, count(|layer| layer.weak_model_max_tokens)));
        let strong_model = named(|layer| layer.model.clone())
            .or(default_model.map(str::to_owned))
            .map(|name| (name, count(|layer| layer.max_tokens)));
        let Some((model, max_tokens)) =
            (if self.uses_weak_model { weak_model.clone() } else { strong_model })
        else {
            bail!(
                "name a model with {}",
                if self.uses_weak_model {
                    "--weak-model or `weak_model`"
                } else {
                    "--model or `model`"
                }
            );
        };
        let effort = self.last(|layer| layer.reasoning_effort).map(|word| word.0);
        let allowed =
            self.last(|layer| layer.allowed_reasoning_efforts.clone()).unwrap_or_default().0;
        let allowed_efforts = allowed
            .iter()
            .map(|name| name.parse().map(|Word(effort)| effort))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| anyhow!("`allowed_reasoning_efforts`: {error}"))?;
        if let Some(effort) =
            effort.filter(|effort| !allowed.is_empty() && !allowed_efforts.contains(effort))
        {
            bail!("the reasoning effort {} is not in `allowed_reasoning_efforts`", json!(effort));
        }
        let ratio = self.last(|layer| layer.compact_ratio).unwrap_or(COMPACT_RATIO);
        ensure!(ratio > 0.0 && ratio <= 1.0, "`compact_ratio` must be above 0 and at most 1");
        Ok(ModelSettings {
            thinking_budget: count(|layer| layer.thinking_budget_tokens),
            compact_at: (f64::from(count(|layer| layer.context_window).unwrap_or(CONTEXT_WINDOW))
                * ratio) as u64,
            retry: self.retry(),
            allowed_efforts,
            api,
            base_url,
            key,
            model,
            weak_model,
            aliases,
            max_tokens,
            effort,
        })
    }

    fn retry(&self) -> Retry {
        Retry {
            attempts: self.last(|layer| layer.retry.attempts).map_or(3, |count| count.0),
            initial_delay: self
                .last(|layer| layer.retry.initial_delay)
                .map_or(Duration::from_secs(1), |delay| delay.0),
            max_delay: self
                .last(|layer| layer.retry.max_delay)
                .map_or(Duration::from_secs(10), |delay| delay.0),
            is_exponential: self
                .last(|layer| layer.retry.backoff_type)
                .is_none_or(|word| word.0 == Backoff::Exponential),
        }
    }

    /// What a conversation keeps, as a layer to be read back.
    pub fn to_save(&self, settings: &ModelSettings) -> serde_json::Value {
        json!({
            "provider": settings.provider(),
            "model": settings.model,
            "profile": self.profile.as_deref().unwrap_or("default"),
            "reasoning_effort": settings.effort,
            "openai": { "api_mode": Some(settings.api).filter(|&api| api != Api::Messages) },
        })
    }

    fn last<T>(&self, get: impl Fn(&ModelLayer) -> Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(get)
    }
}
