use std::{fs, os::unix::fs::symlink, path::PathBuf};

use kodelet_host::{ExtensionSpec, Launch, Program};
use serde_json::{Value, json};

use super::built;

/// What the fixture registers and does. `tests/fixture/main.rs` lists the steps.
#[derive(Clone)]
pub struct Script(Value);

impl Script {
    pub fn new() -> Self {
        Self(
            json!({ "register": { "tools": [], "commands": [], "profiles": [], "subscriptions": [] }, "on": {} }),
        )
    }

    /// Has the tool `echo`.
    pub fn echo() -> Self {
        Self::new().tool("echo", json!(["reply_with_input"]))
    }

    pub fn tool(self, name: &str, steps: Value) -> Self {
        self.tool_with(json!({ "name": name, "description": "A tool." }), steps)
    }

    pub fn tool_with(self, definition: Value, steps: Value) -> Self {
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        self.register("tools", definition).on(&name, steps)
    }

    pub fn handler(self, event: &str, steps: Value) -> Self {
        self.handler_with(json!({ "event": event }), steps)
    }

    pub fn handler_with(self, subscription: Value, steps: Value) -> Self {
        let event = subscription["event"].as_str().unwrap().to_owned();
        self.register("subscriptions", subscription).on(&event, steps)
    }

    /// Replaces `SECRET` in results and updates.
    pub fn redactor() -> Self {
        let steps = json!([{ "reply_with_output": ["SECRET", "[hidden]"] }]);
        Self::new().handler("tool.result", steps.clone()).handler("tool.update", steps)
    }

    pub fn lazy(mut self) -> Self {
        self.0["register"]["lazy"] = json!(true);
        self
    }

    pub fn register(mut self, list: &str, item: Value) -> Self {
        self.0["register"][list].as_array_mut().unwrap().push(item);
        self
    }

    pub fn on(mut self, key: &str, steps: Value) -> Self {
        self.0["on"][key] = steps;
        self
    }
}

pub struct Fixture {
    pub directory: PathBuf,
    /// Outside `directory`, so that the fixture's own files do not change as it runs.
    pub journal: PathBuf,
}

impl Fixture {
    pub fn install(directory: PathBuf, journal: PathBuf, script: Script) -> Self {
        fs::create_dir_all(&directory).unwrap();
        symlink(built("examples/fixture"), directory.join("kodelet-extension-fixture")).unwrap();
        let fixture = Self { directory, journal };
        fixture.rewrite(script);
        fixture
    }

    pub fn rewrite(&self, mut script: Script) {
        script.0["journal"] = json!(self.journal);
        fs::write(self.directory.join("script.json"), script.0.to_string()).unwrap();
    }

    pub fn spec(&self) -> ExtensionSpec {
        let path = self.directory.join("kodelet-extension-fixture");
        let program =
            Program { path, directory: self.directory.clone(), entry: self.directory.clone() };
        ExtensionSpec::new(
            self.directory.file_name().unwrap().to_str().unwrap(),
            Launch::Program(program),
        )
    }

    /// The parameters of every message with this method, or of every delivery of this event.
    pub fn received(&self, method_or_event: &str) -> Vec<Value> {
        let messages = self
            .lines("received")
            .into_iter()
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages
            .filter(|message| {
                message["method"] == method_or_event
                    || message["params"]["event"] == method_or_event
            })
            .map(|message| message["params"].clone())
            .collect()
    }

    pub fn executions(&self) -> usize {
        self.received("extension.tool.execute").len()
    }

    pub fn pids(&self) -> Vec<i32> {
        self.lines("pids").iter().map(|line| line.parse().unwrap()).collect()
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.journal.join(name)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }
}
