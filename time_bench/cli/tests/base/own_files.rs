//! Each side is built from its own files, both read the same data, and the user's tree is never written.

use std::fs;

use crate::git::state;
use crate::project::{Project, stand_in_with, succeed};

fn vendor(project: &Project, name: &str, version: &str, code: &str) {
    let manifest = format!("package = {{ name = '{name}', version = '{version}' }}");
    project.write(format!("vendor/{name}/Cargo.toml"), &manifest);
    project.write(
        format!("vendor/{name}/.cargo-checksum.json"),
        r#"{"files":{},"package":"0"}"#,
    );
    project.cost(&format!("vendor/{name}"), code);
}

#[test]
fn each_side_has_its_own_vendored_packages_and_equal_ones_are_compiled_once() {
    let project = Project::empty();
    let config = "source.crates-io.replace-with = 'here'\nsource.here.directory = 'vendor'";
    project.write(".cargo/config.toml", config);
    vendor(&project, "dep", "1.0.0", "100");
    vendor(&project, "steady", "1.0.0", "0");
    project.app(".", "[dependencies]\ndep = '1'\nsteady = '1'");
    project.cost(".", "dep::COST + steady::COST");
    succeed(project.command("cargo").arg("generate-lockfile"));
    project.commit();

    vendor(&project, "dep", "1.0.0", "200");
    let ran = project.quickly("");
    assert_eq!(
        ran.costs("100", "200")
            .said
            .matches("Compiling steady")
            .count(),
        1
    );
    vendor(&project, "dep", "1.0.0", "300");
    project.quickly("").costs("100", "300");
    vendor(&project, "dep", "1.1.0", "400");
    succeed(project.command("cargo").arg("generate-lockfile"));
    project
        .quickly("")
        .costs("100", "400")
        .says("dep 1.0.0 → 1.1.0");
}

#[test]
fn a_dependency_that_holds_a_sides_code_is_not_shared() {
    let project = Project::empty();
    project.library("../outer", "outer", "pub const COST: u32 = inner::COST;");
    project.manifest("../outer", "outer", "[dependencies]\ninner = '1'");
    project.library("inner", "inner", "pub const COST: u32 = 1;");
    project.app(
        ".",
        "[dependencies]\nouter.path = '../outer'\n[patch.crates-io]\ninner.path = 'inner'",
    );
    project.cost(".", "outer::COST");
    project.commit();
    project.cost("inner", "2");
    for _ in 0..2 {
        project.quickly("").costs("1", "2");
    }
}

#[test]
fn a_variable_that_leads_into_the_repository_leads_into_each_copy() {
    let project = Project::empty();
    let inside = project.root.join("data");
    let config =
        format!("[env]\nDIR = {{ value = '', relative = true }}\nFROM_CONFIG = {inside:?}");
    project.write(".cargo/config.toml", &config);
    project.app(".", "");
    project.cost(".", r#"include!(concat!(env!("DIR"), "/cost"))"#);
    project.write("cost", "100");
    project.commit();
    project.write("cost", "200");
    let ran = project.quickly("");
    ran.costs("100", "200");
    for side in ["old", "new"] {
        assert!(ran.seen(side, "FROM_CONFIG")[0].ends_with(&format!("/{side}/tree/data")));
    }
}

#[test]
fn what_a_build_script_generates_is_each_sides_own() {
    let project = Project::empty();
    project.app(".", "");
    project.write(".gitignore", "generated.rs");
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=cost");
        std::fs::write("src/generated.rs", std::fs::read("cost").unwrap()).unwrap();
    }"#;
    project.write("build.rs", script);
    project.cost(".", r#"include!("generated.rs")"#);
    project.write("cost", "100");
    project.commit();
    project.write("cost", "200");
    for stale in ["7", "88"] {
        project.write("src/generated.rs", stale);
        let before = state(&project);
        project.quickly("").costs("100", "200");
        assert!(state(&project) == before, "the repository was written to");
    }
}

#[test]
fn the_base_is_not_built_from_ignored_code() {
    let project = Project::empty();
    project.app(".", "");
    project.write(".gitignore", "made.rs");
    project.write("src/made.rs", "200");
    project.cost(".", r#"include!("made.rs")"#);
    project.commit();
    project.quickly("").refused("only its committed files");
}

#[test]
fn both_sides_read_ignored_data_and_neither_writes_the_users() {
    let project = Project::empty();
    project.app(".", "");
    project.write(".gitignore", "data.txt\nsmall/\nlarge/");
    let uses_both = r#"assert_eq!(include_str!("../small/input"), "small");
        assert!(std::fs::metadata("large/input").unwrap().len() > 1 << 24);
        for path in ["small/log", "large/log"] { std::fs::write(path, "written").unwrap() }"#;
    project.write("benches/speed.rs", &stand_in_with(uses_both));
    project.commit();
    for (path, text) in [
        ("small/input", "small"),
        ("small/log", ""),
        ("large/log", ""),
    ] {
        project.write(path, text);
    }
    project.write("large/input", &"x".repeat(17 << 20));
    for data in ["ignored", "edited"] {
        project.write("data.txt", data);
        let before = state(&project);
        project.quickly("").exits(0).saw("data", &[data], &[data]);
        assert!(state(&project) == before, "the repository was written to");
    }
    fs::remove_file(project.root.join("data.txt")).unwrap();
    project.quickly("").saw("data", &[""], &[""]);
}

/// The filter stands in for Git LFS, whose smudge heeds the same variable.
#[test]
fn large_files_are_pointers_on_both_sides_or_on_neither() {
    let project = Project::new();
    let pointer = "version https://git-lfs.github.com/spec/v1";
    project.write(".gitattributes", "data.txt filter=lfs");
    project.write("data.txt", pointer);
    project.commit();
    let smudge = r#"if [ -n "$GIT_LFS_SKIP_SMUDGE" ]; then cat; else printf whole; fi"#;
    succeed(
        project
            .command("git")
            .args(["config", "filter.lfs.smudge", smudge]),
    );
    project.quickly("").saw("data", &[pointer], &[pointer]);
    project.write("data.txt", "whole");
    project.quickly("").saw("data", &["whole"], &["whole"]);
}

#[test]
fn a_partial_clone_fetches_the_bases_files_at_once() {
    let project = Project::new();
    for text in ["old", "new"] {
        (0..5).for_each(|file| project.write(format!("file{file}"), &format!("{text}{file}")));
        project.commit();
    }
    project.git("config uploadpack.allowFilter true");
    project.git("clone --quiet --no-local --filter=blob:none . ../partial");
    let (clone, mut command) = (
        project.outside.join("partial"),
        project.versus_command("--base HEAD~1 --no-relink"),
    );
    let packs = || {
        let files = fs::read_dir(clone.join(".git/objects/pack"))
            .unwrap()
            .flatten();
        files
            .filter(|file| file.path().extension() == Some("pack".as_ref()))
            .count()
    };
    let before = packs();
    project.run(command.current_dir(&clone)).exits(0);
    assert_eq!(packs(), before + 1);
}
