//! `time_bench history`, on repositories whose commits have made-up costs.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::git::state;
use crate::project::{Project, Ran, STAND_IN};

const QUICKLY: &str = "--no-relink --processes 4";

/// A commit for each cost, and their hashes. Only the working tree has a benchmark.
fn project_of(costs: &[&str]) -> (Project, Vec<String>) {
    let (project, mut commits) = (Project::empty(), Vec::new());
    for (place, cost) in costs.iter().enumerate() {
        project.library(
            ".",
            "app",
            &format!("pub const COST: u32 = {cost}; // {place}"),
        );
        project.git("add --all");
        project.git(&format!("commit --quiet --message=<b>\x1b{place}"));
        commits.push(project.git("rev-parse HEAD"));
    }
    project.app(".", "");
    (project, commits)
}

fn history(project: &Project, flags: &str) -> Ran {
    project.run(&mut project.comparing_command("history", &format!("{flags} {QUICKLY}")))
}

fn found(ran: &Ran) -> Value {
    serde_json::from_str::<Value>(&ran.stdout).expect(&ran.said)["history"].clone()
}

fn percent(change: &Value) -> f64 {
    (change["median"].as_f64().unwrap() * 100.0).round()
}

fn steps(history: &Value) -> Vec<(&str, f64)> {
    let steps = history["steps"].as_array().unwrap().iter();
    steps
        .map(|step| (step["commit"].as_str().unwrap(), percent(&step["change"])))
        .collect()
}

#[test]
fn each_step_is_named_and_nothing_is_done_twice() {
    let (project, commits) = project_of(&["100", "125", "125", "broken", "100", "110"]);
    let before = state(&project);
    let range = format!("{}..HEAD~1 --fail-above 2%", commits[0]);
    let first = history(&project, &range);
    let speed = &found(first.exits(0))[0];
    assert_eq!(steps(speed), [(&*commits[1], 25.0), (&*commits[4], -20.0)]);
    assert_eq!(speed["steps"][1]["after"]["commit"], commits[2]);
    assert_eq!(
        (percent(&speed["total"]), &speed["gradual"]),
        (0.0, &false.into())
    );
    assert_eq!(speed["name"], "speed");
    first.says("cannot find value `broken`");

    let second = history(&project, &range);
    assert!(second.never_says("building").log.is_empty());
    assert_eq!(found(&second), found(&first));

    let longer = history(
        &project,
        &format!("{} --fail-above 2% --save ../saved", commits[0]),
    );
    assert_eq!(
        steps(&found(longer.exits(1))[0]).last(),
        Some(&(&*commits[5], 10.0))
    );
    let built = |commit: &String| longer.said.contains(&format!("building {commit:.12}"));
    assert!(built(&commits[5]) && !commits[1..4].iter().any(built));
    assert!(state(&project) == before, "the repository was written to");

    let show = |format: &str| {
        let mut command = project.command(env!("CARGO_BIN_EXE_time_bench"));
        project.run(command.args(["show", "../saved", "--output", format]))
    };
    assert_eq!(found(&show("json")), found(&longer));
    let table = show("table");
    table
        .says(&format!("{:.12} <b>\\u{{1b}}1", commits[1]))
        .says("one of the 2 commits");
    show("html")
        .says("<svg")
        .says("&lt;b&gt;")
        .never_says("<b>")
        .never_says("\x1b");

    // Other benchmarks have another history.
    project.write(
        "benches/speed.rs",
        &STAND_IN.replace("app::COST, markers", "50, markers"),
    );
    assert_eq!(steps(&found(&history(&project, &commits[4]))[0]), []);
}

#[test]
fn shards_are_joined_and_a_commit_that_does_not_run_is_stepped_around() {
    let (project, commits) = project_of(&["0", "1000", "1008", "1016"]);
    project.app(".", "[[bench]]\nname = 'other'\nharness = false");
    let fails_at_zero = "{ assert!(app::COST > 0); app::COST }, markers";
    project.write(
        "benches/speed.rs",
        &STAND_IN.replace("app::COST, markers", fails_at_zero),
    );
    project.write(
        "benches/other.rs",
        &STAND_IN.replace("app::COST, markers", "5, markers"),
    );
    for shard in ["1", "2"] {
        let ran = history(
            &project,
            &format!("{} --shard {shard}/2 --save ../{shard}", commits[0]),
        );
        assert_eq!(found(ran.exits(0)).as_array().unwrap().len(), 1);
    }
    let mut command = project.command(env!("CARGO_BIN_EXE_time_bench"));
    let joined = project.run(command.args(["show", "../1", "../2", "--output=json"]));
    let both = found(joined.exits(0).says("not measured at the first commit"));
    assert_eq!([&both[0]["gradual"], &both[1]["gradual"]], [false, true]);
    assert_eq!(both[1]["skipped"][0]["commit"], commits[0]);
    assert_eq!(steps(&both[1]), []);
}

#[test]
fn ctrl_c_keeps_what_has_been_measured() {
    let (project, commits) = project_of(&["100", "110", "110"]);
    // The build of the commit in the middle waits, after the ends have been compared.
    let held = project.outside.join("held");
    let wrapper = "#!/bin/sh\nif grep -qs '// 1$' src/lib.rs && [ -e \"$HELD\" ]; then echo yes >\"$HELD\"; sleep 600; fi\nexec \"$@\"";
    project.script("../wrapper", wrapper);
    project.write(&held, "");
    let mut command = project.comparing_command("history", &format!("{} {QUICKLY}", commits[0]));
    command
        .env("RUSTC_WRAPPER", project.outside.join("wrapper"))
        .env("HELD", &held);
    let run = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    crate::cache::wait_until("the build starts", || {
        fs::metadata(&held).unwrap().len() > 0
    });
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let cut = project.ran(run.wait_with_output().unwrap());
    let so_far = &found(cut.exits(130).says("cut short"))[0];
    assert_eq!(
        (percent(&so_far["total"]), &so_far["gradual"]),
        (10.0, &false.into())
    );

    let whole = history(&project, &commits[0]);
    assert_eq!(steps(&found(&whole)[0]), [(&*commits[1], 10.0)]);
    whole.never_says(&format!(
        "comparing {:.12} and {:.12}",
        commits[0], commits[2]
    ));
}

#[test]
fn a_range_that_cannot_be_measured_is_refused_with_the_cause() {
    let (project, _) = project_of(&["broken", "1"]);
    let refusals = [
        ("HEAD", "no commit follows"),
        ("HEAD..HEAD~1", "name the older one first"),
        ("HEAD~1...HEAD", "is no range"),
        ("nope", "git knows no commit"),
        ("HEAD~1 nope", "no such benchmark"),
        ("HEAD~1", "cannot find value `broken`"),
    ];
    for (range, remedy) in refusals {
        history(&project, range).refused(remedy);
    }
}

#[test]
fn a_gate_does_not_pass_on_a_part_of_the_range() {
    let (project, commits) = project_of(&["broken", "100", "100"]);
    history(&project, &commits[0]).exits(0);
    let gated = history(&project, &format!("{} --fail-above 2%", commits[0]));
    gated.exits(2).says("not measured at the first commit");

    // As in a shallow clone, the last commits do not lead back to the first.
    project.write(".git/shallow", &format!("{}\n", commits[1]));
    history(&project, &commits[0]).refused("--unshallow");
}

#[test]
fn a_benchmark_that_fails_at_the_last_commit_fails_and_is_tried_again() {
    let (project, commits) = project_of(&["100", "110"]);
    let needed = project.outside.join("needed");
    let lists = "std::env::args().any(|flag| flag == \"--list\")";
    let cost =
        format!("{{ assert!({lists} || std::fs::read({needed:?}).is_ok()); app::COST }}, markers");
    project.write(
        "benches/speed.rs",
        &STAND_IN.replace("app::COST, markers", &cost),
    );
    history(&project, &commits[0]).exits(1);
    project.write(&needed, "");
    let again = history(&project, &commits[0]);
    assert_eq!(steps(&found(again.exits(0))[0]), [(&*commits[1], 10.0)]);
}

#[test]
fn the_benchmarks_are_listed_again_when_the_working_tree_changes() {
    let (project, commits) = project_of(&["100", "110"]);
    history(&project, &commits[0]).exits(0);
    let manifest = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let renamed = manifest.replace("'speed'", "'pace'\npath = 'benches/speed.rs'");
    assert_ne!(renamed, manifest);
    project.write("Cargo.toml", &renamed);
    history(&project, &commits[0])
        .exits(0)
        .says("building the working tree");
}
