//! Turns a recipe and its arguments into a prompt.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use gotmpl::{
    Template, TemplateError, Value,
    parse::{ListNode, Parser},
};

use super::{
    Kind, Recipe,
    checks::{Checks, NEED, STEP},
};
use crate::Problem;

const MAX_PROMPT_BYTES: usize = 16 << 20;
const MAX_STEPS: usize = 1_000_000;
/// Of all the text that is printed or given to a function.
const MAX_HANDLED_BYTES: usize = 4 * MAX_PROMPT_BYTES;
/// The parser recurses at each, without a limit of its own.
const MAX_ELSE_BRANCHES: usize = 100;
const MAX_COMMANDS: usize = 256;
/// No template can define this name, which has a quote in it.
const MAIN: &str = "\"recipe\"";

/// Runs the commands of `{{bash "program" "argument"…}}`.
pub trait Substitutions: Send + Sync + 'static {
    /// Returns the output. An error stops the rendering.
    fn run(&self, words: Vec<String>) -> Result<String, RenderError>;
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum RenderError {
    #[error(transparent)]
    Broken(#[from] Problem),
    #[error("it needs the argument `{0}`")]
    MissingArgument(String),
    #[error("the argument `{name}` must be {expected}, not `{value}`")]
    BadArgument { name: String, value: String, expected: &'static str },
    #[error("its command `{command}` failed: {reason}")]
    CommandFailed { command: String, reason: String },
    /// By a rule or guard, or for want of approval or trust.
    #[error("its command `{command}` was refused: {reason}")]
    CommandRefused { command: String, reason: String },
    #[error("it goes past the limit of {0}")]
    Limit(&'static str),
}

type Function = Box<dyn Fn(&[Value]) -> Result<Value, RenderError> + Send + Sync>;

struct Parsed {
    templates: Vec<(String, ListNode)>,
    runs_commands: bool,
}

impl Recipe {
    /// Whether it has a `bash` substitution.
    pub fn runs_commands(&self) -> bool {
        self.body.contains("bash") && self.parse().is_ok_and(|parsed| parsed.runs_commands)
    }

    /// Whether it declares this argument, or its template names it.
    pub fn takes(&self, name: &str) -> bool {
        let ends_there = |(at, found): (usize, &str)| {
            !self.body[at + found.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
        };
        let is_in_body = || {
            self.body.match_indices(&format!(".{name}")).any(ends_there)
                || self.body.contains(&format!("\"{name}\""))
        };
        !name.is_empty()
            && (self.arguments.iter().any(|argument| argument.name == name) || is_in_body())
    }

    /// Blocks while its commands run.
    pub fn render(
        &self,
        given: &BTreeMap<String, String>,
        substitutions: impl Substitutions,
    ) -> Result<String, RenderError> {
        self.error.clone().map_or(Ok(()), Err)?;
        let data = self.values(given)?;
        // The engine's errors are text, so ours travel beside them.
        let stopped: Arc<OnceLock<RenderError>> = Arc::default();
        let function = |work: Function| {
            let stopped = stopped.clone();
            move |arguments: &[Value]| {
                work(arguments)
                    .map_err(|error| TemplateError::Exec(stopped.get_or_init(|| error).to_string()))
            }
        };
        let [steps, commands, handled] = [0; 3].map(AtomicUsize::new);
        let bash = move |arguments: &[Value]| {
            if commands.fetch_add(1, Ordering::Relaxed) == MAX_COMMANDS {
                return Err(RenderError::Limit("256 commands"));
            }
            let output = substitutions.run(arguments.iter().map(Value::to_string).collect())?;
            Ok(Value::String(output.trim_end_matches('\n').into()))
        };
        let mut template = Template::new("recipe")
            .max_range_iters(MAX_STEPS as u64)
            .func("bash", function(Box::new(bash)))
            .func(NEED, function(Box::new(move |arguments| need(&handled, arguments))))
            .func(STEP, function(Box::new(move |arguments| step(&steps, arguments))))
            .func("default", default)
            .func("eq", |arguments| Ok(Value::Bool(is_equal(arguments))))
            .func("ne", |arguments| Ok(Value::Bool(!is_equal(arguments))));
        for (name, tree) in self.parse()?.templates {
            template = template.add_parse_tree(&name, tree);
        }
        let mut prompt = Bounded(String::new());
        match template.execute_template_fmt(&mut prompt, MAIN, &data) {
            Ok(()) => Ok(prompt.0.trim_start_matches('\n').trim_end().to_owned()),
            Err(TemplateError::Write) => Err(RenderError::Limit("16 MiB")),
            Err(error) => Err(stopped.get().cloned().unwrap_or_else(|| self.fault(error).into())),
        }
    }

    fn parse(&self) -> Result<Parsed, Problem> {
        let branches =
            self.body.split("else").skip(1).filter(|rest| {
                ["if", "with"].iter().any(|word| rest.trim_start().starts_with(word))
            });
        if branches.count() > MAX_ELSE_BRANCHES {
            return Err(Problem::error(
                &self.path,
                None,
                "is over the limit of 100 `else if` branches",
            ));
        }
        let (main, definitions) = Parser::new(&self.body, "{{", "}}")
            .and_then(Parser::parse)
            .map_err(|error| self.fault(error))?;
        let mut templates: Vec<_> = definitions
            .into_iter()
            .map(|defined| (defined.name.to_string(), defined.body))
            .chain([(MAIN.to_owned(), main)])
            .collect();
        let mut checks = Checks::default();
        templates.iter_mut().for_each(|(_, tree)| checks.add_to_template(tree));
        Ok(Parsed { templates, runs_commands: checks.runs_commands })
    }

    fn fault(&self, error: TemplateError) -> Problem {
        match error {
            TemplateError::Parse { line, message, .. }
            | TemplateError::Lex { line, message, .. } => Problem::error(
                &self.path,
                (line + self.body_offset) as u64,
                format!("the template is invalid: {message}"),
            ),
            error => Problem::error(&self.path, None, format!("the template failed: {error}")),
        }
    }

    /// A flag is a real boolean, so that `{{if .draft}}` is false for `draft=false`.
    fn values(&self, given: &BTreeMap<String, String>) -> Result<Value, RenderError> {
        let mut values: BTreeMap<Arc<str>, Value> = given
            .iter()
            .map(|(name, text)| (name.as_str().into(), Value::String(text.as_str().into())))
            .collect();
        for argument in &self.arguments {
            let Some(text) = given.get(&argument.name).or(argument.default.as_ref()) else {
                continue;
            };
            let value = match argument.kind {
                Kind::Flag => {
                    Value::Bool(crate::front_matter::Node::Text(text.clone()).flag().ok_or_else(
                        || RenderError::BadArgument {
                            name: argument.name.clone(),
                            value: text.clone(),
                            expected: "true or false",
                        },
                    )?)
                }
                Kind::Number
                    if let Some(number) =
                        text.parse::<i64>().ok().filter(|number| number.to_string() == *text) =>
                {
                    Value::Int(number)
                }
                // Anything else, such as `1.10`, must print as it was written.
                Kind::Number
                    if let Some(number) = text
                        .parse::<f64>()
                        .ok()
                        .filter(|number| number.is_finite() && number.to_string() == *text) =>
                {
                    Value::Float(number)
                }
                _ => Value::String(text.as_str().into()),
            };
            values.insert(argument.name.as_str().into(), value);
        }
        Ok(Value::Map(values.into()))
    }
}

fn need(handled: &AtomicUsize, arguments: &[Value]) -> Result<Value, RenderError> {
    match arguments {
        [_, Value::String(text)]
            if text.len() > MAX_PROMPT_BYTES
                || handled.fetch_add(text.len(), Ordering::Relaxed) > MAX_HANDLED_BYTES =>
        {
            Err(RenderError::Limit("16 MiB, or 64 MiB on the way"))
        }
        [_, value] if !matches!(value, Value::Nil) => Ok(value.clone()),
        _ => Err(RenderError::MissingArgument(
            arguments.first().map(Value::to_string).unwrap_or_default(),
        )),
    }
}

fn step(steps: &AtomicUsize, arguments: &[Value]) -> Result<Value, RenderError> {
    match arguments.last() {
        _ if steps.fetch_add(1, Ordering::Relaxed) >= MAX_STEPS => {
            Err(RenderError::Limit("1,000,000 steps"))
        }
        Some(Value::String(text)) if text.len() > MAX_PROMPT_BYTES => {
            Err(RenderError::Limit("16 MiB"))
        }
        value => Ok(value.cloned().unwrap_or(Value::Nil)),
    }
}

/// The value comes first, as upstream has it.
fn default(arguments: &[Value]) -> gotmpl::Result<Value> {
    let [value, fallback] = arguments else {
        return Err(TemplateError::ArgCount {
            name: "default".to_owned(),
            expected: 2,
            got: arguments.len(),
        });
    };
    let is_absent =
        matches!(value, Value::Nil) || matches!(value, Value::String(text) if text.is_empty());
    Ok(if is_absent { fallback } else { value }.clone())
}

/// Compares as text, so that `eq .draft "true"` holds whatever type the argument has. A missing
/// one is empty.
fn is_equal(arguments: &[Value]) -> bool {
    let mut texts = arguments
        .iter()
        .map(|value| if matches!(value, Value::Nil) { String::new() } else { value.to_string() });
    texts.next().is_some_and(|first| texts.any(|other| other == first))
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_PROMPT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}
