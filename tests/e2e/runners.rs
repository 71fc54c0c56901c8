//! `--runner`, through a real `sshd` on loopback. The "remote" machine has another home.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::support::{Run, Sandbox, Script, eventually, installed_peer, is_alive};

struct Link {
    local: Sandbox,
    remote: Sandbox,
    server: Child,
}

impl Link {
    fn new(more: &str) -> Self {
        let (local, remote) = (Sandbox::new(), Sandbox::new());
        let key = local.path("~/key");
        Run::of(
            local
                .program(Path::new("ssh-keygen"))
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(&key),
        )
        .ok();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (key, home, binaries) = (
            key.display(),
            remote.home.display(),
            Path::new(env!("CARGO_BIN_EXE_kodelet")).parent().unwrap().display(),
        );
        let settings = format!(
            "ListenAddress {address}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nPidFile none\nPermitUserRC no\nPasswordAuthentication no\n\
            SetEnv HOME={home}\nForceCommand cd; echo Welcome; exec env -i HOME={home} PATH={binaries}:/usr/bin:/bin sh -c \"$SSH_ORIGINAL_COMMAND\"\n"
        );
        // Only root's sshd needs this folder, and only root can make it.
        let _ = fs::create_dir_all("/run/sshd");
        let mut server = remote.program(&installed_peer("/usr/sbin/sshd"));
        let server = server
            .args(["-D", "-e", "-f"])
            .arg(remote.write("~/sshd_config", settings))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("sshd listens", || TcpStream::connect(address).is_ok());
        let ssh = format!(
            "[ssh, -q, -F, none, -i, '{key}', -o, IdentitiesOnly=yes, -o, StrictHostKeyChecking=no, -o, UserKnownHostsFile=/dev/null, -p, {}, 127.0.0.1]",
            address.port()
        );
        local.configure(&format!("runners:\n  box: {{ command: {ssh} }}\n  bare: {{ command: {ssh}, program: absent }}\n{more}"));
        Self { local, remote, server }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.local.command(&[&["--runner", "box", "--cwd", "project"], arguments].concat())
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn commands_use_the_runners_files_and_keep_arguments_streams_and_statuses() {
    let link = Link::new("");
    link.remote.write("recipes/theirs.md", "Remote.");
    link.local.write("recipes/ours.md", "Local.");
    link.remote.install("e", Script::echo());
    link.run(&["recipe", "list"]).ok().says(&["theirs"]).never_says("ours");
    let awkward = "a  b'c\"d $HOME `id` ; \\ \n*é --runner";
    assert_eq!(
        link.run(&["tool", "call", "echo", &format!("text={awkward}")]).ok().json(),
        json!({ "text": awkward })
    );
    let failed = link.run(&["tool", "call", "bash", "command=echo out; exit 3"]).exits(1);
    assert_eq!(
        (failed.stdout.as_str(), failed.stderr.as_str()),
        ("out\n", "error: Command exited with status 3\n")
    );

    let model = link.remote.model(json!([{ "calls": [["file_read", { "file_path": "recipes/theirs.md" }]] }, { "text": "Done." }]));
    let piped = "line\n".repeat(100_000);
    let input = fs::File::open(link.local.write("input", &piped)).unwrap();
    assert_eq!(
        Run::of(link.command(&["run", "--result-only", "go"]).stdin(input)).ok().stdout,
        "Done.\n"
    );
    assert_eq!(
        (model.said_by("user", 0), model.said_by("tool", 1)),
        (vec![format!("go\n{}", piped.trim())], vec!["1: Remote.".to_owned()])
    );
}

#[test]
fn the_clients_rules_travel_and_only_tighten() {
    let link = Link::new("policy: { deny: ['bash(git push *)'], allow: [bash] }");
    link.remote.configure("policy: { allow: ['bash(git *)', 'bash(touch *)'] }");
    link.run(&["tool", "call", "bash", "command=git push"])
        .exits(2)
        .says(&["the client's configuration"]);
    link.local.write("kodelet-config.yaml", "allowed_commands: [ls]");
    link.run(&["tool", "call", "bash", "command=pwd"]).exits(2).says(&["allowed_commands"]);
    link.local.write("kodelet-config.yaml", "policy: { ask: ['bash(touch *)'] }");
    for command in ["command=touch a", "command=make"] {
        assert_eq!(
            link.run(&["policy", "explain", "bash", command, "--json"]).ok().json()["verdict"],
            "ask"
        );
    }
}

#[test]
fn questions_and_ctrl_c_work_on_a_terminal() {
    let link = Link::new("policy: { ask: ['bash(touch *)'] }");
    let on_terminal = |command: &str| {
        link.local.on_terminal(&[
            "--runner=box",
            "--cwd",
            "project",
            "tool",
            "call",
            "bash",
            command,
        ])
    };
    on_terminal("command=touch made").expect("Run it?").send("y\r").exits(0);
    assert!(link.remote.path("made").exists());
    let mut waiting = on_terminal("command=echo > begun; sleep 100");
    eventually("it has begun", || link.remote.path("begun").exists());
    waiting.send("\x03").expect("cancelled").exits(130);
}

#[test]
fn a_signal_or_a_dropped_connection_leaves_no_process() {
    let link = Link::new("");
    let extension = link
        .remote
        .install("e", Script::new().tool("wait", json!(["spawn_descendants", "ignore"])));
    for (round, drops) in [(1, false), (2, true)] {
        let _ = fs::remove_file(extension.journal.join("spawned"));
        let client =
            link.command(&["tool", "call", "wait"]).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the call runs", || extension.pids().len() == 3 * round);
        let ssh = fs::read_to_string(format!("/proc/{0}/task/{0}/children", client.id()))
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        if drops {
            kill(Pid::from_raw(ssh), Signal::SIGKILL)
        } else {
            kill(Pid::from_raw(client.id() as i32), Signal::SIGINT)
        }
        .unwrap();
        let ended = Run::from(client.wait_with_output().unwrap());
        if drops {
            ended.exits(1).says(&["runner `box` was lost"])
        } else {
            ended.exits(130).says(&["cancelled"])
        };
        eventually("nothing is left", || !extension.pids().into_iter().any(is_alive));
    }
}

#[test]
fn what_is_missing_or_mismatched_is_named_and_installs_stay_local() {
    let link = Link::new(
        r#"  old: { command: [sh, -c, 'head -c 1 > /dev/null; printf "Content-Length: 37\r\n\r\n{\"id\":1,\"result\":{\"version\":\"0.0.1\"}}"; sleep 1'] }"#,
    );
    link.local.run("--runner bare tool list").exits(1).says(&[
        "runner `bare` gave no answer",
        "127",
        "runners.bare.program",
    ]);
    link.local.run("--runner old tool list").exits(1).says(&["has kodelet 0.0.1"]);
    link.local.write("kodelet-config.yaml", "runners: { theirs: { command: [touch, ran] } }");
    link.local.run("--runner theirs tool list").exits(1).says(&["no runner `theirs`"]);
    link.local.run("--runner box plugin list").ok().says(&["always acts on this machine"]);
}
