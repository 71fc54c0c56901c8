//! Adapts tools with typed input and metadata to the pipeline's untyped trait.

use std::{
    marker::PhantomData,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use kodelet_host::{
    RawJson,
    tool::{Done, Footprint, OutputLimit, Permit, Plan, Preview, Tool},
    wire::{Effect, ToolDefinition},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Settings,
    stop::{Stop, blocking},
};

pub trait BuiltIn: 'static {
    type Input: DeserializeOwned + Send;
    type Metadata: DeserializeOwned;

    const NAME: &str;
    const EFFECT: Effect;
    const CATEGORY: &str;
    const DESCRIPTION: &str;
    const REQUIRED: &[&str];

    /// The `properties` of the input's schema.
    fn properties() -> Value;

    fn footprint(input: &Self::Input, context: &Context) -> Result<Footprint, String>;

    /// Runs on a thread that may block.
    fn prepare(input: Self::Input, context: Context, stop: &Stop) -> Result<Plan, String>;

    fn render(metadata: Self::Metadata, settings: &Settings) -> String;

    fn output_limit(settings: &Settings) -> OutputLimit {
        OutputLimit { bytes: settings.output_bytes(), keeps_end: false }
    }

    /// The pipeline's deadline, in place of its default.
    fn timeout_in_sec(_: &Settings) -> Option<f64> {
        None
    }
}

/// Where a call is made.
pub struct Context {
    pub settings: Arc<Settings>,
    pub cwd: PathBuf,
}

impl Context {
    pub fn absolute(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("~") {
            Ok(rest) => self.settings.home.join(rest),
            Err(_) if path.is_empty() => self.cwd.clone(),
            Err(_) => self.cwd.join(path),
        }
    }

    pub fn reading(&self, path: &str) -> Footprint {
        Footprint { reads: vec![self.absolute(path)], ..Footprint::default() }
    }

    /// A written file counts as read too, since its diff shows the old content.
    pub fn writing<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Footprint {
        let writes: Vec<_> = paths.into_iter().map(|path| self.absolute(path)).collect();
        Footprint { reads: writes.clone(), writes, ..Footprint::default() }
    }
}

pub fn encode(metadata: &impl Serialize) -> RawJson {
    RawJson::encode(metadata).expect("metadata is plain data")
}

pub fn done(result: Result<impl Serialize, String>) -> Done {
    match result {
        Ok(metadata) => Done { metadata: Some(encode(&metadata)), error: None },
        Err(error) => Done { metadata: None, error: Some(error) },
    }
}

/// A plan whose work blocks.
pub fn blocking_plan<M: Serialize + Send + 'static>(
    preview: Option<Preview>,
    work: impl FnOnce(&Permit, &Stop) -> Result<M, String> + Send + 'static,
) -> Plan {
    let run = async move |permit| done(blocking(move |stop| work(&permit, stop)).await);
    Plan { preview, run: Box::new(|permit| Box::pin(run(permit))) }
}

pub fn tool<T: BuiltIn>(settings: &Arc<Settings>) -> Arc<dyn Tool> {
    Arc::new(Adapter::<T> { settings: settings.clone(), tool: PhantomData })
}

struct Adapter<T> {
    settings: Arc<Settings>,
    tool: PhantomData<fn() -> T>,
}

impl<T: BuiltIn> Adapter<T> {
    fn decode(&self, input: &RawJson, cwd: &Path) -> Result<(T::Input, Context), String> {
        let input = input.decode().map_err(|error| error.to_string())?;
        Ok((input, Context { settings: self.settings.clone(), cwd: cwd.to_owned() }))
    }
}

impl<T: BuiltIn> Tool for Adapter<T> {
    fn definition(&self) -> ToolDefinition {
        let schema = json!({
            "type": "object",
            "properties": T::properties(),
            "required": T::REQUIRED,
            "additionalProperties": false,
        });
        ToolDefinition {
            name: T::NAME.into(),
            description: T::DESCRIPTION.into(),
            input_schema: Some(schema.into()),
            timeout_in_sec: T::timeout_in_sec(&self.settings),
            effect: Some(T::EFFECT),
            category: Some(T::CATEGORY.into()),
            ..ToolDefinition::default()
        }
    }

    fn footprint(&self, input: &RawJson, cwd: &Path) -> Result<Footprint, String> {
        let (input, context) = self.decode(input, cwd)?;
        T::footprint(&input, &context)
    }

    fn prepare<'a>(
        &'a self,
        input: &'a RawJson,
        cwd: &'a Path,
    ) -> BoxFuture<'a, Result<Plan, String>> {
        Box::pin(async move {
            let (input, context) = self.decode(input, cwd)?;
            blocking(move |stop| T::prepare(input, context, stop)).await
        })
    }

    fn render(&self, metadata: &RawJson) -> serde_json::Result<String> {
        Ok(T::render(metadata.decode_object()?, &self.settings))
    }

    fn output_limit(&self) -> OutputLimit {
        T::output_limit(&self.settings)
    }
}

/// The schema of a field that names a file or folder.
pub fn path_property(what: &str) -> Value {
    let description = format!("{what}: absolute, or relative to the working directory.");
    json!({ "type": "string", "description": description })
}
