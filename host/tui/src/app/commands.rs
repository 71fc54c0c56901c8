//! The chat's own slash commands. They come before those of extensions, recipes and skills.

use std::sync::Arc;

use kodelet_agent::{Beginning, Session};
use kodelet_content::skills::Status;
use kodelet_host::policy::{Mode, Tier};

use super::{Chat, Done, Phase, input::RESERVED_KEYS};
use crate::{composer::Completion, text::inert_line};

const COMMANDS: [(&str, &str); 9] = [
    ("help", "Show keys and commands"),
    ("tools", "List the tools that the model has now"),
    ("skills", "List skills, and switch them on or off"),
    ("extensions", "List extensions and how they are doing"),
    ("plan", "Switch plan mode, which offers only tools that read"),
    ("auto", "Choose what runs unasked: ask, write or full"),
    ("resume", "Continue an earlier conversation"),
    ("new", "Start a new conversation"),
    ("quit", "Leave"),
];

const KEYS: [(&str, &str); 7] = [
    ("Enter", "Send. During a run, steer it"),
    ("Alt-Enter, Ctrl-J", "A new line"),
    ("Up, Down, Tab", "History and completion"),
    ("Esc", "Cancel the run"),
    ("PgUp, PgDn, wheel", "Scroll. Hold Shift to select text"),
    ("Ctrl-O", "Show or fold long output"),
    ("Ctrl-C", "Cancel, clear the composer, or leave"),
];

const MAX_LISTED_CONVERSATIONS: usize = 200;

fn columns(entries: impl IntoIterator<Item = (String, String)>, width: u16) -> String {
    let entries: Vec<_> = entries.into_iter().collect();
    let widest = entries.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(32);
    let room = usize::from(width).saturating_sub(widest + 5).max(20);
    let line = |(name, detail): &(String, String)| {
        let detail = inert_line(detail);
        let cut = detail.char_indices().nth(room).map(|(end, _)| format!("{}…", &detail[..end]));
        format!("{:widest$}  {}\n", inert_line(name), cut.unwrap_or(detail))
    };
    entries.iter().map(line).collect()
}

impl Chat {
    pub(super) fn completions(&self) -> Vec<Completion> {
        let own = COMMANDS
            .map(|(name, detail)| Completion { name: name.to_owned(), detail: detail.to_owned() });
        let offered = self.session.iter().flat_map(|session| {
            self.workspace.refresh_library(&session.agent);
            session.agent.library().catalogue(&session.agent.host)
        });
        let offered =
            offered.filter(|offered| COMMANDS.iter().all(|(name, _)| *name != offered.name));
        own.into_iter()
            .chain(offered.map(|offered| Completion {
                detail: inert_line(&format!("{} {}", offered.hint(), offered.description)),
                name: offered.name,
            }))
            .collect()
    }

    /// What the user has typed.
    pub(super) fn submit(&mut self, text: String) {
        let Some(session) = self.session.clone() else { return };
        let (word, argument) = text
            .split_once(char::is_whitespace)
            .map_or((&*text, ""), |(word, rest)| (word, rest.trim()));
        let (width, is_idle) = (self.places.transcript.width, matches!(self.phase, Phase::Idle));
        let answer = match (word.to_lowercase().as_str(), &mut self.phase) {
            ("/quit" | "/exit", _) => return self.is_leaving = true,
            (_, Phase::Opening(waiting)) => return waiting.push(text),
            ("/help", _) => help(&session, width),
            ("/tools", _) => columns(
                session.agent.host.tools().iter().map(|tool| {
                    (
                        tool.definition().name.clone(),
                        format!("[{}] {}", tool.source(), tool.definition().description),
                    )
                }),
                width,
            ),
            ("/extensions", _) => extensions(&session),
            ("/plan", _) => self.switch_mode(&session, argument),
            ("/auto", _) => self.switch_tier(&session, argument),
            ("/skills", _) => return self.pick_skills(session),
            ("/new", Phase::Idle) => return self.reopen(Beginning::new(None)),
            ("/resume", Phase::Idle) if argument.is_empty() => {
                return self.pick_conversation(&session);
            }
            ("/resume", Phase::Idle) => return self.reopen(Beginning::Resume(argument.to_owned())),
            (word, _)
                if !is_idle
                    && self
                        .composer
                        .catalogue
                        .iter()
                        .any(|entry| word.strip_prefix('/') == Some(&entry.name)) =>
            {
                self.composer.set_text(&text);
                "That command cannot start during a run. Wait, or press Esc.".to_owned()
            }
            _ => return self.send(text),
        };
        let mut state = self.shared.edit();
        state.transcript.follow();
        state.inform(if answer.is_empty() { "None." } else { &answer });
    }

    fn switch_mode(&mut self, session: &Session, argument: &str) -> String {
        let (mode, tier) = session.agent.host.policy().stance();
        let (mode, told) = match (argument.to_lowercase().as_str(), mode) {
            ("on", _) | ("", Mode::Execute) => {
                (Mode::Plan, "Plan mode is on: only tools that read are offered.")
            }
            ("off", _) | ("", Mode::Plan) => (Mode::Execute, "Plan mode is off."),
            _ => return "Write /plan, /plan on or /plan off.".to_owned(),
        };
        session
            .set_stance(mode, tier)
            .map(|()| self.stance.0 = Some(mode))
            .err()
            .unwrap_or(told)
            .to_owned()
    }

    fn switch_tier(&mut self, session: &Session, argument: &str) -> String {
        let (mode, tier) = session.agent.host.policy().stance();
        let (tier, told) = match (argument.to_lowercase().as_str(), tier) {
            ("ask" | "off", _) | ("", Tier::Full) => (Tier::Ask, "Writes and commands ask."),
            ("write", _) | ("", Tier::Ask) => (Tier::Write, "Writes run unasked. Commands ask."),
            ("full", _) | ("", Tier::Write) => (
                Tier::Full,
                "Writes and commands run unasked. Rules, guards and destructive commands still ask.",
            ),
            _ => return "Write /auto ask, /auto write or /auto full.".to_owned(),
        };
        session
            .set_stance(mode, tier)
            .map(|()| self.stance.1 = Some(tier))
            .err()
            .unwrap_or(told)
            .to_owned()
    }

    fn pick_skills(&mut self, session: Arc<Session>) {
        let (shared, workspace) = (self.shared.clone(), self.workspace.clone());
        self.jobs.push(Box::pin(async move {
            let mut chosen = 0;
            loop {
                workspace.refresh_library(&session.agent);
                let library = session.agent.library();
                let skills: Vec<_> = library
                    .skills
                    .all
                    .iter()
                    .filter(|skill| !matches!(skill.status, Status::Shadowed(_)))
                    .collect();
                let describe = |skill: &&kodelet_content::skills::Skill| match &skill.status {
                    Status::Enabled => {
                        format!("[on] {} ({}): {}", skill.id, skill.tier, skill.description)
                    }
                    Status::Disabled(reason)
                    | Status::Broken(reason)
                    | Status::Shadowed(reason) => {
                        format!("[off] {} ({}): {reason}", skill.id, skill.tier)
                    }
                };
                let Some(index) = shared
                    .choose(
                        "Skills: Enter switches one",
                        skills.iter().map(describe).collect(),
                        chosen,
                    )
                    .await
                else {
                    return Done::Nothing;
                };
                chosen = index;
                if let Err(problem) = workspace
                    .switch_skill(&skills[index].id, skills[index].status != Status::Enabled)
                {
                    shared.edit().warn(&problem);
                }
            }
        }));
    }

    fn pick_conversation(&mut self, session: &Session) {
        let (shared, own) = (self.shared.clone(), session.conversation.header());
        let mut listed = match session.agent.toolbox.store.list(Some(&own.workspace)) {
            Ok(listed) => listed,
            Err(error) => return shared.edit().warn(&error.to_string()),
        };
        listed.retain(|other| {
            other.header.id != own.id
                && other.header.fork.is_none()
                && other.header.parent.is_none()
        });
        listed.truncate(MAX_LISTED_CONVERSATIONS);
        if listed.is_empty() {
            return shared.edit().inform("This workspace has no other conversation.");
        }
        let options = listed
            .iter()
            .map(|other| {
                format!(
                    "{} {}",
                    other.updated.replace('T', " ").get(..16).unwrap_or_default(),
                    other.header.title
                )
            })
            .collect();
        self.jobs.push(Box::pin(async move {
            shared
                .choose("Resume (times in UTC)", options, 0)
                .await
                .map_or(Done::Nothing, |index| Done::Resume(listed.swap_remove(index).header.id))
        }));
    }
}

fn help(session: &Session, width: u16) -> String {
    let shortcuts = session
        .agent
        .host
        .shortcuts()
        .into_iter()
        .filter(|shortcut| !RESERVED_KEYS.contains(&shortcut.definition.key.as_str()));
    let shortcuts = shortcuts.map(|own| {
        (
            own.definition.key.clone(),
            format!(
                "[{}] {}",
                own.extension_id(),
                own.definition.description.as_deref().unwrap_or_default()
            ),
        )
    });
    let keys =
        KEYS.map(|(key, detail)| (key.to_owned(), detail.to_owned())).into_iter().chain(shortcuts);
    columns(
        keys.chain(COMMANDS.map(|(name, detail)| (format!("/{name}"), detail.to_owned()))),
        width,
    )
}

fn extensions(session: &Session) -> String {
    let tools = session.agent.host.tools();
    let describe = |status: kodelet_host::ExtensionStatus| {
        let condition = match (status.failure, status.start_time) {
            (Some(failure), _) => failure.summary(),
            (None, Some(_)) => "running".to_owned(),
            (None, None) => "starts on first use".to_owned(),
        };
        let own: Vec<&str> = tools
            .iter()
            .filter(|tool| tool.extension_id() == Some(&status.id))
            .map(|tool| &*tool.definition().name)
            .collect();
        format!(
            "{}: {condition}{}{}\n",
            status.id,
            if own.is_empty() { "" } else { "; tools: " },
            own.join(", ")
        )
    };
    session.agent.host.status().into_iter().map(describe).collect()
}
