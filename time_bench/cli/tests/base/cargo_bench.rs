//! Baselines and `--save` under a real `cargo bench`, with no `time_bench` command.

use time_bench::{Report, Row};

use crate::folders::Folders;
use crate::project::{Project, STAND_IN, stand_in_with};

fn two_targets_compare_gate_and_save(folders: Folders) {
    let project = Project::empty();
    let other = "[lib]\nbench = false\n[[bench]]\nname = 'other-one'\nharness = false";
    project.app(".", other);
    project.write("benches/other-one.rs", STAND_IN);
    let bench = |flags: &str| {
        let mut cargo = project.measuring_command("cargo");
        cargo.args(["bench", "--", "--time=1ms", "--processes=4"]);
        folders.run(&project, cargo.args(flags.split_whitespace()))
    };

    let first = bench("--save-baseline main --save run.json");
    first.exits(0).never_says("verdict");
    folders.assert_used(&project);
    let saved = Report::load(project.root.join("run.json")).unwrap();
    let names = Vec::from_iter(saved.results().iter().map(Row::name));
    assert_eq!(names, ["other_one", "speed"]);

    project.cost(".", "150");
    let second = bench("");
    second.exits(0).says("the last build");
    for name in names {
        let mut rows = second.stdout.lines().filter(|line| line.contains(name));
        let is_compared = rows.any(|row| row.contains("+50") && row.contains("slower"));
        assert!(is_compared, "{name}: {}", second.said);
    }

    let failed = bench("--baseline main --fail-above 30%");
    failed.exits(1).says("slower by more than 30%");
    bench("--baseline main --fail-above 90%").exits(0);
}

#[test]
fn it_works_with_one_shared_folder() {
    two_targets_compare_gate_and_save(Folders::Shared);
}

#[test]
fn it_works_with_a_folder_for_each_unit() {
    two_targets_compare_gate_and_save(Folders::PerUnit);
}

#[test]
fn a_baseline_that_would_run_todays_tool_is_refused() {
    for folders in [Folders::Shared, Folders::PerUnit] {
        let project = Project::empty();
        project.app(
            ".",
            "[lib]\nbench = false\n[[bin]]\nname = 'tool'\nbench = false",
        );
        let starts_it =
            r#"std::process::Command::new(env!("CARGO_BIN_EXE_tool")).spawn().unwrap();"#;
        project.write("benches/speed.rs", &stand_in_with(starts_it));
        let bench = |version: &str, flags: &str| {
            let tool = format!("fn main() {{ std::hint::black_box({version:?}); }}");
            project.write("src/bin/tool.rs", &tool);
            let mut cargo = project.measuring_command("cargo");
            cargo.args(["bench", "--", "--time=1ms", "--processes=4"]);
            folders.run(&project, cargo.args(flags.split_whitespace()))
        };

        bench("old", "--save-baseline main").exits(0);
        let gate = "--baseline main --fail-above 30%";
        bench("old", gate).exits(0);
        bench("new", gate)
            .exits(2)
            .says("tool")
            .says("versus --base");
    }
}
