//! A row's estimates, from its records.

use super::calm::{self, Choice};
use super::long_run::{self, LongRun};
use super::stolen::kept_share;
use crate::model::{
    CYCLES, Counter, CyclesSource, Estimate, INSTRUCTIONS, Named, Record, Row, SortedMap,
};
use crate::stats::sorted;

/// Less than this is the clock's jitter, divided by billions of operations that never ran.
const NOISE_NS: f64 = 1e-6;

/// Where a long run and the samples differ by more than this factor, those had not settled, as when
/// a cache or a queue takes long to fill. The long run then gives the median, and the interval
/// reaches to them.
const SETTLED_SHARE: f64 = 0.6;

/// Fills in every estimate of `row` from its records.
pub(crate) fn summarise(row: &mut Row) {
    let (calm, choice) = calm::assess(
        &row.subject,
        &row.raw,
        row.figures.calm.map(|calm| calm.width),
    );
    row.figures.calm = calm;
    let (records, choice) = (&row.raw.records, choice.as_ref());
    let kept = kept_share(records, row.subject.waits);
    let ns = cost(records, choice, |r| Some(r.ns), kept).filter(|ns| ns.median > NOISE_NS);
    // Whatever follows from a time that the clock could not see is as unknown as the time.
    let timed = ns.is_some();
    let ticks = cost(records, choice, |r| r.ticks, kept).filter(|_| timed);
    let cycles = cycles_per_op(records, choice, row.subject.user_mode_only)
        .filter(|_| timed && !row.subject.waits);
    let (cycles, source) = cycles.unzip();

    let least = share_left_by_calm(row);
    let long_run = long_run::of(row).filter(|_| timed);
    row.figures.stretch_operations = long_run.map(|long| long.operations);
    let dearer = (long_run.zip(ns)).map_or(1.0, |(long, ns)| long.ns_per_op / ns.mean);
    let settled = (long_run.zip(ns)).map_or(1.0, |(long, ns)| settling(long, ns));
    let widened = |cost: Estimate| Estimate {
        median: cost.median * settled,
        low: cost.low * least * settled.min(1.0),
        high: cost.high * settled.max(1.0),
        mean: cost.mean * dearer,
    };
    [
        row.figures.ns_per_op,
        row.figures.tsc_per_op,
        row.figures.cycles_per_op,
    ] = [ns, ticks, cycles].map(|cost| cost.map(widened));
    row.figures.cycles_source = source;
    row.figures.asleep_share =
        asleep_share(records).filter(|_| source.is_some() && row.subject.cpus.is_some());
    row.figures.latency_ns = super::latency::percentiles(&[row]);

    let rate =
        |amount: Option<u64>, scale: f64| row.figures.ns_per_op?.rate_of(amount? as f64 * scale);
    (row.figures.gb_per_s, row.figures.elements_per_s) = (
        rate(row.subject.bytes, 1.0),
        rate(row.subject.elements, 1e9),
    );

    let ipc = |r: &Record| {
        Some((
            r.process,
            r.counter(INSTRUCTIONS)? / r.counter(CYCLES).filter(|&c| c > 0.0)?,
        ))
    };
    row.figures.ipc = Estimate::of(chosen(records, choice).filter_map(ipc)).filter(|_| timed);
    row.figures.counters = counters(records);
    row.figures.metrics = by_name(records, |r| &r.metrics)
        .filter_map(|(name, values)| {
            let values = values
                .iter()
                .map(|(record, value)| (record.process, *value));
            Some((name.to_owned(), Estimate::of(values)?))
        })
        .collect();
}

/// What the median of the samples, which cost `ns`, is to be multiplied by.
fn settling(long: LongRun, ns: Estimate) -> f64 {
    let is_cheaper = long.ns_per_op < SETTLED_SHARE * ns.median;
    let is_dearer = long.is_steady && ns.mean.max(ns.median) < SETTLED_SHARE * long.ns_per_op;
    match is_cheaper || is_dearer {
        true => long.ns_per_op / ns.median,
        false => 1.0,
    }
}

/// `None` for less than 1%.
fn asleep_share(records: &[Record]) -> Option<f64> {
    let asleep_ns: f64 = records.iter().map(Record::asleep_ns).sum();
    let all_ns: f64 = records.iter().map(|record| record.ns).sum();
    Some(asleep_ns / all_ns).filter(|&share| share >= 0.01)
}

/// The figures that `row` would have with only these of its records.
pub(crate) fn part_of(row: &Row, records: &[Record]) -> Row {
    let mut part = Row {
        subject: row.subject.clone(),
        ..Row::default()
    };
    (part.figures.calm, part.raw.records) = (row.figures.calm, records.to_vec());
    summarise(&mut part);
    part
}

/// Where calm never came, how little of the cost a calm core might have left. Code that needs the
/// core's whole width is slowed as much as the probe.
fn share_left_by_calm(row: &Row) -> f64 {
    let widths = sorted(
        row.raw
            .records
            .iter()
            .filter_map(|record| record.core_width),
    );
    match (row.figures.calm, widths.get(widths.len() / 10)) {
        (Some(calm), Some(narrow)) if row.lacks_calm() => (narrow / calm.width).clamp(0.25, 1.0),
        _ => 1.0,
    }
}

pub(super) fn chosen<'a>(
    records: &'a [Record],
    choice: Option<&'a Choice>,
) -> impl Iterator<Item = &'a Record> {
    let is_chosen = move |at: usize| choice.is_none_or(|choice| choice.is_calm[at]);
    (0..records.len())
        .filter(move |&at| is_chosen(at))
        .map(|at| &records[at])
}

/// The time of an operation, by all of `records`.
pub(crate) fn ns_per_op(records: &[Record], waits: bool) -> Option<Estimate> {
    cost(records, None, |r| Some(r.ns), kept_share(records, waits))
        .filter(|ns| ns.median > NOISE_NS)
}

fn cycles_per_op(
    records: &[Record],
    choice: Option<&Choice>,
    user_mode_only: bool,
) -> Option<(Estimate, CyclesSource)> {
    let from = |source| {
        // The few samples that did not sleep, or had a counter, would describe only themselves.
        let known = records.iter().filter_map(|r| r.cycles(source)).count();
        let cycles = cost(records, choice, |r| r.cycles(source), |_| 1.0);
        Some((cycles.filter(|_| known * 2 > records.len())?, source))
    };
    match (from(CyclesSource::Pmu), from(CyclesSource::Estimated)) {
        (Some(pmu), Some(estimated))
            if !pmu_counted_throughout(records)
                || user_mode_only && pmu.0.median < 0.9 * estimated.0.median =>
        {
            Some(estimated)
        }
        (pmu, estimated) => pmu.or(estimated),
    }
}

/// Two groups of events each have the PMU for about half the time. The bound is far from that, so
/// that the source of the cycles is the same from run to run.
pub(super) fn pmu_counted_throughout(records: &[Record]) -> bool {
    let counted: f64 = records.iter().map(|r| r.counted_share(CYCLES)).sum();
    counted > 0.9 * records.len() as f64
}

/// A cost per operation. One that is typically zero was not measured, however cheap the work.
///
/// With a choice, the median is that of the calm samples. The mean still holds every sample, so
/// that no slow path is lost, less what a busy sibling added.
fn cost(
    records: &[Record],
    choice: Option<&Choice>,
    total: impl Fn(&Record) -> Option<f64>,
    kept: impl Fn(&Record) -> f64,
) -> Option<Estimate> {
    // In a kernel log a run is one record, which may not say how many operations it had.
    let counts_once = records.len() > 1
        && records
            .windows(2)
            .all(|two| two[0].process != two[1].process);
    let (mut sum, mut ops) = (0.0, 0.0);
    for (at, record) in records.iter().enumerate() {
        if let Some(total) = total(record) {
            let weight = if counts_once {
                1.0 / record.ops.max(1) as f64
            } else {
                1.0
            };
            sum += weight * total * kept(record) / choice.map_or(1.0, |choice| choice.slowdown[at]);
            ops += weight * record.ops as f64;
        }
    }
    let each = |record: &Record| {
        Some((
            record.process,
            record.per_op(total(record)? * kept(record))?,
        ))
    };
    let typical = Estimate::of(chosen(records, choice).filter_map(each))?;
    Estimate {
        mean: sum / ops,
        ..typical
    }
    .finite()
    .filter(|estimate| estimate.median > 0.0)
}

fn events_per_op(counts: &[(&Record, f64)]) -> Option<Estimate> {
    let each = |(record, count): &(&Record, f64)| Some((record.process, record.per_op(*count)?));
    let sum: f64 = counts.iter().map(|(_, count)| count).sum();
    let ops: f64 = counts.iter().map(|(record, _)| record.ops as f64).sum();
    Estimate {
        mean: sum / ops,
        ..Estimate::of(counts.iter().filter_map(each))?
    }
    .finite()
}

fn counters(records: &[Record]) -> Named<Counter> {
    let counter = |(name, counts): (&str, Vec<(&Record, f64)>)| {
        let counted: f64 = counts.iter().map(|(r, _)| r.counted_share(name)).sum();
        let counter = Counter {
            per_op: events_per_op(&counts)?,
            counted_share: counted / records.len() as f64,
        };
        Some((name.to_owned(), counter))
    };
    by_name(records, |r| &r.counters)
        .filter_map(counter)
        .collect()
}

fn by_name(
    records: &[Record],
    values: fn(&Record) -> &Named<f64>,
) -> impl Iterator<Item = (&str, Vec<(&Record, f64)>)> {
    let mut named: SortedMap<&str, Vec<_>> = SortedMap::new();
    for record in records {
        for (name, value) in values(record).iter() {
            named.or_insert(name, Vec::new()).push((record, *value));
        }
    }
    named.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, row};
    use crate::model::Piece;

    fn with_pmu(cycles: f64, user_mode_only: bool) -> Row {
        let mut row = row(records(20, 10.0));
        row.subject.user_mode_only = user_mode_only;
        for record in &mut row.raw.records {
            record.counters = [
                (CYCLES.into(), cycles * 1000.0),
                (INSTRUCTIONS.into(), 82_000.0),
            ]
            .into();
        }
        summarise(&mut row);
        row
    }

    #[test]
    fn ticks_cycles_and_rates_are_each_their_own() {
        let mut row = row(records(20, 10.0));
        (row.subject.bytes, row.subject.elements) = (Some(64), Some(8));
        summarise(&mut row);
        let figures = [
            row.figures.ns_per_op,
            row.figures.tsc_per_op,
            row.figures.cycles_per_op,
            row.figures.gb_per_s,
            row.figures.elements_per_s,
        ];
        assert_eq!(
            figures.map(|f| f.unwrap().median),
            [10.0, 20.0, 40.0, 6.4, 8e8]
        );
        assert_eq!(
            (row.figures.cycles_source, row.figures.ipc),
            (Some(CyclesSource::Estimated), None)
        );
    }

    #[test]
    fn the_mean_holds_a_slow_path_but_not_a_preemption() {
        let mut records = records(100, 10.0);
        records[3].ns += 1e6;
        records[7].ns += 4e6;
        records[7].off_cpu_ns = 4_000_000;
        let row = row(records);
        let ns = row.figures.ns_per_op.unwrap();
        assert_eq!((ns.median, ns.mean.round()), (10.0, 20.0));
        assert_eq!(row.figures.cycles_per_op.unwrap().mean.round(), 80.0);
    }

    #[test]
    fn a_long_run_gives_the_mean_and_the_median_too_if_the_samples_had_not_settled() {
        let figures = |long_ns: f64| {
            let piece = Piece {
                ops: 1000,
                ns: 1000.0 * long_ns,
                ..Piece::default()
            };
            let mut row = row(records(100, 10.0));
            row.raw.stretches = vec![vec![piece; 60]];
            summarise(&mut row);
            let ns = row.figures.ns_per_op.unwrap();
            [ns.median, ns.high, ns.mean].map(|ns| ns as f32)
        };
        assert_eq!(
            [20.0, 2.5].map(figures),
            [[10.0, 10.0, 20.0], [2.5, 10.0, 2.5]]
        );
    }

    #[test]
    fn a_queue_that_fills_gives_the_median_and_a_rare_slow_path_does_not() {
        let figures = |piece_ns: fn(usize) -> f64| {
            let mut row = row(records(100, 10.0));
            (row.raw.records.iter_mut()).for_each(|record| record.core_width = Some(6.0));
            row.figures.calm = Some(crate::model::Calm::of_width(6.0));
            let piece = |place| Piece {
                ops: 1000,
                ns: 1000.0 * piece_ns(place),
                core_width: Some(6.0),
                ..Piece::default()
            };
            row.raw.stretches = vec![(0..60).map(piece).collect()];
            summarise(&mut row);
            let ns = row.figures.ns_per_op.unwrap();
            [ns.low, ns.median, ns.mean].map(|ns| ns as f32)
        };
        assert_eq!(figures(|_| 25.0), [10.0, 25.0, 25.0]);
        let flushing = |place| if place % 10 == 0 { 160.0 } else { 10.0 };
        assert_eq!(figures(flushing), [10.0, 10.0, 25.0]);
    }

    #[test]
    fn a_sleeping_workers_cycles_are_those_on_the_cpu() {
        let mut row = crate::analysis::synthetic::worker("0-1", 0, "lock", 10.0, 0.0);
        for record in &mut row.raw.records {
            (record.sleeps, record.off_cpu_ns) = (3, 2500);
        }
        summarise(&mut row);
        let [ns, cycles] =
            [row.figures.ns_per_op, row.figures.cycles_per_op].map(|cost| cost.unwrap().median);
        assert_eq!(
            (ns, cycles, row.figures.asleep_share),
            (10.0, 30.0, Some(0.25))
        );
    }

    #[test]
    fn the_pmu_is_preferred_unless_it_misses_kernel_time() {
        let counted = with_pmu(41.0, true);
        assert_eq!(counted.figures.cycles_source, Some(CyclesSource::Pmu));
        assert_eq!(
            (
                counted.figures.cycles_per_op.unwrap().median,
                counted.figures.ipc.unwrap().median
            ),
            (41.0, 2.0)
        );
        assert_eq!(
            with_pmu(10.0, true).figures.cycles_source,
            Some(CyclesSource::Estimated)
        );
        assert_eq!(
            with_pmu(10.0, false).figures.cycles_source,
            Some(CyclesSource::Pmu)
        );
    }

    #[test]
    fn cycles_that_took_turns_on_the_pmu_are_estimated_instead() {
        for counted in [2, 9, 11, 14] {
            let mut row = with_pmu(41.0, false);
            row.raw.records[counted..]
                .iter_mut()
                .for_each(|record| record.counters = Named::new());
            summarise(&mut row);
            assert_eq!(row.figures.cycles_source, Some(CyclesSource::Estimated));
        }
    }

    #[test]
    fn a_multiplexed_event_shows_its_share() {
        let mut records = records(4, 10.0);
        records[0].counters.insert("branches".into(), 3000.0);
        records[1].counters.insert("branches".into(), 3000.0);
        records[1].multiplexed.insert("branches".into(), 0.5);
        let counter = row(records).counter("branches").unwrap();
        assert_eq!((counter.per_op.mean, counter.counted_share), (3.0, 0.375));
    }

    #[test]
    fn what_was_not_measured_is_absent() {
        let mut no_operations = records(9, 10.0);
        no_operations.iter_mut().for_each(|record| record.ops = 0);
        for row in [row(records(9, 0.0)), row(no_operations), row(Vec::new())] {
            assert_eq!(
                [
                    row.figures.ns_per_op,
                    row.figures.tsc_per_op,
                    row.figures.cycles_per_op
                ],
                [None; 3]
            );
            assert_eq!(row.figures.cycles_source, None);
        }
        let mut asleep = records(9, 10.0);
        asleep[2..]
            .iter_mut()
            .for_each(|record| record.cycle_ns = None);
        assert_eq!(row(asleep).figures.cycles_per_op, None);
    }
}
