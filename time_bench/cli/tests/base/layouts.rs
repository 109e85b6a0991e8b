//! Relinking.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::prebuilt;
use crate::project::{Project, Ran, everything_in, stand_in_with, succeed};

/// Whether this toolchain links with lld unless it is told otherwise.
pub fn links_with_lld(project: &Project) -> bool {
    project.write("../probe.rs", "fn main() {}");
    let mut rustc = project.command("rustc");
    rustc.current_dir(&project.outside);
    succeed(rustc.args(["--print=link-args", "probe.rs"])).contains("-fuse-ld=lld")
}

fn assert_not_controlled(ran: &Ran, why: &str) {
    ran.costs("100", "100").says("layout is not controlled");
    ran.says(why);
    assert_eq!(ran.seen("old", "layout").len(), 1);
    assert_eq!(ran.seen("new", "layout").len(), 1);
}

#[test]
fn every_process_and_every_run_gets_another_layout() {
    let project = Project::new();
    if !links_with_lld(&project) {
        return assert_not_controlled(&project.versus("--base HEAD"), "install lld");
    }
    // One side with LTO and one without. Optimising the standard library would take seconds.
    project.app(".", "[profile.bench]\nlto = true\nopt-level = 0");
    let [first, second] = [(); 2].map(|()| project.versus("--base HEAD --processes 4"));
    second.never_says("Compiling");

    let mut all_layouts = Vec::new();
    for ran in [&first, &second] {
        ran.costs("100", "100").never_says("not controlled");
        let executables = [ran.seen("old", "executable"), ran.seen("new", "executable")].concat();
        let mut lengths = BTreeSet::new();
        for path in executables.iter().filter(|path| path.contains("layouts")) {
            lengths.insert(path.len());
            assert!(!Path::new(path).exists(), "{path} was left behind");
        }
        assert_eq!(lengths.len(), 1);
        for side in ["old", "new"] {
            let layouts = ran.seen(side, "layout");
            assert!(layouts.len() >= 4, "{layouts:?}");
            all_layouts.push(layouts);
        }
    }
    let different: BTreeSet<_> = all_layouts.iter().collect();
    assert_eq!(different.len(), 4);

    let files = everything_in(&project.outside.join("cache"));
    let mut extensions = files.iter().filter_map(|path| path.extension());
    assert!(extensions.all(|end| end != "bc"), "bitcode was left behind");
}

#[test]
fn shuffled_layouts_of_the_whole_library_take_live_turns() {
    let project = Project::new();
    project.cost(".", "110");
    let mut command = project.versus_command("--base HEAD --processes 4 --fail-above 2%");
    prebuilt::link_statically(&mut command);
    let ran = project.run(&mut command);
    ran.exits(1).saw("cost", &["100"], &["110"]);

    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let comparison = &report["comparisons"][0];
    assert_eq!(comparison["design"], "turns", "{}", ran.said);
    assert_eq!(comparison["verdict"], "slower");
    if !links_with_lld(&project) {
        ran.says("install lld");
        return;
    }
    for (index, side) in ["old", "new"].into_iter().enumerate() {
        let mut numbers = BTreeSet::new();
        for record in report["results"][index]["records"].as_array().unwrap() {
            numbers.insert(record["layout"].as_u64().unwrap());
        }
        assert_eq!(numbers.len(), 4, "{side}: {numbers:?}");
        let addresses = ran.seen(side, "layout");
        assert!(addresses.len() >= 4, "{side}: {addresses:?}");
    }
}

#[test]
fn the_output_says_when_layout_is_not_controlled() {
    let project = Project::new();
    assert_not_controlled(&project.quickly(""), "--no-relink");

    let mut command = project.versus_command("--base HEAD");
    command.env("RUSTFLAGS", "-Clink-arg=-fuse-ld=bfd");
    assert_not_controlled(&project.run(&mut command), "install lld");
}

#[test]
fn a_program_that_relinking_breaks_is_measured_as_it_was_built() {
    let project = Project::new();
    let needs_its_name = "let path = std::env::current_exe().unwrap();\
        assert!(path.file_name().unwrap().to_str().unwrap().starts_with(NAME));";
    project.write("benches/speed.rs", &stand_in_with(needs_its_name));
    let why = match links_with_lld(&project) {
        true => "once relinked, it lists no benchmarks",
        false => "install lld",
    };
    assert_not_controlled(&project.versus("--base HEAD"), why);
}
