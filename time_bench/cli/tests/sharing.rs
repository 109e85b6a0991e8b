//! Shared cache lines, in the planted cases of `examples/sharing.rs`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod common;

use std::path::Path;

use common::{EXE, Folder, Ran};
use serde_json::{Value, json};

const SOURCE: &str = include_str!("../examples/sharing.rs");

/// Holds the example as `old`, and as `unpadded`. `None` on a machine with one CPU.
fn builds() -> Option<Folder> {
    time_bench::CpuSet::allowed().unwrap().first(2)?;
    let example = Path::new(EXE).with_file_name("examples/sharing");
    assert!(example.exists(), "run `cargo build --examples` first");
    let folder = Folder::new();
    for name in ["old", "unpadded"] {
        std::os::unix::fs::symlink(&example, folder.path(name)).unwrap();
    }
    Some(folder)
}

fn json(ran: &Ran) -> Value {
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).expect(&ran.stderr)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn lines_of(folder: &Folder, name: &str) -> Vec<Value> {
    let flags = "--time 0s --loops 24 --output json";
    let run = json(&folder.run(&format!("profile old --exact {name} {flags}")));
    list(&run["shared_lines"]).to_vec()
}

/// The lines of the example whose comment has this mark.
fn marked(mark: &str) -> Vec<Value> {
    let mut sources = Vec::new();
    for (number, line) in (1..).zip(SOURCE.lines()) {
        let comment = line.split_once(" // ").map_or("", |(_, comment)| comment);
        if comment.split(", ").any(|one| one == mark) {
            sources.push(json!(format!(
                "time_bench_cli/examples/sharing.rs:{number}"
            )));
        }
    }
    sources
}

fn writes(line: &Value) -> impl Iterator<Item = &Value> {
    (list(&line["accesses"]).iter()).filter(|access| access["writes"] == true)
}

/// Each write's worker, offset and bytes.
fn written_bytes(line: &Value) -> Vec<[u64; 3]> {
    let keys = ["worker", "offset", "bytes"];
    let mut all = Vec::from_iter(writes(line).map(|one| keys.map(|k| one[k].as_u64().unwrap())));
    all.sort();
    all
}

fn check_planted(kind: &str, names: &[&str]) {
    let Some(folder) = builds() else { return };
    for name in names {
        let worst = &lines_of(&folder, name)[0];
        assert_eq!([&worst["name"], &worst["kind"]], [name, &kind], "{worst}");
        let planted = marked(&format!("{kind}: {name}"));
        assert!(planted.contains(&worst["accesses"][0]["source"]), "{worst}");
    }
}

#[test]
fn false_sharing_is_traced_to_the_users_line() {
    check_planted("false", &["read_beside_write", "std_mutexes", "ring"]);
}

#[test]
fn true_sharing_is_traced_to_the_users_line_whether_workers_spin_or_sleep() {
    let names = ["one_std_mutex", "readers", "arc_clone", "channel"];
    check_planted("true", &names);
}

#[test]
fn data_that_lies_apart_has_no_shared_line() {
    let Some(folder) = builds() else { return };
    for name in ["twin/counters", "twin/array_queue", "allocating"] {
        assert_eq!(lines_of(&folder, name), [] as [Value; 0], "{name}");
    }
    let ring = lines_of(&folder, "twin/ring");
    assert!(ring.iter().all(|line| line["kind"] == "true"), "{ring:?}");
}

#[test]
fn a_line_has_its_static_its_writes_and_each_workers_bytes() {
    let Some(folder) = builds() else { return };
    let [line] = &lines_of(&folder, "counters")[..] else {
        panic!("our own barrier is no shared line");
    };
    assert_eq!(line["variable"], "sharing::HITS");
    assert_eq!(line["writes_per_op"], 1.0);
    assert_eq!(written_bytes(line), [[0, 0, 8], [1, 8, 8]]);
}

#[test]
fn an_access_in_a_dependency_names_both_lines() {
    let Some(folder) = builds() else { return };
    let worst = &lines_of(&folder, "array_queue")[0];
    let access = &worst["accesses"][0];
    assert!(marked("true: array_queue").contains(&access["source"]));
    let inside = access["inside_source"].as_str().unwrap();
    assert!(inside.starts_with("crossbeam-queue/src/array_queue.rs:"));
}

#[test]
fn an_operation_too_long_to_step_ends_and_has_no_rate() {
    let Some(folder) = builds() else { return };
    let ran = folder.run("profile old long_hold --time 0s --output json");
    let lock = &json(&ran)["shared_lines"][0];
    assert_eq!(lock["kind"], "true");
    assert_eq!(lock["writes_per_op"], Value::Null);
    assert!(
        ran.stderr.contains("lines may be missing"),
        "{}",
        ran.stderr
    );
}

#[test]
fn each_role_has_its_own_functions() {
    let Some(folder) = builds() else { return };
    let profile = |format: &str| {
        folder.run(&format!(
            "profile old --exact ring --time 300ms --loops 900 --output {format}"
        ))
    };
    let ran = profile("json");
    let run = json(&ran);
    for (row, own, other) in [(0, "RingEnd::push", "pop"), (1, "RingEnd::pop", "push")] {
        let functions = run["results"][row]["functions"].to_string();
        assert!(functions.contains(own) && !functions.contains(&format!("RingEnd::{other}")));
    }
    folder.write("run.json", &ran.stdout);
    let shown = json(&folder.run("show run.json --output json"));
    assert_eq!(shown["shared_lines"], run["shared_lines"]);

    let page = profile("html").stdout;
    assert!(page.contains("ring ×2 consumer") && page.contains("worker 1 consumer"));
    assert!(page.contains("byte 15: sharing::RingEnd::pop"));
}

#[test]
fn a_ring_that_lost_its_padding_is_explained_by_its_two_indices() {
    let Some(folder) = builds() else { return };
    let flags = "--time 1ms --processes 8 --explain --save both.json";
    let ran = folder.run(&format!("versus old unpadded pipe {flags}"));
    let saved = json(&folder.run("show both.json --output json"));
    let functions = saved["comparisons"][0]["functions"].to_string();
    assert!(functions.contains("sharing::sum"), "{}", ran.stdout);
    let [line] = list(&saved["shared_lines"]) else {
        panic!("the slots were shared before: {}", ran.stdout);
    };
    assert_eq!([&line["name"], &line["kind"]], ["pipe", "false"]);
    assert_eq!(written_bytes(line), [[0, 0, 8], [1, 8, 8]]);
    assert!(writes(line).all(|write| marked("false: ring").contains(&write["source"])));

    let shown = |format: &str| {
        folder
            .run(&format!("show both.json --output {format}"))
            .stdout
    };
    for text in [ran.stdout, shown("markdown"), shown("html")] {
        assert!(
            text.contains("pipe ×2: the cache line that became shared"),
            "{text}"
        );
        assert!(text.contains("self.tail.store") && text.contains("self.head.store"));
    }
}
