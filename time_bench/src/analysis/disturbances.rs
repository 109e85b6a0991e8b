//! What the machine did to a run. Each row lists its own, and the report has one warning for all.

use super::row::pmu_counted_throughout;
use super::{grouped, latency};
use crate::model::{Contents, CyclesSource, Key, Kind, Record, Row, Warning};
use crate::stats::median;

struct Disturbance {
    name: &'static str,
    /// Is given the row, and its fellow workers with itself.
    has_hit: fn(&Row, &[&Row]) -> bool,
    /// What happened, and then what follows from it and what to do.
    cause: &'static str,
    advice: &'static str,
}

impl Disturbance {
    fn has_name(&self, name: &str) -> bool {
        name == self.name || (name, self.name) == ("latency_disturbed", "disturbed_core")
    }
}

const ALL: [Disturbance; 7] = [
    Disturbance {
        name: "preempted",
        has_hit: |row, team| !row.raw.is_in_turns() && was_preempted(row) || lost_its_cpus(team),
        cause: "other tasks took the CPU",
        advice: "the times may be too high; free the CPU",
    },
    Disturbance {
        name: "disturbed_core",
        has_hit: |row, _| shared_its_core(row) || latency::is_disturbed(row),
        cause: "another thread shared the core",
        advice: "the costs may be up to twice too high; run it again, or compare within one run",
    },
    Disturbance {
        name: "migrated",
        has_hit: |row, _| !row.raw.is_in_turns() && has_migrated(row),
        cause: "the thread moved between CPUs",
        advice: "it met cold caches; except on macOS, pin it with --cpus",
    },
    Disturbance {
        name: "sibling_cpus",
        has_hit: |row, _| (row.raw.conditions.iter()).any(|met| met.shares_cores),
        cause: "some workers were hardware threads of one core",
        advice: "they shared its units and caches; use --cpus or CpuSet::one_per_core",
    },
    Disturbance {
        name: "not_pinned",
        has_hit: |row, _| (row.raw.conditions.iter()).any(|met| met.is_unpinned),
        cause: "this system could not pin a thread",
        advice: "a CPU's number is only a name; measure on Linux to choose the CPUs",
    },
    Disturbance {
        name: "kernel_not_counted",
        has_hit: |row, _| {
            row.cycles_source() == Some(CyclesSource::Estimated)
                && row.subject.user_mode_only
                && pmu_counted_throughout(row.records())
        },
        cause: "the PMU could not count time in the kernel",
        advice: "the cycles are estimated; set kernel.perf_event_paranoid to 1",
    },
    Disturbance {
        name: "clocks_disagree",
        has_hit: |row, _| !row.raw.is_in_turns() && clocks_disagree(row),
        cause: "the CPU's counter and the wall clock differed by over 2%",
        advice: "the times are doubtful; run `time_bench doctor`",
    },
];

/// Gives each whole row its disturbances, less those that its benchmark allows.
pub(super) fn find(rows: &mut [Row]) {
    let wholes = (0..rows.len()).filter(|&place| rows[place].phase().is_none());
    let teams = grouped(wholes, |&place| {
        (Key::of_row(&rows[place]).team(), rows[place].side())
    });
    for places in teams {
        let team = Vec::from_iter(places.iter().map(|&place| &rows[place]));
        let found = Vec::from_iter(team.iter().map(|row| of_row(row, &team)));
        for (place, names) in places.into_iter().zip(found) {
            rows[place].figures.disturbances = names;
        }
    }
}

fn of_row(row: &Row, team: &[&Row]) -> Vec<String> {
    let allowed = &row.subject.allowed;
    let mut names = Vec::new();
    for one in &ALL {
        let is_allowed =
            Kind::Machine.is_among(allowed) || allowed.iter().any(|name| one.has_name(name));
        if !is_allowed && (one.has_hit)(row, team) {
            names.push(one.name.to_owned());
        }
    }
    names
}

/// Replaces the report's warnings about the machine with one for all of its rows.
pub(super) fn warn_once(report: &mut Contents) {
    let by_benchmark = grouped(&report.results, |&row| (row.name(), row.step()));
    let mut sentences = Vec::new();
    for one in &ALL {
        let is_hit = |row: &&Row| row.disturbances().iter().any(|name| name == one.name);
        let hit = by_benchmark.iter().filter(|rows| rows.iter().any(is_hit));
        let hit = Vec::from_iter(hit.map(|rows| Key::of_row(rows[0]).id()));
        let during = match hit.len() {
            0 => continue,
            1..=4 => hit.join(", "),
            many => format!("{many} of {} benchmarks", by_benchmark.len()),
        };
        sentences.push(format!("{} during {during}, so {}", one.cause, one.advice));
    }
    let is_stale = |warning: &Warning| warning.kind == Kind::Machine && warning.derived;
    report.warnings.retain(|warning| !is_stale(warning));
    if !sentences.is_empty() {
        report.warnings.push(Warning {
            derived: true,
            ..Warning::general(Kind::Machine, sentences.join(". Also, "))
        });
    }
}

/// In an older saved run, a row may not say what it met.
fn is_watched(row: &Row) -> bool {
    row.raw.conditions.is_some() && !row.waits()
}

fn was_preempted(row: &Row) -> bool {
    let sum = |value: fn(&Record) -> f64| row.records().iter().map(value).sum::<f64>();
    let lost_ns = sum(|record| record.stolen_ns() + record.idle_off_cpu_ns as f64);
    is_watched(row)
        && row.ns_per_op().is_some()
        && (row.raw.share(Record::was_held_up) >= 0.25 || lost_ns > 0.2 * sum(Record::span_ns))
}

/// Workers that share a CPU cannot tell who took it. But if none sleeps, they should have all of it.
fn lost_its_cpus(team: &[&Row]) -> bool {
    let Some(threads) = team[0].subject.threads_per_cpu else {
        return false;
    };
    let (mut on_cpu_ns, mut all_ns) = (0.0, 0.0);
    for record in team.iter().flat_map(|row| row.records()) {
        if record.may_have_slept() {
            return false;
        }
        on_cpu_ns += record.span_ns() - (record.off_cpu_ns + record.idle_off_cpu_ns) as f64;
        all_ns += record.span_ns();
    }
    threads as f64 * on_cpu_ns < 0.85 * all_ns
}

/// Whether the median had to do without calm samples, or with those of one process among several.
fn shared_its_core(row: &Row) -> bool {
    if row.lacks_calm() || row.raw.is_in_turns() {
        return row.lacks_calm();
    }
    let calm = row.figures.calm;
    if row.raw.processes().count() > 1 && calm.is_some_and(|calm| calm.processes.is_some()) {
        return row.counted_processes() == 1;
    }
    let add_cycles = row.raw.conditions.as_ref().and_then(|met| met.add_cycles);
    let slows_adds = row.cycles_source() == Some(CyclesSource::Estimated)
        && add_cycles.is_some_and(|add| (add - 1.0).abs() > 0.005);
    slows_adds || calm.is_some_and(|calm| calm.processes.is_none() && calm.share < 0.5)
}

fn has_migrated(row: &Row) -> bool {
    is_watched(row)
        && row.raw.share(Record::has_helpers) < 0.5
        && row.raw.share(|record| record.migrated) >= 0.05
}

fn clocks_disagree(row: &Row) -> bool {
    let wall_over_counter = median(row.records().iter().filter_map(|record| {
        let is_long_enough = record.ns > 1e6 * (record.pauses + 1) as f64;
        Some(record.wall_ns.filter(|_| is_long_enough)? as f64 / record.span_ns())
    }));
    row.raw.conditions.is_some() && wall_over_counter.is_some_and(|by| (by - 1.0).abs() > 0.02)
}

#[cfg(test)]
mod tests {
    use crate::analysis::analyse;
    use crate::analysis::synthetic::{calm_conditions, preempt, records, report, row};
    use crate::model::{Record, Report, Row};

    /// Of 100 samples at `ns_per_op`, every `nth` is edited.
    fn edited(ns_per_op: f64, nth: usize, edit: fn(&mut Record)) -> Row {
        let mut records = records(100, ns_per_op);
        records.iter_mut().step_by(nth).for_each(edit);
        row(records).with(|own| own.raw.conditions = Some(calm_conditions()))
    }

    fn analysed(row: Row) -> Report {
        analyse(vec![report(vec![row]).into()])
    }

    fn names(row: Row) -> Vec<String> {
        analysed(row).results()[0].disturbances().to_vec()
    }

    #[test]
    fn the_machines_doings_are_named() {
        assert_eq!(names(edited(10.0, 1, |_| {})), [""; 0]);
        assert_eq!(names(edited(10.0, 10, preempt)), ["preempted"]);
        assert_eq!(names(edited(10.0, 1, preempt)), ["preempted"]);
        assert_eq!(names(edited(10.0, 5, |r| r.migrated = true)), ["migrated"]);
        let helped = |r: &mut Record| (r.other_threads_ns, r.migrated) = (9000, true);
        assert_eq!(names(edited(10.0, 1, helped)), [""; 0]);
        let slow_counter = edited(1e4, 1, |r| r.wall_ns = Some(11_000_000));
        assert_eq!(names(slow_counter), ["clocks_disagree"]);

        let mut row = edited(10.0, 1, |_| {});
        let met = row.raw.conditions.as_mut().unwrap();
        (met.add_cycles, met.is_unpinned) = (Some(1.08), true);
        assert_eq!(names(row), ["disturbed_core", "not_pinned"]);
    }

    #[test]
    fn a_run_has_one_warning_however_it_was_put_together() {
        let one = |number: usize| {
            let row = edited(10.0, 1, if number == 0 { |_| {} } else { preempt });
            analysed(row.with(|own| own.subject.name = format!("case{number}")))
        };
        let mut appended = Report::new();
        (0..35).for_each(|number| appended.append(one(number)));
        let pooled = Report::pool((0..35).map(one));
        let compared = Report::between(appended.clone(), pooled.clone()).unwrap();
        for report in [appended, pooled, compared] {
            let all = report
                .warnings()
                .iter()
                .filter(|w| w.kind() != "few_samples");
            let [warning] = Vec::from_iter(all)[..] else {
                panic!("{report}")
            };
            assert_eq!((warning.kind(), warning.name()), ("machine", None));
            assert!(warning.message().contains("during 34 of 35 benchmarks"));
        }
        assert!(one(1).warnings()[0].message().contains("during case1,"));
    }

    #[test]
    fn a_benchmark_may_allow_one_disturbance_or_all() {
        for (allowed, left) in [("preempted", 0), ("machine", 0), ("migrated", 1)] {
            let row =
                edited(10.0, 1, preempt).with(|own| own.subject.allowed = vec![allowed.into()]);
            assert_eq!(analysed(row).warnings().len(), left);
        }
    }
}
