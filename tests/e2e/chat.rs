//! `kodelet chat` on a real pseudo-terminal, read through a terminal emulator.

use std::{fs, os::unix::fs::symlink};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Pty, Sandbox, Script, assert_has, built, eventually, repository};

fn chat(sandbox: &Sandbox, arguments: &[&str]) -> Pty {
    let mut chat = sandbox.on_terminal(&[&["chat"], arguments].concat());
    chat.shows("/help");
    chat
}

#[test]
fn a_write_is_approved_with_its_diff_and_the_terminal_is_restored() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "old\n");
    let todo = json!(["todo", { "items": [{ "text": "Edit it", "status": "in_progress" }] }]);
    let edit = json!(["file_edit", { "file_path": "a.txt", "old_text": "old", "new_text": "new\u{1b}[2J" }]);
    let model = sandbox.model(json!([{ "calls": [todo, edit] }, { "text": "All done." }]));
    let mut chat = chat(&sandbox, &[]);
    chat.send("one\x1b\rtwo \x1b[200~pasted\rlines\x1b[201~\r")
        .shows("Approve file_edit?")
        .shows("+new\\u{1b}[2J")
        .shows("[>] Edit it")
        .shows("[y] once");
    assert_eq!(sandbox.read("a.txt"), "old\n");
    chat.send("y").shows("All done.").shows("│ -old").shows("/help");
    assert_eq!(model.said_by("user", 0), ["one\ntwo pasted\nlines"]);
    chat.send("\x04").exits(0);
    chat.is_restored().shows("kodelet chat --resume");

    let mut again = self::chat(&sandbox, &[]);
    again
        .send("\x1b[A")
        .shows("two pasted")
        .send("\x03/resume\r")
        .shows("Resume")
        .send("\r")
        .shows("All done.");
    again.signal(Signal::SIGTERM).exits(143);
    again.is_restored();
}

#[test]
fn typing_steers_a_run_and_cannot_answer_an_approval_that_appears() {
    let sandbox = Sandbox::new();
    let waiting =
        json!(["bash", { "command": "echo begun; until test -e go; do sleep 0.02; done" }]);
    let model = sandbox.model_with("chat_completions", "policy: { ask: ['bash(touch *)'] }", json!([{ "calls": [waiting] }, { "calls": [["bash", { "command": "touch x" }]] }, { "text": "Left undone." }]));
    let mut chat = chat(&sandbox, &["-y"]);
    chat.send("go\r").shows("│ begun").send("also this\r").shows("(next) also this");
    sandbox.write("go", "");
    eventually("the approval appears", || chat.send("y").display().contains("Approve bash?"));
    chat.send("yyy")
        .shows("Tab comes here")
        .send("\t")
        .shows("[y] once")
        .send("n")
        .shows("Left undone.")
        .shows("› yyy");
    assert!(!sandbox.path("x").exists());
    assert_eq!(model.said_by("user", 1), ["go", "also this"]);
}

#[test]
fn a_word_that_starts_like_an_answer_is_none_and_a_hidden_end_cannot_be_approved() {
    let sandbox = Sandbox::new();
    let long = format!("echo hi{}touch hidden", "\n".repeat(40));
    let model = sandbox.model(json!([{ "calls": [["bash", { "command": "touch x" }], ["bash", { "command": long }]] }, { "text": "Done." }]));
    let mut chat = chat(&sandbox, &[]);
    chat.send("go\r").shows("[y] once").send("a\x1b[D").shows("› a").send("\x05\x15");
    chat.shows("[y] once").send("\x1b[200~pasted \x1b[201~y").shows("› pasted y").send("\x15");
    chat.shows("[y] once")
        .send("also stop")
        .shows("› also stop")
        .shows("Tab comes here")
        .send("\r");
    chat.shows("[y] once");
    assert!(!sandbox.path("x").exists());
    chat.send("y").shows("scroll to its end").send("y\r\x1b[F").shows("[y] once");
    assert!(!sandbox.path("hidden").exists());
    chat.send("a\r").shows("`bash` now runs unasked").shows("echo hi ⏎").shows("Done.");
    assert!(sandbox.path("hidden").exists());
    assert_eq!(model.said_by("user", 1), ["go", "also stop"]);
}

#[test]
fn escape_cancels_and_progress_and_dialogs_are_shown() {
    let sandbox = Sandbox::new();
    let task = json!({ "taskRun": { "title": "Building", "detail": "linking", "activities": [{ "label": "cargo build", "status": "running" }] } });
    let ask = json!({ "id": 1, "parentId": "$parent", "method": "kodelet.ui.input", "params": { "title": "Token?", "secret": true } });
    let tools = Script::new()
        .tool("login", json!([{ "reply_with_answer_to": ask }]))
        .tool("count", json!([{ "reply": { "content": "for the model", "data": { "presentation": { "summary": "Three things" } } } }]))
        .tool("build", json!([{ "update": { "content": "", "data": task } }, "ignore"]));
    let extension = sandbox.install("e", tools);
    let question = json!(["ask_user", { "question": "Which one?", "options": ["red", "blue"] }]);
    sandbox.model(json!([{ "calls": [question, ["login", {}], ["count", {}], ["build", {}]] }]));
    let mut chat = chat(&sandbox, &[]);
    chat.send("go\r")
        .shows("Which one?")
        .shows("› red")
        .send("\x1b[B\rdraft")
        .shows("[e] asks")
        .send("hunter2\tkey")
        .shows("•••")
        .hides("hunter2")
        .send("\r")
        .shows("│ blue")
        .shows("│ Three things")
        .shows("Building - linking")
        .shows("… cargo build");
    assert!(!chat.display().contains("for the model"));
    chat.send("\x1b").shows("Cancelled.");
    eventually("the extension is told", || extension.received("$/cancelRequest").len() == 1);
}

#[test]
fn commands_complete_and_switch_modes_tiers_and_skills() {
    let sandbox = Sandbox::new();
    sandbox.configure_organisation("auto_tier: write");
    sandbox.write(
        ".kodelet/skills/aardvark/SKILL.md",
        "---\nname: aardvark\ndescription: Digs.\n---\nDig.",
    );
    sandbox.install("e", Script::echo());
    let model = sandbox.model(json!([{ "text": "First." }, { "text": "Second." }]));
    let mut chat = chat(&sandbox, &[]);
    chat.send("/extensions\r")
        .shows("e: running; tools: echo")
        .send("/tools\r")
        .shows("apply_patch")
        .send("/help\r")
        .shows("Ctrl-O");
    chat.send("/auto full\r").shows("does not allow that").send("/auto ask\r").shows("auto: ask");
    chat.send("/aard")
        .shows("Digs.")
        .send("\tdeep\r")
        .shows("Skill aardvark (project)")
        .shows("First.")
        .shows("/help   ");
    chat.send("/skills\r")
        .shows("[on] aardvark")
        .send("\r")
        .shows("[off] aardvark")
        .send("\x1b")
        .hides("Enter switches");
    chat.send("/plan\r").shows("plan mode").send("next\r").shows("Second.");
    assert_has(&model.request(0)["tools"].to_string(), &["aardvark", "file_write"]);
    assert!(
        ["aardvark", "\"file_write\""]
            .iter()
            .all(|name| !model.request(1)["tools"].to_string().contains(name))
    );
}

#[test]
fn edited_extensions_and_settings_take_effect() {
    let sandbox = Sandbox::new();
    let extension = sandbox.install("e", Script::echo());
    sandbox.model(json!([{ "calls": [["echo", {}]] }, { "text": "First." }, { "calls": [["echo", {}]] }, { "text": "Second." }]));
    let mut chat = chat(&sandbox, &[]);
    extension.rewrite(Script::new().tool("echo", json!([{ "reply": { "content": "edited" } }])));
    chat.shows("`e` is reloaded").send("go\r").shows("│ edited").shows("First.");
    sandbox.write("kodelet-config.yaml", "policy: { deny: [echo] }");
    chat.shows("settings have changed")
        .send("again\r")
        .shows("Blocked by rule:echo")
        .shows("First.");
}

#[test]
fn a_flooding_surface_neither_covers_nor_answers_an_approval_and_goes_with_its_process() {
    let sandbox = Sandbox::new();
    sandbox.write_program(
        "~/.kodelet/extensions/kodelet-extension-ui",
        &format!("#!/bin/sh\nexec node {:?}\n", repository("tests/interop/screen-extension.mjs")),
    );
    let waiting = json!(["bash", { "command": "until test -e go; do sleep 0.02; done" }]);
    sandbox.model_with(
        "chat_completions",
        "policy: { ask: ['bash(touch *)'] }",
        json!([{ "calls": [waiting, ["bash", { "command": "touch x" }]] }, { "text": "Done." }]),
    );
    let mut chat = chat(&sandbox, &["-y"]);
    chat.send("go\r").shows("… bash").send("\x1b[15~").shows("size 78x21").shows("focus");
    chat.send("\x1bq\x1b[<0;6;4M")
        .shows("key alt+q")
        .shows("mouse 4,2")
        .resize(100, 30)
        .shows("size 98x27");
    sandbox.write("go", "");
    chat.shows("[y] once").shows("│ widget text").shows("[ui] Note").hides("frame ");
    chat.send("n").shows("blur");
    assert!(!chat.display().contains("key n") && !sandbox.path("x").exists());
    chat.send("x").hides("frame ").hides("widget text").shows("Done.");
}

#[test]
fn the_example_has_a_widget_a_surface_and_a_shortcut() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("~/.kodelet/extensions")).unwrap();
    symlink(
        built("kodelet-extension-touched-files"),
        sandbox.path("~/.kodelet/extensions/kodelet-extension-touched-files"),
    )
    .unwrap();
    let write = |path| json!(["file_write", { "file_path": path, "text": "" }]);
    let model = sandbox.model(json!([{ "calls": [write("a.txt"), write("b.txt")] }, { "text": "Written." }, { "text": "Reviewed." }]));
    let mut chat = chat(&sandbox, &["-y"]);
    chat.send("go\r")
        .shows("Written.")
        .shows("Files changed: 2")
        .send("\x07")
        .shows("│b.txt")
        .send("\x1b[B\r")
        .shows("Reviewed.")
        .hides("Ctrl-C closes");
    assert_eq!(model.said_by("user", 2)[1], "Review your changes to b.txt.");
}

#[test]
fn a_long_transcript_scrolls_at_any_size() {
    let sandbox = Sandbox::new();
    let text: String = (1..=10_000).map(|number| format!("line {number}.\n")).collect();
    sandbox.model(json!([{ "text": text }]));
    let mut chat = chat(&sandbox, &["go"]);
    chat.shows("line 10000.")
        .send("\x1b[5~")
        .shows("line 9962.")
        .hides("line 9982.")
        .send("\x1b[6~")
        .shows("line 10000.")
        .hides("more below");
    chat.resize(3, 2).send("abc").resize(40, 12).shows("› abc").shows("line 10000.");
    sandbox.run("chat").exits(64).says(&["needs a terminal"]);
}

#[test]
fn a_command_that_crashes_the_shell_parser_is_asked_about() {
    let (sandbox, command) = (Sandbox::new(), "ls ~99999999999999999999999");
    sandbox.model_with(
        "chat_completions",
        "policy: { deny: ['bash(rm *)'] }",
        json!([{ "calls": [["bash", { "command": command }]] }, { "text": "Done." }]),
    );
    chat(&sandbox, &["-y"])
        .send("go\r")
        .shows("[y] once")
        .send("no\r")
        .shows("declined")
        .shows("Done.");
    for command in [command, "cat <<E $((\n1))\nE"] {
        sandbox
            .run_args(&["policy", "explain", "-y", "bash", &format!("command={command}")])
            .ok()
            .says(&["ask"])
            .never_says("panicked");
    }
}
