//! The GitHub Action's script, with a stand-in for the command.

use std::fs;

use crate::project::{Project, Ran};

const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

const COMMAND: &str = r#"#!/bin/sh
printf '%s\n' "$@" >"$0.arguments"
echo '| the table |'
echo 'Compiling app' >&2
[ "$CODE" = 0 ] || echo 'error: the reason' >&2
exit "$CODE"
"#;

struct Step {
    ran: Ran,
    arguments: Vec<String>,
    summary: String,
}

/// Runs the script in `folder`, with the variables that GitHub and action.yml would set.
fn step(project: &Project, folder: &str, variables: &[(&str, &str)]) -> Step {
    let path = |name: &str| project.outside.join(name);
    project.script(path("command"), COMMAND);
    project.write(path("command.arguments"), "");
    project.write(path("summary"), "earlier\n");
    project.write(path("log"), "");

    let mut script = project.command("bash");
    script.arg(format!("{TOP}/scripts/action-gate"));
    script.current_dir(project.root.join(folder));
    script.env("TIME_BENCH", path("command")).env("CODE", "0");
    script.env("GITHUB_STEP_SUMMARY", path("summary"));
    script.env("GITHUB_EVENT_NAME", "push");
    let ran = project.run(script.envs(variables.iter().copied()));
    let arguments = fs::read_to_string(path("command.arguments")).unwrap();
    Step {
        ran,
        arguments: arguments.lines().map(str::to_owned).collect(),
        summary: fs::read_to_string(path("summary")).unwrap(),
    }
}

#[test]
fn inputs_reach_the_command_as_they_were_written() {
    let project = Project::new();
    let hostile = "$(touch ran) `touch ran`; * \"x\"";
    let filters = format!("{hostile}\n\n--save=x\n");
    let inputs = [
        ("INPUT_BASE", "main"),
        ("INPUT_THRESHOLD", "2%"),
        ("INPUT_BENCH", "a\nb"),
        ("INPUT_PACKAGE", hostile),
        ("INPUT_FEATURES", "x y"),
        ("INPUT_FILTERS", &filters),
        ("INPUT_STRICT", "true"),
        ("INPUT_SHARD", "1/4"),
        ("INPUT_SAVE", "a run.json"),
    ];
    let step = step(&project, ".", &inputs);
    step.ran.exits(0);
    let base = format!("--base={}", project.git("rev-parse HEAD"));
    let package = format!("--package={hostile}");
    let expected = [
        "versus",
        &base,
        "--output=markdown",
        "--fail-above=2%",
        "--bench=a",
        "--bench=b",
        &package,
        "--features=x y",
        "--shard=1/4",
        "--save=a run.json",
        "--strict",
        "--",
        hostile,
        "--save=x",
    ];
    assert_eq!(step.arguments, expected);
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn the_summary_and_the_exit_code_survive_a_failing_gate() {
    let project = Project::new();
    for code in ["0", "1", "2"] {
        let step = step(&project, ".", &[("EVENT_BASE", "HEAD"), ("CODE", code)]);
        step.ran.exits(code.parse().unwrap()).says("Compiling app");
        assert!(step.summary.starts_with("earlier\n| the table |\n"));
        assert_eq!(step.summary.contains("error: the reason"), code != "0");
        assert!(!step.summary.contains("Compiling"));
    }
}

#[test]
fn a_pull_request_is_compared_with_what_it_was_merged_into() {
    let project = Project::new();
    let opened_against = project.git("rev-parse HEAD");
    project.git("switch --quiet --create feature");
    project.cost(".", "110");
    project.commit();
    project.git("switch --quiet main");
    project.write("README", "main has moved on");
    project.commit();
    let main = project.git("rev-parse HEAD");
    project.git("switch --quiet --create merged");
    project.git("merge --quiet --no-edit feature");
    let merge = project.git("rev-parse HEAD");
    project.git("clone --quiet --no-local --depth=1 . ../checkout");

    for (checked_out_by_default, base) in [(true, &main), (false, &opened_against)] {
        let event = [
            ("GITHUB_EVENT_NAME", "pull_request"),
            (
                "GITHUB_SHA",
                if checked_out_by_default {
                    &merge
                } else {
                    "other"
                },
            ),
            ("EVENT_BASE", &opened_against),
        ];
        let step = step(&project, "../checkout", &event);
        step.ran.exits(0);
        assert_eq!(step.arguments[1], format!("--base={base}"));
        project.git(&format!("-C ../checkout cat-file -e {base}"));
    }
}

#[test]
fn the_head_of_a_pull_request_is_compared_with_where_it_branched_off() {
    let project = Project::new();
    let commit_on = |branch: &str, file: &str| {
        project.git(&format!("switch --quiet {branch}"));
        project.write(file, "");
        project.commit();
        project.git("rev-parse HEAD")
    };
    let opened_against = commit_on("main", "a");
    commit_on("--create feature", "b");
    let taken_in = commit_on("main", "c");
    project.git("switch --quiet feature");
    project.git("merge --quiet --no-edit main");
    commit_on("feature", "d");
    let moved_on = commit_on("main", "e");

    for (clone, event_base) in [("../one", &opened_against), ("../two", &moved_on)] {
        project.git(&format!(
            "clone --quiet --no-local --depth=1 --branch=feature . {clone}"
        ));
        let event = [
            ("GITHUB_EVENT_NAME", "pull_request"),
            ("GITHUB_SHA", "the merge"),
            ("GITHUB_BASE_REF", "main"),
            ("EVENT_BASE", event_base),
        ];
        let step = step(&project, clone, &event);
        step.ran.exits(0);
        assert_eq!(step.arguments[1], format!("--base={taken_in}"));
    }
}

#[test]
fn a_checkout_of_another_user_gets_the_bases_commit_of_a_submodule() {
    let project = Project::new();
    project.library("../upstream", "inner", "");
    for line in ["init --quiet", "add --all", "commit --quiet --message=one"] {
        project.git(&format!("-C ../upstream {line}"));
    }
    project.git("submodule --quiet add ../upstream inner");
    project.commit();
    let (base, needed) = (
        project.git("rev-parse HEAD"),
        project.git("-C inner rev-parse HEAD"),
    );
    project.git("-C ../upstream commit --quiet --allow-empty --message=two");
    project.git("-C inner pull --quiet");
    project.commit();
    project.git("clone --quiet --no-local --depth=1 . ../checkout");
    project.git("clone --quiet --no-local --depth=1 ../upstream ../checkout/inner");

    let foreign = [
        ("EVENT_BASE", &*base),
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"),
    ];
    step(&project, "../checkout/src", &foreign).ran.exits(0);
    project.git(&format!("-C ../checkout/inner cat-file -e {needed}"));
}

#[test]
fn a_full_clone_stays_full() {
    let project = Project::new();
    project.git("clone --quiet --no-local . ../checkout");
    project.git("switch --quiet --create release");
    project.cost(".", "110");
    project.commit();
    let step = step(&project, "../checkout", &[("INPUT_BASE", "release")]);
    let release = project.git("rev-parse HEAD");
    assert_eq!(step.arguments[1], format!("--base={release}"));
    assert!(!project.outside.join("checkout/.git/shallow").exists());
}

#[test]
fn bad_inputs_are_refused_before_anything_runs() {
    let project = Project::new();
    let first_push = "0".repeat(40);
    let refusals: [(&[_], _); 6] = [
        (
            &[
                ("GITHUB_EVENT_NAME", "pull_request_target"),
                ("EVENT_BASE", "HEAD"),
            ],
            "use pull_request",
        ),
        (&[], "set the input `base`"),
        (
            &[("EVENT_BASE", first_push.as_str())],
            "set the input `base`",
        ),
        (&[("INPUT_BASE", "--upload-pack=x")], "not a revision"),
        (&[("INPUT_BASE", "nope")], "cannot fetch"),
        (&[("INPUT_STRICT", "yes")], "true or false"),
    ];
    for (inputs, remedy) in refusals {
        let step = step(&project, ".", inputs);
        step.ran.refused(remedy);
        assert!(step.arguments.is_empty() && step.summary.contains(remedy));
    }
}

/// GitHub pastes an expression into a `run` line before the shell reads it.
#[test]
fn the_action_hands_its_inputs_over_in_variables_alone() {
    let action = fs::read_to_string(format!("{TOP}/action.yml")).unwrap();
    let script = fs::read_to_string(format!("{TOP}/scripts/action-gate")).unwrap();
    let with_expressions: Vec<_> = action.lines().filter(|line| line.contains("${{")).collect();
    assert!(!with_expressions.is_empty());
    for line in with_expressions {
        let (key, _) = line.trim().split_once(": ").unwrap();
        let is_variable = key.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let is_read = is_variable && script.contains(&format!("${{{key}"));
        assert!(is_read || key == "working-directory", "{line}");
    }
}
