//! `--explain` by sampling, on the benchmarks of `examples/explained.rs`.
#![cfg(target_os = "linux")]

mod common;

use std::os::unix::fs::symlink;
use std::path::Path;

use common::{EXE, Folder};
use serde_json::Value;

/// The comparison as it was saved, and its table.
fn explained(flags: &str) -> (Value, String) {
    let folder = Folder::new();
    for name in ["old", "slower"] {
        let example = Path::new(EXE).with_file_name("examples/explained");
        symlink(example, folder.path(name)).unwrap();
    }
    let ran = folder.run(&format!(
        "versus old slower {flags} --explain --save both.json"
    ));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert_eq!(folder.run("show both.json").stdout, ran.stdout);
    let saved: Value =
        serde_json::from_slice(&std::fs::read(folder.path("both.json")).unwrap()).unwrap();
    (saved["comparisons"][0].clone(), ran.stdout)
}

#[test]
fn an_operation_too_long_to_step_is_sampled() {
    let (comparison, table) = explained("long --time 1ms");
    let first = &comparison["functions"][0];
    assert_eq!(
        [&first["name"], &first["unit"]],
        ["explained::regressed", "ns"],
        "{table}"
    );
    assert!(first["candidate"].as_f64() > first["baseline"].as_f64());
    assert!(
        table.contains("estimated by sampling") && !table.contains("not_counted"),
        "{table}"
    );
}

#[test]
fn a_rare_slow_path_is_named_and_no_count_leaves_it_out() {
    let (comparison, table) = explained("seldom --time 100ms");
    assert_eq!(
        comparison["functions"][0]["name"], "explained::regressed",
        "{table}"
    );
    assert!(!table.contains("same instructions"), "{table}");
}

#[test]
fn a_longer_sleep_is_not_charged_to_a_function() {
    let (comparison, table) = explained("nap --time 1ms");
    assert_eq!(comparison["functions"][0]["name"], "[asleep]", "{table}");
}
