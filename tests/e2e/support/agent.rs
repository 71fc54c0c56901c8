//! Points a sandbox at a scripted model, and reads what that was sent.

use serde_json::Value;

use super::{Sandbox, model::ModelServer};

pub const APIS: [&str; 3] = ["messages", "responses", "chat_completions"];

impl Sandbox {
    pub fn model(&self, turns: Value) -> ModelServer {
        self.model_with("chat_completions", "", turns)
    }

    /// `more` is the rest of the user's configuration.
    pub fn model_with(&self, api: &str, more: &str, turns: Value) -> ModelServer {
        let server = ModelServer::start(turns);
        let endpoint = match api {
            "messages" => {
                format!("provider: anthropic\nanthropic: {{ base_url: '{}' }}", server.url)
            }
            _ => format!("openai: {{ base_url: '{}/v1', api_mode: {api} }}", server.url),
        };
        self.configure(&format!(
            "{endpoint}\nmodel: test-max\nretry: {{ initial_delay: 1 }}\n{more}"
        ));
        server
    }
}

impl ModelServer {
    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    pub fn head(&self, number: usize) -> String {
        self.received.lock().unwrap()[number].head.clone()
    }

    pub fn text(&self, number: usize) -> String {
        String::from_utf8(self.received.lock().unwrap()[number].body.clone()).unwrap()
    }

    pub fn request(&self, number: usize) -> Value {
        serde_json::from_str(&self.text(number)).unwrap()
    }

    pub fn offered(&self, number: usize) -> Vec<String> {
        let name = |tool: &Value| {
            tool["name"].as_str().or(tool["function"]["name"].as_str()).unwrap().to_owned()
        };
        self.request(number)["tools"].as_array().into_iter().flatten().map(name).collect()
    }

    /// Of a Chat Completions request.
    pub fn said_by(&self, role: &str, number: usize) -> Vec<String> {
        let request = self.request(number);
        let messages = request["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap_or_default().to_owned()).collect()
    }
}
