//! Replaces a history that nears the context limit with a summary.

use kodelet_content::skills::Form;

use super::{Run, instructions};
use crate::{
    AgentError, Event,
    conversation::{Conversation, Message},
    model::{ModelError, Question},
};

/// An estimate, for what no provider has counted yet.
const BYTES_PER_TOKEN: u64 = 4;
/// A transcript that the model finds too long is halved, down to this.
const MIN_TRANSCRIPT_BYTES: usize = 4 << 10;

impl Run {
    pub(super) fn is_nearly_full(&self) -> bool {
        let messages = self.conversation.current();
        let mut tokens = 0;
        for message in messages.iter().rev() {
            if let Message::Assistant(reply) = message
                && reply.usage.input > 0
            {
                tokens += reply.usage.input + reply.usage.output;
                break;
            }
            tokens += message.text().len() as u64 / BYTES_PER_TOKEN;
        }
        let limit = self.agent.model.settings.compact_at;
        // If the last summary did not bring it under the limit, another would not.
        let is_futile = matches!(&*messages, [Message::Summary { .. }, Message::Assistant(first), ..] if first.usage.input >= limit);
        messages.len() > 1 && tokens >= limit && !is_futile
    }

    /// The stored history keeps every message. The task and the active skills go on word for word.
    pub(super) async fn compact(&self) -> Result<(), AgentError> {
        let (model, settings) = (&self.agent.model, &self.agent.model.settings);
        let (name, max_tokens) = settings
            .weak_model
            .as_ref()
            .map_or((&settings.model, settings.max_tokens), |(name, limit)| (name, *limit));
        let transcript: String =
            self.conversation.current().iter().map(Message::transcribed).collect();
        let mut limit = transcript.len().min((settings.compact_at * BYTES_PER_TOKEN) as usize);
        let summary = loop {
            let conversation = Conversation::unsaved();
            conversation.push(Message::user(format!(
                "{}\n\n{}",
                shortened(&transcript, limit),
                instructions::SUMMARISE
            )))?;
            let question = Question {
                model: name,
                effort: None,
                max_tokens,
                system: instructions::SUMMARISE,
                conversation: &conversation,
                tools: &[],
            };
            match model.ask(&question, &|_| {}).await {
                Err(ModelError::TooLong(_)) if limit > MIN_TRANSCRIPT_BYTES => limit /= 2,
                reply => break reply?,
            }
        };
        self.finish.lock().usage += summary.usage;
        if summary.is_cut_short || summary.text.trim().is_empty() {
            return Err(ModelError::Refused(
                "the history is too long, and the model gave no whole summary of it; check `max_tokens`".to_owned(),
            )
            .into());
        }
        let mut text = format!(
            "A summary of the conversation so far:\n\n{}\n\nThe request to go on with:\n\n{}",
            summary.text, self.task
        );
        for skill in self
            .scope
            .lock()
            .skills
            .iter()
            .filter(|skill| skill.form == Form::Folder && self.depth == 0)
        {
            text.extend(
                Some(skill.instructions())
                    .filter(|body| !self.task.contains(body))
                    .map(|body| format!("\n\n{body}")),
            );
        }
        self.conversation.push(Message::Summary { text, images: self.images.clone() })?;
        self.emit(Event::Compacted);
        Ok(())
    }
}

/// Keeps the start, which has the goal, and more of the end.
fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let (start, end) =
        (text.floor_char_boundary(limit / 4), text.ceil_char_boundary(text.len() - limit * 3 / 4));
    format!("{}\n[…]\n{}", &text[..start], &text[end..])
}
