//! Any revision can be the base: it gets time_bench, and bench targets, from the working tree.

use crate::project::{Project, SPEED, STAND_IN, succeed};

const FRESH: &str = "[[bench]]\nname = 'fresh'\nharness = false";

fn stand_in_costing(expression: &str) -> String {
    STAND_IN.replace("app::COST, markers", &format!("{expression}, markers"))
}

/// A package outside the repository that must not be built.
fn unusable(project: &Project, name: &str) {
    project.library("../unusable", name, "compile_error!(\"the old one\");");
}

#[test]
fn a_base_on_criterion_or_an_older_release_gets_todays_time_bench() {
    let on = |dependency: &str| format!("[dev-dependencies]\n{dependency}\n{SPEED}");
    let switched = "criterion = { package = 'time_bench_criterion', path = '../switched' }";
    let cases = [
        ("criterion", "criterion.path = '../unusable'", switched),
        (
            "time_bench",
            "time_bench.path = '../unusable'",
            "time_bench.path = '../library'",
        ),
    ];
    for (old_package, old, new) in cases {
        let project = Project::new();
        unusable(&project, old_package);
        project.library("../switched", "time_bench_criterion", "");
        project.manifest(".", "app", &on(old));
        succeed(project.command("cargo").arg("generate-lockfile"));
        project.write("benches/speed.rs", &stand_in_costing("app::COST + 1"));
        project.commit();
        project.app(".", "");
        project.manifest(".", "app", &on(new));
        project.quickly("").costs("101", "100");
    }
}

#[test]
fn a_time_bench_inside_the_repository_is_the_working_trees_on_both_sides() {
    let project = Project::empty();
    project.app(".", "");
    project.manifest(
        ".",
        "app",
        &format!("[workspace]\n[dev-dependencies]\ntime_bench.path = 'tb'\n{SPEED}"),
    );
    project.write(
        "benches/speed.rs",
        &stand_in_costing("app::COST + time_bench::COST"),
    );
    project.library("tb", "time_bench", "pub const COST: u32 = 1;");
    project.commit();
    project.cost("tb", "2");
    project.quickly("").costs("102", "102");
}

#[test]
fn a_target_that_the_base_lacks_comes_with_its_data_and_dependencies() {
    let project = Project::new();
    project.library("../helper", "helper", "pub const COST: u32 = 20;");
    project.app(
        ".",
        &format!("[dependencies]\nhelper.path = '../helper'\n{FRESH}"),
    );
    project.write("inputs/more.txt", "3");
    let cost = "app::COST + helper::COST + include!(\"../inputs/more.txt\")";
    project.write("benches/fresh.rs", &stand_in_costing(cost));
    project.cost(".", "200");
    let ran = project.quickly("--bench fresh");
    ran.costs("123", "223")
        .says("targets from the working tree");
}

#[test]
fn same_benches_replaces_the_bases_own() {
    let project = Project::new();
    project.write("benches/speed.rs", &stand_in_costing("app::COST * 2"));
    project.cost(".", "110");
    project.quickly("").costs("100", "220");
    project.quickly("--same-benches").costs("200", "220");
    project.quickly("").costs("100", "220");
}

#[test]
fn a_target_that_does_not_compile_in_the_base_is_named_with_the_cause() {
    let project = Project::new();
    project.app(".", FRESH);
    project.write(
        "src/lib.rs",
        "pub const COST: u32 = 100; pub const NEW: u32 = 1;",
    );
    project.write("benches/fresh.rs", &stand_in_costing("app::NEW"));
    let cause = "cannot find value `NEW` in crate `app` (benches/fresh.rs:";
    let ran = project.quickly("--quiet");
    ran.exits(0)
        .says(cause)
        .saw("target", &["speed"], &["fresh", "speed"]);
    for flags in ["--same-benches", "--bench fresh"] {
        project.quickly(flags).refused(cause);
    }
}

#[test]
fn a_package_of_benchmarks_joins_a_library_that_has_moved_since() {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "package = { name = 'app', version = '0.1.0' }",
    );
    project.cost(".", "100");
    project.commit();
    project.git("rm -r --quiet .");
    let workspace = "[workspace]\nmembers = ['app', 'bench']\npackage.edition = '2021'\n\
        dependencies = { app = { path = 'app', version = '1' }, time_bench.path = '../library' }";
    project.write("Cargo.toml", workspace);
    project.library("app", "app", "pub const COST: u32 = 110;");
    let package = "package = { name = 'bench', edition.workspace = true }\n\
        dev-dependencies = { app.workspace = true, time_bench.workspace = true }\n";
    project.write("bench/Cargo.toml", &format!("{package}{SPEED}"));
    project.write("bench/benches/speed.rs", STAND_IN);
    project.quickly("").costs("100", "110");
}

#[test]
fn the_code_that_is_measured_is_never_lent() {
    let project = Project::empty();
    project.library(".", "earlier_name", "pub const COST: u32 = 100;");
    project.commit();
    project.app(".", "");
    project
        .quickly("")
        .refused("has no bench target to measure in app");
}

#[test]
fn a_renamed_package_is_not_lent_however_large_its_benchmarks() {
    let project = Project::empty();
    project.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']");
    project.library("crates/core", "shared", "");
    project.library("crates/old", "earlier_name", "pub const COST: u32 = 100;");
    project.commit();
    project.git("rm -r --quiet crates/old");
    project.app("crates/app", "[dependencies]\nshared.path = '../core'");
    project
        .quickly("")
        .refused("has no bench target to measure in app");
}

#[test]
fn same_benches_brings_their_inputs_and_not_the_librarys() {
    let project = Project::new();
    project.write(
        "src/lib.rs",
        "pub const COST: u32 = include!(\"../data/table\");",
    );
    let cost = "app::COST + include!(\"../data/input\") + include!(\"../data/table\")";
    project.write("benches/speed.rs", &stand_in_costing(cost));
    for (table, input) in [("50", "1"), ("60", "7")] {
        project.commit();
        project.write("data/table", table);
        project.write("data/input", input);
    }
    project.quickly("--same-benches").costs("107", "127");
}
