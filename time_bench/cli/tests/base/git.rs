//! What is taken from the repository, and that nothing in it changes.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::project::{Project, everything_in, succeed};

pub fn state(project: &Project) -> Vec<(PathBuf, Option<SystemTime>, Option<Vec<u8>>)> {
    let mut state = Vec::new();
    for path in everything_in(&project.root) {
        // git renews the time of a shared index whenever it reads one.
        let has_own_time = !path.to_string_lossy().contains("sharedindex.");
        let modified = has_own_time.then(|| path.metadata().unwrap().modified().unwrap());
        let contents = fs::read(&path).ok();
        state.push((path, modified, contents));
    }
    state
}

#[test]
fn uncommitted_work_fails_the_gate_and_stays_untouched() {
    let project = Project::empty();
    project.app(".", "");
    project.write("data.txt", "committed");
    succeed(project.command("cargo").arg("generate-lockfile"));
    project.commit();
    project.git("config core.splitIndex true");

    // Staged, unstaged and untracked edits, which also make the lock file stale.
    project.write("data.txt", "staged");
    project.git("add data.txt");
    project.library("extra", "extra", "pub const MORE: u32 = 10;");
    project.app(".", "[dependencies]\nextra.path = 'extra'");
    project.cost(".", "100 + extra::MORE");

    let before = state(&project);
    let ran = project.quickly("--processes 4 --fail-above 2%");
    ran.exits(1).saw("cost", &["100"], &["110"]);
    ran.saw("data", &["committed"], &["staged"]);
    ran.says(&project.git("rev-parse --short=12 HEAD"));
    assert!(state(&project) == before, "the repository was written to");
}

#[test]
fn what_is_no_commit_is_refused_with_the_remedy() {
    let project = Project::empty();
    project.app(".", "");
    project.quickly("").refused("no commit yet");
    project.commit();
    for revision in ["nope", "HEAD:Cargo.toml", "HEAD..HEAD"] {
        let ran = project.versus(&format!("--base {revision}"));
        ran.refused("git fetch");
    }
    project.versus("--base=--all").refused("not a revision");

    fs::remove_file(project.root.join("Cargo.toml")).unwrap();
    project.quickly("").refused("needs a cargo project");
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    project.quickly("").refused("versus OLD_EXE NEW_EXE");
}

#[test]
fn a_shallow_clone_works_once_it_has_the_commit() {
    let project = Project::new();
    project.git("branch first");
    project.cost(".", "90");
    project.commit();
    project.git("clone --quiet --no-local --depth=1 . ../shallow");
    let in_clone = |base: &str| {
        let mut command = project.versus_command(&format!("--no-relink --base {base}"));
        project.run(command.current_dir(project.outside.join("shallow")))
    };
    in_clone("HEAD~1").refused("git fetch --unshallow");
    project.git("-C ../shallow fetch --quiet --depth=1 origin first");
    in_clone("FETCH_HEAD").costs("100", "90");
}

#[test]
fn each_side_has_its_own_commit_of_a_submodule() {
    let project = Project::empty();
    project.library("../upstream", "inner", "pub const COST: u32 = 1;");
    for line in ["init --quiet", "add --all", "commit --quiet --message=one"] {
        project.git(&format!("-C ../upstream {line}"));
    }
    project.git("submodule --quiet add ../upstream inner");
    project.app(".", "[dependencies]\ninner.path = 'inner'");
    project.cost(".", "inner::COST");
    project.commit();
    project.cost("inner", "2");
    project.git("-C inner commit --quiet --all --message=two");
    project.cost("inner", "3");

    let before = state(&project);
    project.quickly("").costs("1", "3");
    assert!(state(&project) == before, "the repository was written to");

    project.git("rm --quiet --force inner");
    project.app(".", "");
    project.quickly("").costs("1", "100");
    fs::remove_dir_all(project.root.join(".git/modules")).unwrap();
    project.quickly("").refused("git submodule update --init");
}

#[test]
fn a_linked_worktree_and_a_sparse_checkout_get_the_whole_base() {
    let project = Project::empty();
    project.library("gone", "gone", "pub const COST: u32 = 7;");
    project.app(".", "[dependencies]\ngone.path = 'gone'");
    project.cost(".", "gone::COST");
    project.write(".gitattributes", "benches export-ignore\n");
    project.commit();
    project.git("worktree add --quiet ../linked");
    project.git("-C ../linked sparse-checkout set src benches");
    project.manifest("../linked", "app", crate::project::SPEED);
    project.cost("../linked", "8");

    let mut command = project.versus_command("--base HEAD --no-relink --bench speed");
    let ran = project.run(command.current_dir(project.outside.join("linked")));
    ran.costs("7", "8");
}

#[test]
fn a_build_script_can_ask_git_for_the_version() {
    let project = Project::new();
    let script = r#"fn main() {
        let mut git = std::process::Command::new("git");
        let tag = git.args(["describe", "--tags"]).output().unwrap().stdout;
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/cost", tag).unwrap();
    }"#;
    project.write("build.rs", script);
    project.cost(".", r#"include!(concat!(env!("OUT_DIR"), "/cost"))"#);
    project.commit();
    project.git("tag 11");
    project.write("README", "");
    project.commit();
    project.git("tag 12");
    project.versus("--base 11 --no-relink").costs("11", "12");
}

#[test]
fn a_side_that_does_not_build_is_named() {
    let project = Project::empty();
    project.write("README", "");
    project.commit();
    project.app(".", "");
    project.quickly("").refused("has no Cargo.toml");

    project.cost(".", "misspelt");
    project.commit();
    let ran = project.quickly("--quiet");
    ran.refused("the working tree does not build");
    ran.says("cannot find value `misspelt`");
    project.cost(".", "1");
    project.quickly("").refused("Choose another revision");
}
