//! Cuts a command off at each of its writes, by SIGKILL and by a disk that is really full.

use std::{collections::HashMap, path::Path, process::Command};

use crate::support::{Run, Sandbox};

const CHANGING_CALLS: &str = "/^(open|mkdir|rename|unlink|rmdir|symlink|link)(at2?)?$,/^p?writev?(64)?$,/^(ftruncate|f(data)?sync|fchmod|copy_file_range|sendfile)$";
const MAX_FREE_PAGES: usize = 200;

/// Moves the home to a small disk with `$1` pages free, runs the rest there, and moves it back.
const ON_FULL_DISK: &str = r#"
    disk=$HOME.disk here=$PWD pages=$1; shift
    mkdir -p "$disk"; mount -t tmpfs -o size=4m tmpfs "$disk"
    mkdir "$disk/home"; cp -a "$HOME/." "$disk/home"; mount --bind "$disk/home" "$HOME"
    cat /dev/zero > "$disk/filler" 2> /dev/null || truncate --size=-$((pages * $(getconf PAGESIZE))) "$disk/filler"
    status=0; (cd "$here" && exec "$@") || status=$?
    cd /; umount --lazy "$HOME"; rm -rf "$HOME"; cp -a "$disk/home" "$HOME"
    echo "ended with $status""#;

/// `observe` reports, through the command line, each thing that `line` changes by itself. After
/// any interruption each must be as before or as after, and running `line` again must finish it.
pub fn survives(sandbox: &Sandbox, line: &str, observe: impl Fn() -> Vec<String>) {
    let (saved, trace) =
        (sandbox.home.with_extension("saved"), sandbox.home.with_extension("trace"));
    let copy = |from: &Path, to: &Path| {
        Run::of(
            Command::new("sh").args(["-ec", r#"rm -rf "$1"; cp -a "$0" "$1""#]).args([from, to]),
        )
        .ok();
    };
    let run_under = |wrapper: &[&str]| {
        copy(&saved, &sandbox.home);
        let mut command = sandbox.program(Path::new(wrapper[0]));
        Run::of(
            command.args(&wrapper[1..]).arg(env!("CARGO_BIN_EXE_kodelet")).args(line.split(' ')),
        )
    };
    let strace =
        |option: &str| run_under(&["strace", "-y", "-o", trace.to_str().unwrap(), "-e", option]);

    copy(&sandbox.home, &saved);
    let old = observe();
    strace(&format!("trace={CHANGING_CALLS}")).ok();
    let new = observe();
    assert_ne!(old, new, "`{line}` changes nothing");
    let check = |fault: &str, run: &Run| {
        let now = observe();
        let is_whole = now.len() == old.len()
            && (0..now.len()).all(|at| now[at] == old[at] || now[at] == new[at]);
        assert!(is_whole, "{fault} left {now:#?}\nbetween {old:#?}\nand {new:#?}\n{run:#?}");
        sandbox.run(line).ok();
        assert_eq!(observe(), new, "after {fault} and a second run");
        now == new
    };

    let (mut ordinals, mut kills) = (HashMap::new(), 0);
    for traced in std::fs::read_to_string(&trace).unwrap().lines() {
        let Some((call, arguments)) = traced.split_once('(') else { continue };
        let ordinal = *ordinals.entry(call).and_modify(|count| *count += 1).or_insert(1);
        let target =
            arguments.split(", ").next().filter(|_| call.contains("write")).unwrap_or(arguments);
        if target.contains(sandbox.home.to_str().unwrap()) && !arguments.contains("O_RDONLY") {
            let run = strace(&format!("inject={call}:signal=KILL:when={ordinal}"));
            kills += usize::from(run.status.is_none());
            check(&format!("SIGKILL at {traced}"), &run);
        }
    }

    let full_disks = (0..MAX_FREE_PAGES).position(|pages| {
        let run =
            run_under(&["unshare", "-rm", "sh", "-ec", ON_FULL_DISK, "sh", &pages.to_string()])
                .ok();
        let is_done = check(&format!("a disk with {pages} free pages"), &run);
        let has_complained = run.stderr.contains("error") || run.stderr.contains("warning");
        assert!((is_done || has_complained) && !run.stderr.contains("panicked"), "{run:#?}");
        is_done && run.stdout.ends_with("ended with 0\n")
    });
    println!(
        "{line:.30}: {kills} kills, {} full disks",
        full_disks.expect("enough room lets it finish")
    );
    assert!(kills > 0 && full_disks > Some(0), "`{line}` was never interrupted");
}
