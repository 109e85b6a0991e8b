//! Warnings about the rows of a run. Each names a remedy.

use std::collections::HashSet;

use super::row::ns_per_op;
use super::stolen::kept_share;
use crate::model::{Conditions, Drift, Estimate, Key, Kind, Record, Row, Warning, sort_by};
use crate::stats::median;

/// No core does 200 operations a nanosecond, even counting each byte of a vector as one.
const IMPOSSIBLE_NS: f64 = 0.005;
const UNEVEN_RATIO: f64 = 1.2;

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
        let Some(conditions) = &row.raw.conditions else {
            continue;
        };
        let part = part(row);
        let mut own = vec![work(row, conditions)];
        // With no work to time, all else is noise.
        if !matches!(own[0], Some((Kind::OptimisedAway, _))) {
            own.extend([
                cold_start(row, conditions),
                drift(row).or_else(|| unevenness(row, &spoiled)),
                variation(row, conditions, rows),
                uncounted_events(row, conditions),
                page_faults(row),
            ]);
        }
        for (kind, message) in own.into_iter().flatten() {
            if said.insert(format!("{part}{}", kind.name())) {
                warnings.push(about(kind, part.clone() + &message));
            }
        }
        if row.phase().is_none() {
            for (kind, message) in about_whole(row, conditions) {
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
    let cause = match conditions.set_up_ns? {
        _ if conditions.set_up_sleeps => "the thread sleeps in the untimed set-up",
        EVICTING_NS.. => "the untimed set-up is long enough to empty the caches",
        _ => return None,
    };
    let message = format!(
        "{cause}, so the short operation after it starts cold, and may read several times too \
         high; do the slow part once, before the loop"
    );
    Some((Kind::TooShort, message))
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
        (Kind::UnevenCost, message)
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
        (Kind::EventUnavailable, message)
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
    // A mean that lies by the interval differs only as the machine's speed does.
    let is_clear = |ns: Estimate| !(0.9 * ns.low..=1.1 * ns.high).contains(&ns.mean);
    let whole = row
        .ns_per_op()
        .filter(|&ns| is_uneven(ns) && is_clear(ns))?;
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
    if ns_per_op(&records, row.subject.waits).is_some_and(is_uneven) {
        return Some(varies(ratio));
    }
    let message = format!(
        "one slow sample makes the mean {ratio:.2} times the median; take more samples to tell a \
         rare slow path from a pause of the machine"
    );
    // Between builds, the stretches tell those apart.
    (!row.raw.is_in_turns()).then_some((Kind::UnevenCost, message))
}

/// These hold for all of a row's phases.
fn about_whole(row: &Row, conditions: &Conditions) -> impl Iterator<Item = (Kind, &'static str)> {
    let raw = &row.raw;
    let lacks_cycles = !row.waits() && row.ns_per_op().is_some() && row.cycles_per_op().is_none();
    let doubts = [
        (
            lacks_cycles && raw.share(|r| r.sleeps > 0 && r.slept()) >= 0.25,
            Kind::Slept,
            "the thread slept, so cycles cannot be estimated; go by the time, and declare it with \
             Bench::waits",
        ),
        (
            lacks_cycles && raw.share(|r| r.switches_unknown) > 0.5,
            Kind::Slept,
            "the thread slept or lost the CPU, or this system cannot tell, so cycles cannot be \
             estimated; go by the time, and declare a sleep with Bench::waits",
        ),
        (
            raw.share(Record::has_helpers) >= 0.5 && conditions.confines_threads,
            Kind::ThreadsConfined,
            "it works on several threads, and some are kept to one CPU, as all are that start \
             under Bench::pin or --cpus; give it more CPUs",
        ),
        (
            row.cpus().is_none()
                && raw.share(|record| record.other_threads_ns > 0) >= 0.5
                && !row.figures.counters.is_empty(),
            Kind::NotCounted,
            "other threads ran too, and their allocations and events are not counted; measure \
             their work on its own",
        ),
        (
            raw.records.len() < 6,
            Kind::FewSamples,
            "with fewer than 6 samples the interval is only their range; raise --samples",
        ),
    ];
    (doubts.into_iter()).filter_map(|(holds, kind, message)| holds.then_some((kind, message)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{calm_conditions as calm, preempt, records, row, worker};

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
        assert!(slept.contains("sleeps in the untimed set-up") && slept.ends_with("[too_short]"));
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
    fn a_slow_path_is_told_from_a_preemption_and_from_one_stray_sample() {
        assert_eq!(kinds(10.0, 10, |r| r.ns *= 11.0), ["uneven_cost"]);
        assert_eq!(kinds(10.0, 10, preempt), [""; 0]);
        assert_eq!(kinds(10.0, 1, preempt), [""; 0]);
        let mut stray = records(100, 10.0);
        stray[0].ns *= 90.0;
        assert!(
            warnings_of(&[row(stray)], &calm())[0]
                .message
                .starts_with("one slow sample")
        );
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
        assert_eq!(kinds_of(&rows, &calm()), [""; 0]);
    }

    #[test]
    fn sleeps_and_too_few_samples_are_named() {
        let sleep = |r: &mut Record| (r.sleeps, r.off_cpu_ns, r.cycle_ns) = (1, 9000, None);
        assert_eq!(kinds(10.0, 1, sleep), ["slept"]);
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
        assert_eq!(
            (warnings.len(), warnings[0].kind()),
            (1, "event_unavailable")
        );
        assert!(warnings[0].message.contains("room for cache-misses;"));
    }

    #[test]
    fn where_switches_are_unknown_lost_time_stays_in_the_figures() {
        let mut records = records(100, 10.0);
        for record in &mut records {
            preempt(record);
            (record.preemptions, record.switches_unknown, record.cycle_ns) = (0, true, None);
        }
        let row = row(records);
        assert_eq!(row.figures.ns_per_op.unwrap().mean.round(), 3010.0);
        assert_eq!(kinds_of(&[row], &calm()), ["slept"]);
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
            ["threads_confined", "not_counted"]
        );
    }
}
