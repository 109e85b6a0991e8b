//! The user's settings and dependencies hold for both sides.

use std::fs;

use crate::project::{Project, succeed};

#[test]
fn flags_and_variables_hold_for_both_sides_wherever_they_are_set() {
    let project = Project::new();
    let flags = "1 + 10 * cfg!(parent) as u32 + 100 * cfg!(local) as u32 + 1000 * cfg!(env) as u32";
    project.cost(".", flags);
    project.commit();
    let parent = "build.rustflags = '--cfg parent'\nenv.FROM_CONFIG = 'set'";
    project.write("../.cargo/config.toml", parent);
    let ran = project.quickly("");
    ran.costs("11", "11").saw("aligned", &["true"], &["true"]);
    ran.saw("FROM_CONFIG", &["set"], &["set"]);
    ran.saw("CARGO_PKG_VERSION", &["1.2.3"], &["1.2.3"]);
    let folders = [ran.seen("old", "folder"), ran.seen("new", "folder")];
    ran.saw("CARGO_MANIFEST_DIR", &folders[0], &folders[1]);
    ran.says("--no-align");

    let local = "target.'cfg(unix)'.rustflags = ['--cfg', 'local']\nbuild.target-dir = 'mine'";
    project.write(".cargo/config.toml", local);
    let ran = project.quickly("");
    ran.costs("101", "101").never_says("differs in the base");
    assert!(!project.root.join("mine").exists());

    project.git("add --all");
    let mut command = project.versus_command("--base HEAD --no-relink");
    let ran = project.run(command.env("RUSTFLAGS", "--cfg env"));
    ran.costs("1001", "1001");
    ran.says(".cargo/config.toml differs in the base");
}

#[test]
fn the_users_wrapper_runs_and_alignment_can_be_turned_off() {
    let project = Project::new();
    let wrapper = project.outside.join("wrapper");
    project.script(&wrapper, "#!/bin/sh\necho \"$*\" >>\"$0.log\"\nexec \"$@\"");
    let compiler_commands = |flags: &str| {
        project.write("../wrapper.log", "");
        let mut command = project.versus_command(&format!("--base HEAD --no-relink {flags}"));
        project.run(command.env("RUSTC_WRAPPER", &wrapper)).exits(0);
        let log = fs::read_to_string(project.outside.join("wrapper.log")).unwrap();
        let ours = log.lines().filter(|line| line.contains("extra-filename"));
        let aligned = ours.map(|line| line.contains("-align-all-functions=6"));
        aligned.collect::<Vec<_>>()
    };
    // Two crates a side, and time_bench once.
    assert_eq!(compiler_commands(""), [true; 5]);
    assert_eq!(compiler_commands("--no-align"), [false; 5]);
}

#[test]
fn each_side_has_its_own_profile() {
    let project = Project::new();
    let cost = "1 + cfg!(debug_assertions) as u32";
    project.cost(".", cost);
    project.commit();
    project.app(".", "[profile.bench]\ndebug-assertions = true");
    project.cost(".", cost);
    project.quickly("").costs("1", "2").says("with its own");
    project.quickly("--profile dev").costs("2", "2");
}

#[test]
fn a_workspace_below_the_top_finds_its_path_dependencies() {
    let project = Project::empty();
    project.library("near", "near", "pub const COST: u32 = 1;");
    project.library("named", "named", "pub const COST: u32 = 10;");
    project.library("../far", "far", "pub const COST: u32 = 100;");
    let absolute = project.root.join("named");
    let dependencies = format!(
        "[dependencies]\nnear.path = '../../near'\nfar.path = '../../../far'\nnamed.path = {:?}",
        absolute.to_str().unwrap()
    );
    project.write("rust/Cargo.toml", "workspace.members = ['app']");
    project.app("rust/app", &dependencies);
    project.cost("rust/app", "near::COST + named::COST + far::COST");
    project.write("rust/app/data.txt", "the package's");
    project.commit();
    project.cost("near", "2");
    project.cost("named", "20");

    let mut command = project.versus_command("--base HEAD --no-relink");
    let ran = project.run(command.current_dir(project.root.join("rust/app/src")));
    ran.costs("111", "122").says("/far");
    ran.saw("data", &["the package's"], &["the package's"]);
}

/// Makes version 1.0.x of `dep` available offline. Its `COST` is x.
fn publish(project: &Project, x: u32) {
    let config = "source.crates-io.replace-with = 'here'\nsource.here.directory = 'vendor'";
    project.write("../.cargo/config.toml", config);
    let folder = format!("../vendor/dep-{x}");
    let manifest = format!("package = {{ name = 'dep', version = '1.0.{x}' }}");
    project.write(format!("{folder}/Cargo.toml"), &manifest);
    let checksums = r#"{"files":{},"package":"0"}"#;
    project.write(format!("{folder}/.cargo-checksum.json"), checksums);
    project.cost(&folder, &x.to_string());
}

fn app_on_dep(project: &Project) {
    project.app(".", "[dependencies]\ndep = '1'");
    project.cost(".", "dep::COST");
}

#[test]
fn the_base_gets_the_working_trees_versions_unless_it_pins_others() {
    let project = Project::new();
    publish(&project, 1);
    let lock_the_newest = || succeed(project.command("cargo").arg("generate-lockfile"));
    app_on_dep(&project);
    project.commit();
    project.git("tag unlocked");
    project.quickly("").costs("1", "1");
    assert!(!project.root.join("Cargo.lock").exists());

    project.app(".", "");
    lock_the_newest();
    app_on_dep(&project);
    project.commit();
    project.git("tag stale");

    lock_the_newest();
    project.commit();
    publish(&project, 2);
    lock_the_newest();
    publish(&project, 3);
    let ran = project.quickly("");
    ran.costs("1", "2").says("dep 1.0.1 → 1.0.2");
    for base in ["unlocked", "stale"] {
        let ran = project.versus(&format!("--base {base} --no-relink"));
        ran.costs("2", "2");
    }

    project.git("rm --quiet --cached Cargo.lock");
    project.write(".gitignore", "Cargo.lock");
    project.commit();
    project.quickly("").costs("2", "2");
}

#[test]
fn a_base_that_would_hold_the_working_trees_code_is_refused() {
    let project = Project::new();
    publish(&project, 1);
    project.library("fork", "dep", "pub const COST: u32 = 5;");
    project.write(".cargo/config.toml", "patch.crates-io.dep.path = 'fork'");
    app_on_dep(&project);
    project.commit();
    let ran = project.quickly("");
    ran.refused("would be built with the working tree's");
}
