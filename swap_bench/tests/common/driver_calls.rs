//! Lists the calls that a run makes to the stand-in, and fails each in turn.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::{run, scratch};

/// The driver calls of a run that succeeds, in order.
pub fn trace(command: &mut Command) -> Vec<String> {
    let dir = scratch();
    let file = dir.path().join("trace");
    let ran = run(command.env("STAND_IN_TRACE", &file));
    assert_eq!(ran.code, Some(0), "{ran:?}");
    fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(String::from)
        .collect()
}

/// Fails, one run each, every call from the first that `command` does not share with `covered`.
/// `run` itself checks that nothing leaked and no rule was broken.
pub fn fail_each_call(command: impl Fn() -> Command, covered: &[String]) {
    let calls = trace(&mut command());
    let shared = calls
        .iter()
        .zip(covered)
        .take_while(|(ours, theirs)| ours == theirs)
        .count();
    let mut counts = BTreeMap::new();
    for (index, call) in calls.iter().enumerate() {
        let count = *counts
            .entry(call)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if index < shared {
            continue;
        }
        let ran = run(command().env("STAND_IN_FAIL", format!("{call}:{count}")));
        let named = ran
            .stderr
            .contains(&format!("{} failed", call.trim_end_matches("_v2")));
        let retried = call == "cuMemCreate" && ran.code == Some(0);
        assert!(
            retried || (named && ran.code == Some(2)),
            "{call}:{count}: {ran:?}"
        );
    }
}
