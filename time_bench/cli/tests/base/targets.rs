//! Which bench targets are measured.

use crate::project::{Project, SPEED, STAND_IN};

/// Its default members are `app` and `foreign`.
fn workspace() -> Project {
    let project = Project::empty();
    let members = "members = ['app', 'foreign', 'other']\ndefault-members = ['app', 'foreign']";
    project.write("Cargo.toml", &format!("[workspace]\n{members}"));
    let more_targets = "[features]\nwide = []\n\
        [[bench]]\nname = 'wide'\nharness = false\nrequired-features = ['wide']\n\
        [[bench]]\nname = 'manual'\nharness = false\nbench = false\n";
    project.app("app", more_targets);
    project.write("app/benches/wide.rs", STAND_IN);
    project.write("app/benches/manual.rs", STAND_IN);
    project.write("app/benches/libtest.rs", "does not compile");

    // It has a target of the same name, but no time_bench.
    project.manifest("foreign", "foreign", SPEED);
    project.write("foreign/benches/speed.rs", "does not compile");

    // It reaches time_bench through a helper.
    let helper = "[dependencies]\ntime_bench.path = '../../library'";
    project.library("helper", "helper", "");
    project.manifest("helper", "helper", helper);
    let other = "[dev-dependencies]\napp.path = '../app'\nhelper.path = '../helper'\n\
        [[bench]]\nname = 'indirect'\nharness = false";
    project.manifest("other", "other", other);
    project.write("other/benches/indirect.rs", STAND_IN);
    project.commit();
    project
}

#[test]
fn the_flags_choose_targets_as_they_do_for_cargo_bench() {
    let project = workspace();
    let measures = |flags: &str, targets: &[&str]| {
        let ran = project.quickly(flags);
        ran.exits(0).saw("target", targets, targets);
        ran
    };
    measures("", &["speed"]).says("does not depend on time_bench");
    measures("--workspace", &["indirect", "speed"]);
    measures("-p other", &["indirect"]);
    measures("--bench manual", &["manual"]);
    measures("--features wide", &["speed", "wide"]);
    measures("-p app --all-features --bench wide", &["wide"]);
}

#[test]
fn a_choice_that_cannot_be_measured_is_refused() {
    let project = workspace();
    let refusals = [
        ("-p nope", "no package `nope`"),
        ("-p foreign", "does not depend on time_bench"),
        ("--bench manual --bench nope", "no bench target `nope`"),
        ("--bench wide", "needs --features wide"),
        ("--bench libtest", "uses libtest's harness"),
    ];
    for (flags, remedy) in refusals {
        project.quickly(flags).refused(remedy);
    }
}

#[test]
fn a_package_is_found_after_it_has_moved() {
    let project = Project::new();
    project.git("rm -r --quiet .");
    project.write("Cargo.toml", "workspace.members = ['crates/*']");
    project.app("crates/app", "");
    project.cost("crates/app", "90");
    let mut command = project.versus_command("--base HEAD --no-relink");
    let ran = project.run(command.current_dir(project.root.join("crates/app")));
    ran.costs("100", "90");
}
