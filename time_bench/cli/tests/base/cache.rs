//! Later runs are quick and right, whatever happened to earlier ones.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::Project;

#[test]
fn a_second_run_compiles_only_what_changed_and_is_never_stale() {
    let project = Project::new();
    // Cargo runs such a script again when any file of its package is newer.
    project.write("build.rs", "fn main() {}");
    project.commit();
    project.cost(".", "200");
    project.commit();
    project.quickly("").costs("200", "200").says("Compiling");
    let ran = project.quickly("");
    ran.costs("200", "200").never_says("Compiling");

    project.cost(".", "300");
    let edited = File::open(project.root.join("src/lib.rs")).unwrap();
    edited.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let ran = project.versus("--base HEAD~1 --no-relink");
    ran.costs("100", "300").never_says("Compiling time_bench");
    let ran = project.quickly("--quiet");
    ran.costs("200", "300").never_says("Compiling");
}

/// Writes its process id to `held`, and waits while that file is there.
const HOLDING_SCRIPT: &str = r#"fn main() {
    if let Ok(held) = std::env::var("HELD") {
        std::fs::write(&held, std::process::id().to_string()).unwrap();
        while std::path::Path::new(&held).exists() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }
}"#;

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed().as_secs() < 600, "gave up waiting: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A run that is stuck in a build script, and the script's process id.
fn held_run(project: &Project) -> (Child, String) {
    project.write("build.rs", HOLDING_SCRIPT);
    let held = project.outside.join("held");
    fs::write(&held, "").unwrap();
    let mut command = project.versus_command("--base HEAD --no-relink --quiet");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let run = command.env("HELD", &held).spawn();
    let script = || fs::read_to_string(&held).unwrap();
    wait_until("the build script starts", || !script().is_empty());
    (run.unwrap(), script())
}

#[test]
fn a_run_that_is_stopped_leaves_no_process_and_does_no_harm() {
    let project = Project::new();
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let (mut run, script) = held_run(&project);
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), code);
        // A dead process that nobody has reaped has no executable.
        let has_ended = || fs::read_link(format!("/proc/{script}/exe")).is_err();
        wait_until("the build script ends", has_ended);
    }
    project.cost(".", "90");
    project.quickly("").costs("100", "90");
}

#[test]
fn a_second_run_waits_for_the_first() {
    let project = Project::new();
    let (mut first, _) = held_run(&project);
    project.cost(".", "90");
    let stderr = project.outside.join("stderr");
    let mut command = project.versus_command("--base HEAD --no-relink");
    command.stdout(Stdio::piped());
    let second = command.stderr(File::create(&stderr).unwrap()).spawn();
    let is_waiting = || fs::read_to_string(&stderr).unwrap().contains("waiting for");
    wait_until("the second run waits", is_waiting);

    fs::remove_file(project.outside.join("held")).unwrap();
    assert!(first.wait().unwrap().success());
    let ran = project.ran(second.unwrap().wait_with_output().unwrap());
    ran.exits(0).saw("cost", &["100"], &["100", "90"]);
}
