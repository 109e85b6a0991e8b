//! Saved runs: what is written reads back, and what is damaged is named.

mod common;

use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use proptest::prelude::*;
use serde_json::Value;
use time_bench::{Bench, CyclesSource, Format, Report, Verdict};

/// Written by the first release. It must never be edited, and must always open whole.
const VERSION_1: &str = include_str!("fixtures/version_1.json");

fn refusal(json: &str) -> String {
    let error = Report::from_json(json).unwrap_err();
    assert_eq!(error.exit_code(), 2);
    error.to_string()
}

/// Whether `whole` has every key and value of `part`.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            (part.iter()).all(|(key, value)| whole.get(key).is_some_and(|own| holds(own, value)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(a, b)| holds(a, b))
        }
        _ => whole == part,
    }
}

#[test]
fn a_version_1_file_opens_whole() {
    let report = Report::from_json(VERSION_1).unwrap();
    let [again, mut saved]: [Value; 2] =
        [&report.to_json(), VERSION_1].map(|json| serde_json::from_str(json).unwrap());
    saved["version"] = again["version"].clone();
    assert!(holds(&again, &saved));

    assert_eq!(
        report.results()[0].cycles_source(),
        Some(CyclesSource::Estimated)
    );
    assert_eq!(report.comparisons()[0].verdict(), Verdict::Slower);
    assert!(
        Report::between(report.clone(), report)
            .unwrap()
            .removed()
            .is_empty()
    );
}

#[test]
fn a_profile_of_the_first_release_opens_whole() {
    let json = r#"{"format": "time_bench", "version": 1, "results": [
        {"name": "a", "snapshots": 0, "functions": [], "hottest_loop": null},
        {"name": "b", "snapshots": 7,
         "functions": [{"name": "f", "time_share": 1.0, "instructions_per_op": null,
                        "source": {"file": "a.rs", "line": 3}, "inlined_into": ["g"]}],
         "hottest_loop": {"function": "f", "is_loop": true, "instructions": [
             {"address": 16, "text": "nop", "per_op": 2.0, "time_share": 0.5, "source": null}]}}]}"#;
    let again = Report::from_json(json).unwrap().to_json();
    assert_eq!(again.lines().count(), 1);
    let [again, saved] = [&again, json].map(|json| serde_json::from_str(json).unwrap());
    assert!(holds(&again, &saved));
}

#[test]
fn the_smallest_documented_form_opens_and_unknown_keys_are_ignored() {
    let json = r#"{"later": [1], "version": 1, "format": "time_bench", "machine": {"ram": 1},
        "results": [{"name": "a", "ns_per_op": {"median": 2, "low": 1, "high": 3, "mean": 2, "mode": 2}}]}"#;
    let report = Report::from_json(&format!("\u{feff}\r\n{json}\r\n")).unwrap();
    assert_eq!(report.results()[0].ns_per_op().unwrap().high(), 3.0);
}

#[test]
fn each_kind_of_bad_file_gets_its_cause() {
    for (json, cause) in [
        ("", "empty"),
        (&VERSION_1[..500], "truncated"),
        (
            r#"{"name": "left-pad", "version": "1.0"}"#,
            "lacks \"format\"",
        ),
        ("[1, 2]", "lacks \"format\""),
        (
            r#"{"format": "time_bench", "version": 7, "results": "changed"}"#,
            "version 7 is newer",
        ),
        (
            r#"{"format": "time_bench", "results": []}"#,
            "no valid format version",
        ),
        (
            r#"{"format": "time_bench", "version": 1, "results": [{"name": 5}]}"#,
            "line 1 column",
        ),
        (&VERSION_1.repeat(2), "a second run follows"),
        (&format!("{VERSION_1}test result: ok"), "other text"),
        (
            &format!("\nrunning 0 tests\n{VERSION_1}"),
            "before the saved run at line 3",
        ),
    ] {
        assert!(refusal(json).contains(cause), "{cause}: {}", refusal(json));
    }
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(3 << 30).unwrap();
    let message = Report::load(file.path()).unwrap_err().to_string();
    assert!(message.contains("2 GiB") && message.contains(file.path().to_str().unwrap()));
}

#[test]
fn saving_goes_through_a_link_keeps_the_mode_and_spares_a_device() {
    let report = Report::from_json(VERSION_1).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["run.json", "link"].map(|name| folder.path().join(name));
    std::fs::write(&file, "earlier").unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    report.save(&link).unwrap();
    assert_eq!(Report::load(&file).unwrap(), report);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);

    let socket = folder.path().join("socket");
    std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert!(report.save(&socket).is_err());
    assert!(socket.metadata().unwrap().file_type().is_socket());
}

#[test]
fn saving_to_a_dangling_link_creates_its_target() {
    let report = Report::from_json(VERSION_1).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [file, link, circle] = ["run.json", "link", "circle"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("run.json", &link).unwrap();
    report.save(&link).unwrap();
    assert!(link.is_symlink() && Report::load(file).unwrap() == report);

    std::os::unix::fs::symlink("circle", &circle).unwrap();
    assert!(report.save(&circle).is_err() && circle.is_symlink());
}

#[test]
fn saving_to_an_open_descriptor_adds_to_its_file() {
    let report = Report::from_json(VERSION_1).unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, "earlier\n").unwrap();
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&log);
    report.save(format!("/dev/fd/{descriptor}")).unwrap();
    let expected = format!("earlier\n{}\n", report.to_json());
    assert_eq!(std::fs::read_to_string(&log).unwrap(), expected);
}

fn leaves<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Object(map) => map.values_mut().for_each(|value| leaves(value, found)),
        Value::Array(list) => list.iter_mut().for_each(|value| leaves(value, found)),
        leaf => found.push(leaf),
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn any_names_and_figures_read_back_exactly(name in ".*", phase in ".*", metric in -1e300..1e300_f64) {
        let report = Bench::new(name).loops(1).samples(2).warm_up(0).run(|rec| {
            rec.phase(&phase);
            rec.metric(&phase, metric);
            common::work(rec)
        })?;
        prop_assert_eq!(Report::from_json(&report.to_json())?, report);
    }

    #[test]
    fn a_file_cut_anywhere_is_called_truncated(length in 1..VERSION_1.trim_end().len()) {
        prop_assert!(refusal(&VERSION_1[..length]).contains("truncated"));
    }

    #[test]
    fn a_file_with_odd_values_is_refused_or_usable(edits in prop::collection::vec((any::<prop::sample::Index>(), 0..7_usize), 1..6)) {
        let mut json: Value = serde_json::from_str(VERSION_1)?;
        let mut found = Vec::new();
        leaves(&mut json, &mut found);
        let odd = [0.into(), (-1).into(), 1e308.into(), 1e-308.into(), u32::MAX.into(), u64::MAX.into(), Value::Null];
        for (leaf, value) in edits {
            **leaf.get_mut(&mut found) = odd[value].clone();
        }
        if let Ok(report) = Report::from_json(&json.to_string()) {
            let pooled = Report::pool([report.clone(), report.clone()]);
            let compared = Report::between(pooled, report)?;
            prop_assert!(Report::from_json(&compared.to_json()).is_ok());
            prop_assert!(compared.render(Format::Table).is_ok());
        }
    }
}
