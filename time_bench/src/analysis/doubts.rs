//! Warnings about the rows of a run. Each names a remedy.

use std::collections::HashSet;

use super::row::{ns_per_op, pmu_counted_throughout};
use super::stolen::kept_share;
use crate::model::{
    Conditions, CyclesSource, Drift, Estimate, Key, Kind, Record, Row, Warning, sort_by,
};
use crate::stats::median;

/// No core does 200 operations a nanosecond, even counting each byte of a vector as one.
const IMPOSSIBLE_NS: f64 = 0.005;
const UNEVEN_RATIO: f64 = 1.2;

const NEVER_CALM: &str = "another thread shared the core for all of the wait, so the cost may be up \
    to twice too high, and the interval is widened for that; run it again, or use a whole core";
const NEVER_CALM_IN_TURNS: &str = "another thread shared the core throughout, so both costs may be \
    up to twice too high; the builds took turns on it, so the change holds for a shared core";

/// About one process's surroundings. Turns cancel them, and the interval covers the rest.
const CANCELLED_BY_TURNS: [Kind; 4] = [
    Kind::ClocksDisagree,
    Kind::Migrated,
    Kind::Outlier,
    Kind::Preempted,
];

type Doubt = (Kind, String);

/// Warnings about the rows of one call of a runner.
pub(super) fn about_run(rows: &[&Row]) -> Vec<Warning> {
    // A worker that is held up slows those that wait for it, through no fault of the code.
    let workers = rows.iter().filter(|row| row.cpus().is_some());
    let records = workers.flat_map(|row| row.records());
    let spoiled = HashSet::from_iter(records.filter(|r| r.was_held_up()).map(place));

    let mut said = HashSet::new();
    let mut warnings = Vec::new();
    for row in rows {
        let about = |kind, message| Warning::about(row.name(), row.step(), kind, message);
        warnings.extend(shared_core(row).map(|(kind, message)| about(kind, message.into())));
        let Some(conditions) = &row.raw.conditions else {
            continue;
        };
        let part = part(row);
        let own = [
            work(row, conditions),
            cold_start(row, conditions),
            unevenness(row, &spoiled),
            variation(row, conditions, rows),
            drift(row),
            uncounted_events(row, conditions),
            page_faults(row),
        ];
        for (kind, message) in own.into_iter().flatten() {
            if said.insert(format!("{part}{}", kind.name())) {
                warnings.push(about(kind, part.clone() + &message));
            }
        }
        if row.phase().is_none() {
            for (kind, message) in surroundings(row, conditions) {
                warnings.push(about(kind, message.into()));
            }
        }
        let events = conditions.unavailable_events.iter();
        warnings.extend(events.map(|message| Warning::general(Kind::EventUnavailable, message)));
        if row.subject.settings.contains_key("build") {
            let message = "this is a debug build, so the figures say little; build with --release";
            warnings.push(Warning::general(Kind::DebugBuild, message));
        }
    }
    if rows[0].raw.is_in_turns() {
        warnings.retain(|warning| !CANCELLED_BY_TURNS.contains(&warning.kind));
    }
    warnings
}

/// The workers' records of one sample share this.
fn place(record: &Record) -> (u32, u32) {
    (record.process, record.sample)
}

/// Such as `arm quick: phase read: `.
fn part(row: &Row) -> String {
    let mut text = String::new();
    for (what, name) in [
        ("arm", row.arm()),
        ("role", row.role()),
        ("phase", row.phase()),
    ] {
        text.extend(name.map(|name| format!("{what} {name}: ")));
    }
    text
}

fn shared_core(row: &Row) -> Option<(Kind, &'static str)> {
    if row.phase().is_some() {
        return None;
    }
    if row.raw.is_in_turns() {
        return (row.lacks_calm()).then_some((Kind::DisturbedCore, NEVER_CALM_IN_TURNS));
    }
    if row.lacks_calm() {
        return Some((Kind::DisturbedCore, NEVER_CALM));
    }
    let calm = row.figures.calm;
    if row.raw.processes().count() > 1 && calm.is_some_and(|calm| calm.processes.is_some()) {
        let message = "the core was calm in only one process, so the interval does not cover \
            others; run it again";
        return (row.counted_processes() == 1).then_some((Kind::OneProcess, message));
    }
    let is_shared = calm.is_some_and(|calm| calm.processes.is_none() && calm.share < 0.5);
    let add_cycles = row.raw.conditions.as_ref().and_then(|met| met.add_cycles);
    let slows_adds = row.cycles_source() == Some(CyclesSource::Estimated)
        && add_cycles.is_some_and(|add| (add - 1.0).abs() > 0.005);
    let message = "another thread seems to share the core, which makes code take more cycles; \
        compare within one run, or use a whole core";
    (is_shared || slows_adds).then_some((Kind::DisturbedCore, message))
}

/// Whether the mean and the median tell different stories.
pub(crate) fn is_uneven(ns: Estimate) -> bool {
    !(1.0 / UNEVEN_RATIO..=UNEVEN_RATIO).contains(&(ns.mean / ns.median))
}

/// Whether the loop did the work asked of it, and enough of it for the clock.
fn work(row: &Row, conditions: &Conditions) -> Option<Doubt> {
    let typical = |value: fn(&Record) -> f64| median(row.raw.records.iter().map(value));
    let (ops, missing) = (
        typical(|r| r.ops as f64)?,
        typical(|r| r.missing_ops as f64)?,
    );
    let is_whole = row.subject.phase.is_none();
    let ns = row.figures.ns_per_op.map_or(0.0, |ns| ns.median);
    let stretch_ns = typical(|r| r.ns / (r.pauses + 1) as f64)?;
    let stretch_ops = typical(|r| r.ops as f64 / (r.pauses + 1) as f64)?;
    let own_clock = row.raw.records[0].wall_ns.is_some();

    if is_whole && missing > 0.0 {
        let loops = ops + missing;
        let message = format!(
            "the loop did {ops:.0} of the {loops:.0} operations asked, and the figures are for those; \
             loop rec.loops() times, or set Bench::loops"
        );
        Some((Kind::FewerOps, message))
    } else if is_whole && !row.subject.is_paced() && ns < IMPOSSIBLE_NS && stretch_ops >= 1000.0 {
        let message = "the loop takes no time, so the compiler has removed the work; pass its \
            inputs and its result through std::hint::black_box";
        Some((Kind::OptimisedAway, message.into()))
    } else if ops > 0.0 && (ns == 0.0 || own_clock && stretch_ns < 10.0 * conditions.timer_ns) {
        let message = "the timed stretches are too short for the clock to measure well; raise the \
            loops, or do more between pauses";
        Some((Kind::TooShort, message.into()))
    } else if is_whole && ns < 1.3 * conditions.floor_ns {
        let message = format!(
            "costs about as much as an empty loop ({:.2} ns), which may be all that is measured; \
             check that the work is there, and do several operations a pass",
            conditions.floor_ns
        );
        Some((Kind::AtFloor, message))
    } else {
        None
    }
}

/// Whether the untimed set-up leaves the core cold, for a stretch too short to make up for that.
fn cold_start(row: &Row, conditions: &Conditions) -> Option<Doubt> {
    /// Waking up and filling the nearest caches again takes some microseconds.
    const WARMED_NS: f64 = 100e3;
    /// In this time a set-up can go through more memory than a core's own caches hold.
    const EVICTING_NS: f64 = 1e6;
    let stretch_ns = median(row.records().iter().map(|r| r.ns / (r.pauses + 1) as f64))?;
    if row.phase().is_some() || stretch_ns > WARMED_NS {
        return None;
    }
    let (kind, cause) = match conditions.set_up_ns? {
        _ if conditions.set_up_sleeps => (Kind::Slept, "the thread sleeps in the untimed set-up"),
        EVICTING_NS.. => (
            Kind::TooShort,
            "the untimed set-up is long enough to empty the caches",
        ),
        _ => return None,
    };
    let message = format!(
        "{cause}, so the short operation after it starts cold, and may read several times too \
         high; do the slow part once, before the loop"
    );
    Some((kind, message))
}

/// Whether the calls did the same thing.
fn variation(row: &Row, conditions: &Conditions, run: &[&Row]) -> Option<Doubt> {
    if row.subject.phase.is_none() && conditions.amounts_vary {
        let message = "the bytes or elements of an operation differ between calls, so there is no \
            rate for them; give every call the same, or count each as an operation";
        return Some((Kind::VaryingAmount, message.into()));
    }
    let key = Key {
        phase: None,
        ..Key::of_row(row)
    };
    let whole = run.iter().find(|other| Key::of_row(other) == key)?;
    let (found, samples) = (row.records().len(), whole.records().len());
    (1..samples).contains(&found).then(|| {
        let message = format!(
            "it occurs in {found} of {samples} samples, and its figures are for those alone; go by \
             the mean of the whole"
        );
        (Kind::RarePhase, message)
    })
}

/// The kernel changes groups of events only every few milliseconds, so a short run can miss some.
fn uncounted_events(row: &Row, conditions: &Conditions) -> Option<Doubt> {
    let own_clock = row.raw.records.first()?.wall_ns.is_some();
    let events = conditions.opened_events.iter().map(String::as_str);
    let missed = Vec::from_iter(events.filter(|event| !row.figures.counters.contains_key(*event)));
    let has_ops = row.raw.records.iter().any(|record| record.ops > 0);
    (row.subject.phase.is_none() && own_clock && has_ops && !missed.is_empty()).then(|| {
        let message = format!(
            "the PMU never had room for {}; ask for fewer events, measure for longer, and on a \
             hybrid chip pin the run with --cpus",
            missed.join(", ")
        );
        (Kind::EventMissed, message)
    })
}

fn drift(row: &Row) -> Option<Doubt> {
    let what = match row.raw.drift? {
        Drift::Rises(by) => format!(
            "the last samples cost {by:.1} times the first, so the figure depends on how long it ran"
        ),
        Drift::Collapsed(by) => format!(
            "the first calls cost {by:.1} times the samples, as when a body uses up its input"
        ),
        Drift::Falls => {
            return Some((
                Kind::Drifting,
                "the cost was still falling when warm-up ended; give it longer with --warm-up"
                    .into(),
            ));
        }
    };
    Some((
        Kind::Drifting,
        what + "; give each operation a fresh input with iter_with",
    ))
}

fn page_faults(row: &Row) -> Option<Doubt> {
    /// The least that a fault costs.
    const FAULT_NS: f64 = 250.0;
    let share = median(
        row.raw
            .records
            .iter()
            .map(|r| r.page_faults as f64 * FAULT_NS / r.ns),
    )?;
    let each = median(
        row.raw
            .records
            .iter()
            .filter_map(|r| r.per_op(r.page_faults as f64)),
    )?;
    (row.subject.phase.is_none() && !row.subject.waits && row.figures.ns_per_op.is_some() && share > 0.03).then(|| {
        let message = format!(
            "an operation takes {each:.2} page faults, and whether it does can depend on what was \
             allocated before it; reuse the memory, or fix the allocator's thresholds"
        );
        (Kind::PageFaults, message)
    })
}

fn unevenness(row: &Row, spoiled: &HashSet<(u32, u32)>) -> Option<Doubt> {
    let whole = row.ns_per_op().filter(|&ns| is_uneven(ns))?;
    let varies = |ratio: f64| {
        let cause = match ratio > 1.0 {
            true => "as with a rare slow path, or a limit on the rate",
            false => "as when some operations are much cheaper than most",
        };
        let message = format!(
            "the mean is {ratio:.2} times the median, so the cost varies, {cause}; go by the mean"
        );
        (Kind::UnevenCost, message)
    };
    if row.stretch_operations().is_some() && spoiled.is_empty() {
        return Some(varies(whole.mean / whole.median));
    }
    let unspoiled = row
        .raw
        .records
        .iter()
        .filter(|r| !spoiled.contains(&place(r)));
    let mut records: Vec<Record> = unspoiled.cloned().collect();
    let ns = ns_per_op(&records, row.subject.waits).filter(|&ns| is_uneven(ns))?;
    let ratio = ns.mean / ns.median;

    let kept = kept_share(&records, row.subject.waits);
    sort_by(&mut records, &|a, b| {
        (a.ns * kept(a)).total_cmp(&(b.ns * kept(b)))
    });
    records.pop();
    Some(
        if ns_per_op(&records, row.subject.waits).is_some_and(is_uneven) {
            varies(ratio)
        } else {
            let message = format!(
                "one slow sample makes the mean {ratio:.2} times the median; take more samples \
             to tell a rare slow path from a pause of the machine"
            );
            (Kind::Outlier, message)
        },
    )
}

/// What the machine did to the run. These hold no figures, so that a table can group them.
fn surroundings(row: &Row, conditions: &Conditions) -> impl Iterator<Item = (Kind, &'static str)> {
    let records = &row.raw.records;
    let share = |test: fn(&Record) -> bool| {
        records.iter().filter(|record| test(record)).count() as f64 / records.len() as f64
    };
    let sum = |value: fn(&Record) -> f64| records.iter().map(value).sum::<f64>();
    let computes = !row.subject.waits && row.figures.ns_per_op.is_some();
    let mostly_held_up = computes && share(Record::was_held_up) >= 0.25;
    let often_held_up =
        computes && sum(|r| r.stolen_ns() + r.idle_off_cpu_ns as f64) > 0.2 * sum(Record::span_ns);
    let has_helpers = share(Record::has_helpers) >= 0.5;
    let estimated = row.figures.cycles_source == Some(CyclesSource::Estimated);
    let wall_over_counter = median((records.iter()).filter_map(|record| {
        let long_enough = record.ns > 1e6 * (record.pauses + 1) as f64;
        Some(record.wall_ns.filter(|_| long_enough)? as f64 / record.span_ns())
    }));

    let doubts = [
        (
            mostly_held_up,
            Kind::Preempted,
            "other tasks took the CPU in many samples, which inflates the times; free the CPU, or \
             use shorter samples",
        ),
        (
            often_held_up && !mostly_held_up,
            Kind::Preempted,
            "other tasks took the CPU at times; the figures leave that time out, but not what it \
             did to the caches; free the CPU",
        ),
        (
            !row.subject.waits && !has_helpers && share(|record| record.migrated) >= 0.05,
            Kind::Migrated,
            "the thread moved between CPUs during samples; except on macOS, pin it with --cpus or \
             Bench::pin",
        ),
        (
            computes
                && row.figures.cycles_per_op.is_none()
                && share(|r| r.sleeps > 0 && r.slept()) >= 0.25,
            Kind::Slept,
            "the thread slept, so cycles cannot be estimated; go by the time, and declare it with \
             Bench::waits",
        ),
        (
            conditions.is_unpinned,
            Kind::NotPinned,
            "this system cannot pin a thread, so it ran on any CPU, and a worker's CPU number is \
             only a name; measure on Linux to choose the CPUs",
        ),
        (
            row.figures.cycles_per_op.is_none() && share(|r| r.switches_unknown) > 0.5 && computes,
            Kind::Slept,
            "the thread slept or lost the CPU, or this system cannot tell, so cycles cannot be \
             estimated; go by the time, and declare a sleep with Bench::waits",
        ),
        (
            has_helpers && conditions.confines_threads,
            Kind::ThreadsConfined,
            "it works on several threads, and some are kept to one CPU, as all are that start \
             under Bench::pin or --cpus; give it more CPUs",
        ),
        (
            row.cpus().is_none()
                && share(|record| record.other_threads_ns > 0) >= 0.5
                && !row.figures.counters.is_empty(),
            Kind::ThreadsNotCounted,
            "other threads ran too, and their allocations and events are not counted; measure \
             their work on its own",
        ),
        (
            estimated && row.subject.user_mode_only && pmu_counted_throughout(records),
            Kind::KernelNotCounted,
            "the PMU may not count time in the kernel, so the cycles are estimated instead; set \
             kernel.perf_event_paranoid to 1",
        ),
        (
            row.figures
                .counters
                .values()
                .any(|counter| counter.counted_share < 0.99),
            Kind::Multiplexed,
            "the events took turns on the PMU, so their counts are scaled; ask for fewer at once, \
             and on a hybrid chip pin the run with --cpus",
        ),
        (
            wall_over_counter.is_some_and(|ratio| (ratio - 1.0).abs() > 0.02),
            Kind::ClocksDisagree,
            "the CPU's counter and the wall clock differ by over 2%; run `time_bench doctor`",
        ),
        (
            records.len() < 6,
            Kind::FewSamples,
            "with fewer than 6 samples the interval is only their range; raise --samples",
        ),
    ];
    (doubts.into_iter()).filter_map(|(holds, kind, message)| holds.then_some((kind, message)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, row, worker};

    fn calm() -> Conditions {
        Conditions {
            timer_ns: 20.0,
            floor_ns: 0.25,
            add_cycles: Some(1.002),
            ..Conditions::default()
        }
    }

    fn warnings_of(rows: &[Row], conditions: &Conditions) -> Vec<Warning> {
        let mut rows = rows.to_vec();
        for row in &mut rows {
            row.raw.conditions = Some(conditions.clone());
        }
        about_run(&Vec::from_iter(&rows))
    }

    fn kinds_of(rows: &[Row], conditions: &Conditions) -> Vec<String> {
        let warnings = warnings_of(rows, conditions);
        warnings.iter().map(|w| w.kind().to_owned()).collect()
    }

    /// The warnings for 100 samples at `ns_per_op`, after `edit` on every `nth`.
    fn kinds(ns_per_op: f64, nth: usize, edit: fn(&mut Record)) -> Vec<String> {
        let mut records = records(100, ns_per_op);
        records.iter_mut().step_by(nth).for_each(edit);
        kinds_of(&[row(records)], &calm())
    }

    fn preempt(record: &mut Record) {
        record.ns += 3e6;
        record.wall_ns = Some(record.ns as u64);
        (record.off_cpu_ns, record.preemptions) = (3_000_000, 1);
    }

    #[test]
    fn a_clean_run_has_no_warning() {
        assert_eq!(kinds(10.0, 1, |_| {}), [""; 0]);
    }

    #[test]
    fn missing_work_is_named() {
        assert_eq!(kinds(0.0, 1, |_| {}), ["optimised_away"]);
        assert_eq!(kinds(0.3, 1, |_| {}), ["at_floor"]);
        assert_eq!(
            kinds(10.0, 1, |r| (r.ops, r.missing_ops) = (10, 990)),
            ["fewer_ops"]
        );
        assert_eq!(
            kinds(10.0, 1, |r| (r.ops, r.missing_ops) = (0, 1000)),
            ["fewer_ops"]
        );
        assert_eq!(kinds(10.0, 1, |r| r.pauses = 999), ["too_short"]);
        assert_eq!(kinds(0.0, 1, |r| r.pauses = 999), ["too_short"]);
    }

    #[test]
    fn a_set_up_that_leaves_a_short_operation_cold_is_named() {
        let said = |set_up_ns, set_up_sleeps, ns_per_op| {
            let conditions = Conditions {
                set_up_ns: Some(set_up_ns),
                set_up_sleeps,
                ..calm()
            };
            let warnings = warnings_of(&[row(records(9, ns_per_op))], &conditions);
            String::from_iter(warnings.iter().map(Warning::to_string))
        };
        let (slept, evicted) = (said(5e6, true, 2.0), said(5e6, false, 2.0));
        assert!(slept.contains("sleeps in the untimed set-up") && slept.ends_with("[slept]"));
        assert!(evicted.contains("empty the caches") && evicted.ends_with("[too_short]"));
        assert_eq!(said(5e3, false, 2.0), "");
        assert_eq!(said(1e8, true, 5000.0), "");
    }

    #[test]
    fn each_arm_gets_its_own_warning_however_alike_their_names() {
        let arm = |name: &str| row(records(9, 0.0)).with(|own| own.subject.arm = Some(name.into()));
        let kinds = kinds_of(&[arm("v1"), arm("v2")], &calm());
        assert_eq!(kinds, ["optimised_away"; 2]);
    }

    #[test]
    fn a_shared_core_casts_doubt_on_the_costs_of_builds_in_turns_and_not_on_the_change() {
        for (turn, expected) in [(Some(0), NEVER_CALM_IN_TURNS), (None, NEVER_CALM)] {
            let mut row = row(records(9, 10.0));
            row.raw.records[0].turn = turn;
            row.figures.calm.get_or_insert_default().processes = Some(0);
            assert_eq!(warnings_of(&[row], &calm())[0].message, expected);
        }
    }

    #[test]
    fn a_slow_path_is_told_from_a_preemption_and_from_one_stray_sample() {
        assert_eq!(kinds(10.0, 10, |r| r.ns *= 11.0), ["uneven_cost"]);
        assert_eq!(kinds(10.0, 10, preempt), ["preempted"]);
        assert_eq!(kinds(10.0, 1, preempt), ["preempted"]);
        assert_eq!(kinds(10.0, 100, |r| r.ns *= 90.0), ["outlier"]);
    }

    #[test]
    fn waiting_for_a_preempted_worker_is_not_uneven_cost() {
        let mut rows = [0, 1].map(|cpu| worker("0-1", cpu, "lock", 10.0, 0.0));
        for sample in [2, 5] {
            preempt(&mut rows[0].raw.records[sample]);
            rows[1].raw.records[sample].ns += 3e6;
            rows[1].raw.records[sample].wall_ns = None;
        }
        rows.iter_mut().for_each(crate::analysis::row::summarise);
        assert_eq!(kinds_of(&rows, &calm()), ["preempted"]);
    }

    #[test]
    fn the_machines_doings_are_named() {
        assert_eq!(kinds(10.0, 5, |r| r.migrated = true), ["migrated"]);
        let sleep = |r: &mut Record| (r.sleeps, r.off_cpu_ns, r.cycle_ns) = (1, 9000, None);
        assert_eq!(kinds(10.0, 1, sleep), ["slept"]);
        assert_eq!(
            kinds(1e4, 1, |r| r.wall_ns = Some(11_000_000)),
            ["clocks_disagree"]
        );
        assert_eq!(
            kinds(10.0, 2, |r| r.counters = [("branches".into(), 1.0)].into()),
            ["multiplexed"]
        );
        let shared_core = Conditions {
            add_cycles: Some(1.08),
            ..calm()
        };
        assert_eq!(
            kinds_of(&[row(records(9, 10.0))], &shared_core),
            ["disturbed_core"]
        );
        assert_eq!(kinds_of(&[row(records(5, 10.0))], &calm()), ["few_samples"]);
    }

    #[test]
    fn an_event_that_never_had_its_turn_is_named() {
        let mut records = records(9, 10.0);
        for record in &mut records {
            record.counters.insert("branches".into(), 1.0);
        }
        let opened = Conditions {
            opened_events: vec!["branches".into(), "cache-misses".into()],
            ..calm()
        };
        let warnings = warnings_of(&[row(records)], &opened);
        assert_eq!((warnings.len(), warnings[0].kind()), (1, "event_missed"));
        assert!(warnings[0].message.contains("room for cache-misses;"));
    }

    #[test]
    fn where_switches_are_unknown_lost_time_stays_in_the_figures() {
        let mut records = records(100, 10.0);
        for record in &mut records {
            preempt(record);
            (record.preemptions, record.switches_unknown, record.cycle_ns) = (0, true, None);
        }
        let (row, is_unpinned) = (row(records), true);
        assert_eq!(row.figures.ns_per_op.unwrap().mean.round(), 3010.0);
        let unpinned = Conditions {
            is_unpinned,
            ..calm()
        };
        assert_eq!(kinds_of(&[row], &unpinned), ["not_pinned", "slept"]);
    }

    #[test]
    fn page_faults_and_other_threads_are_named() {
        assert_eq!(kinds(10.0, 1, |r| r.page_faults = 5), ["page_faults"]);
        let helped = |r: &mut Record| (r.other_threads_ns, r.migrated) = (9000, true);
        assert_eq!(kinds(10.0, 1, helped), [""; 0]);
        let mut counted = records(9, 10.0);
        for record in &mut counted {
            helped(record);
            record.counters.insert("allocations".into(), 1.0);
        }
        let confined = Conditions {
            confines_threads: true,
            ..calm()
        };
        assert_eq!(
            kinds_of(&[row(counted)], &confined),
            ["threads_confined", "threads_not_counted"]
        );
    }
}
