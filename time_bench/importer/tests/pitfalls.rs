//! A default run: its further processes, and the warnings that keep its figures honest.

use std::process::Command;

use time_bench::{CpuSet, Report};

struct Run {
    code: Option<i32>,
    report: Report,
    folder: tempfile::TempDir,
}

impl Run {
    fn of(line: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_pitfalls"));
        command
            .args(["--bench", "--output=json"])
            .args(line.split(' '));
        let output = command.current_dir(&folder).output().unwrap();
        let report = Report::from_json(std::str::from_utf8(&output.stdout).unwrap()).unwrap();
        Self {
            code: output.status.code(),
            report,
            folder,
        }
    }

    fn processes(&self) -> usize {
        self.report.results()[0].records().last().unwrap().process() as usize + 1
    }

    fn warns(&self, kind: &str) -> bool {
        self.report
            .warnings()
            .iter()
            .any(|warning| warning.kind() == kind)
    }
}

#[test]
fn a_default_run_takes_in_fresh_processes_and_its_json_is_all_that_stdout_has() {
    let run = Run::of("prints");
    let set_ups = run.folder.path().join("set_ups").metadata().unwrap().len();
    assert!(run.processes() >= 6 && run.processes() == set_ups as usize);
    assert!(
        run.report
            .to_string()
            .contains("cover the differences between processes")
    );
}

#[test]
fn one_process_or_a_fixed_number_of_samples_means_just_that() {
    for flags in ["--processes 1 --time 1ms", "--samples 9"] {
        let run = Run::of(&format!("prints {flags}"));
        assert!(run.processes() == 1 && !run.warns("one_process"));
        assert!(
            run.report
                .to_string()
                .contains("leave out the differences between processes")
        );
    }
}

#[test]
fn what_cannot_be_repeated_is_measured_once_with_a_note() {
    for name in ["once", "dear"] {
        let run = Run::of(&format!("{name} --time 1ms"));
        assert!(
            run.code == Some(0) && run.processes() == 1 && run.warns("one_process"),
            "{name}"
        );
    }
}

#[test]
fn a_cost_that_does_not_hold_steady_is_warned_of() {
    assert!(
        Run::of("drift/grows").warns("drifting") && Run::of("drift/runs_out").warns("drifting")
    );
    assert!(!Run::of("prints").warns("drifting"));
}

#[test]
fn warm_up_can_be_a_duration() {
    let json: serde_json::Value = serde_json::from_str(
        &Run::of("prints --processes 1 --time 1ms --warm-up 80ms")
            .report
            .to_json(),
    )
    .unwrap();
    assert!(json["results"][0]["warm_up_ns"].as_u64() >= Some(80_000_000));
}

#[test]
fn other_threads_are_named_and_pinning_them_is_not_advised() {
    let free = Run::of("threads --processes 1 --time 1ms");
    assert!(free.warns("not_counted") && !free.report.to_string().contains("moved between CPUs"));
    let allowed = CpuSet::allowed().unwrap();
    if allowed.len() > 1 {
        let confined = Run::of(&format!(
            "threads --processes 1 --time 1ms --cpus {}",
            allowed.first(1).unwrap()
        ));
        assert!(confined.warns("threads_confined") && !free.warns("threads_confined"));
    }
}

#[test]
fn page_faults_are_recorded() {
    let json: serde_json::Value =
        serde_json::from_str(&Run::of("faults --samples 2").report.to_json()).unwrap();
    assert!(json["results"][0]["records"][0]["page_faults"].as_u64() > Some(0));
}

#[test]
fn two_results_of_one_name_are_an_error() {
    let run = Run::of("twin --time 1ms");
    assert_eq!((run.code, run.report.results().len()), (Some(1), 1));
    assert_eq!(
        run.report.results()[0].ns_per_op().unwrap().high().round(),
        100.0
    );
}
