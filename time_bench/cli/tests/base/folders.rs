//! Cargo's two ways to arrange its build folder.

use std::process::Command;

use crate::layouts::links_with_lld;
use crate::project::{Project, Ran, everything_in, stand_in_with, succeed};

#[derive(Clone, Copy, PartialEq)]
pub enum Folders {
    /// Executables are in `PROFILE/deps`.
    Shared,
    /// Each is in its own `PROFILE/build/PACKAGE/HASH/out`.
    PerUnit,
}

impl Folders {
    pub fn run(self, project: &Project, command: &mut Command) -> Ran {
        let is_new = self == Self::PerUnit;
        command.env("RUSTC_BOOTSTRAP", "1");
        command.env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", is_new.to_string());
        project.run(command)
    }

    /// Checks that cargo did as it was asked, unless this version of it offers no choice.
    pub fn assert_used(self, project: &Project) {
        let mut cargo = project.command("cargo");
        let unstable_flags = succeed(cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zhelp"));
        if unstable_flags.contains("build-dir-new-layout") {
            let paths = everything_in(&project.outside);
            let has_out = paths.iter().any(|path| path.ends_with("out"));
            assert_eq!(has_out, self == Self::PerUnit);
        }
    }
}

/// A bench target finds a shared library only through the search path that we give it.
fn versus_finds_each_sides_shared_library(folders: Folders) {
    let project = Project::empty();
    project.library(
        "inner",
        "inner",
        "pub const COST: u32 = 1; pub static LOADED: u32 = 0;",
    );
    project.manifest("inner", "inner", "[lib]\ncrate-type = ['dylib']");
    project.app(".", "[dependencies]\ninner.path = 'inner'");
    project.cost(".", "inner::COST");
    let uses_it = "std::hint::black_box(&inner::LOADED);";
    project.write("benches/speed.rs", &stand_in_with(uses_it));
    project.commit();
    project.cost(".", "inner::COST + 1");

    let ran = folders.run(&project, &mut project.versus_command("--base HEAD"));
    ran.costs("1", "2");
    folders.assert_used(&project);
    if links_with_lld(&project) {
        ran.never_says("not controlled");
    }
}

#[test]
fn versus_works_with_one_shared_folder() {
    versus_finds_each_sides_shared_library(Folders::Shared);
}

#[test]
fn versus_works_with_a_folder_for_each_unit() {
    versus_finds_each_sides_shared_library(Folders::PerUnit);
}
