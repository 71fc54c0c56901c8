//! Approvals on a real pseudo-terminal.

use crate::support::Sandbox;

#[test]
fn a_write_shows_its_diff_in_colour_before_and_after() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { ask: [file_edit] }");
    sandbox.write("f", "old\n");
    let edit = || {
        sandbox.on_terminal(&[
            "tool",
            "call",
            "file_edit",
            "file_path=f",
            "old_text=old",
            "new_text=new",
        ])
    };
    edit()
        .expect("\x1b[31m-old")
        .expect("\x1b[32m+new")
        .expect("[n]o: ")
        .send("n\n")
        .expect("declined")
        .exits(2);
    assert_eq!(sandbox.read("f"), "old\n");
    edit()
        .expect("[n]o: ")
        .send("what\n")
        .expect("[n]o: ")
        .send("y\n")
        .expect("\x1b[32m+new")
        .exits(0);
    assert_eq!(sandbox.read("f"), "new\n");
}

#[test]
fn a_file_that_changes_after_its_diff_was_shown_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { ask: [file_write] }");
    sandbox.write("f", "old\n");
    let mut terminal =
        sandbox.on_terminal(&["tool", "call", "file_write", "file_path=f", "text=mine"]);
    terminal.expect("[n]o: ");
    sandbox.write("f", "theirs\n");
    terminal.send("y\n").expect("changed").exits(1);
    assert_eq!(sandbox.read("f"), "theirs\n");
}

#[test]
fn always_lasts_until_exit_and_never_covers_a_destructive_command() {
    let sandbox = Sandbox::new();
    sandbox.configure("policy: { ask: [bash] }");
    sandbox.install_at("~/kit", crate::support::Script::new());
    let mut terminal = sandbox.on_terminal(&["extension", "dev", "../kit"]);
    terminal
        .expect("> ")
        .send("bash command='echo \x1b[8mone'\n")
        .expect(r"$ echo \u{1b}[8mone")
        .expect("[n]o: ")
        .send("a\n");
    terminal.expect("\n> ").send("bash command='echo t$()wo'\n").expect("two");
    for answer in ["a\n", "n\n"] {
        terminal
            .expect("\n> ")
            .send("bash command='history -c'\n")
            .expect("[destructive]")
            .expect("[n]o: ")
            .send(answer);
    }
    terminal.expect("declined").send("quit\n").exits(0);
    sandbox.run("tool call bash command=ls").exits(2);
}
