//! The pipeline's questions, as a prompt on the terminal.

use std::io::{Write, stderr};

use futures_util::future::BoxFuture;
use kodelet_host::{Approval, ApprovalRequest, Approver, tool::Preview};

use super::{Terminal, diff::coloured_diff, inert_line, say};

impl Approver for Terminal {
    fn approve<'a>(&'a self, request: ApprovalRequest<'a>) -> BoxFuture<'a, Approval> {
        Box::pin(async move {
            let turn = self.turn().await;
            // The reasons come last, where no long preview can push them off the screen.
            match request.preview {
                Some(Preview::Diff(diff)) => {
                    drop(stderr().write_all(coloured_diff(diff, &stderr()).as_bytes()))
                }
                Some(Preview::Command(command)) => {
                    let lines: Vec<&str> = command.split('\n').collect();
                    say(&format!("$ {}", lines.join("\n> ")));
                    if lines.len() > 1 {
                        say(&format!("({} lines)", lines.len()));
                    }
                }
                None => say(&format!("Input: {}", request.input.on_one_line().as_str())),
            }
            let tool = inert_line(request.tool);
            say(&format!("{tool} needs your approval:"));
            for question in request.questions {
                say(&format!(
                    "  {} [{}]",
                    inert_line(&question.reason),
                    inert_line(&question.decided_by)
                ));
            }
            loop {
                let typed = turn.ask(&format!("Run it? [y]es, [a]lways for {tool}, [n]o: ")).await;
                match typed.map(|typed| typed.trim().to_lowercase()).as_deref() {
                    Some("y" | "yes") => return Approval::Once,
                    Some("a" | "always") => return Approval::Always,
                    Some("n" | "no") | None => return Approval::Declined,
                    Some(_) => {}
                }
            }
        })
    }
}
