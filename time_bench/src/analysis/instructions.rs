//! Puts counts of instructions on rows and comparisons. They never enter a verdict.

use super::concurrent::average_cost;
use crate::model::{
    Comparison, Contents, Estimate, INSTRUCTIONS, InstructionsSource, Key, Kind, Record, Report,
    Row,
};

/// In a single sample, an interrupt between the readings of two clocks passes for another thread.
pub(crate) const HELPED_SAMPLES: usize = 3;

/// Whether other threads did a part of its work. Both ways of counting follow just one thread.
pub(crate) fn has_uncounted_work(row: &Row) -> bool {
    let sum = |value: fn(&Record) -> f64| row.records().iter().map(value).sum::<f64>();
    let helped = row.records().iter().filter(|record| record.has_helpers());
    helped.count() >= HELPED_SAMPLES
        && sum(|record| record.other_threads_ns as f64) > 0.05 * sum(|record| record.ns)
}

/// Also gives the row an IPC, unless a PMU has. A count of only a part of its work is not taken.
pub(crate) fn set_count(row: &mut Row, count: Estimate, source: InstructionsSource) {
    if has_uncounted_work(row) {
        return;
    }
    (
        row.figures.instructions_per_op,
        row.figures.instructions_source,
    ) = (Some(count), Some(source));
    if row.counter(INSTRUCTIONS).is_none() {
        // The mean count holds any slow path, which the typical sample's cycles may not.
        let cycles = row
            .figures
            .cycles_per_op
            .map(|cycles| match count.low == count.high {
                true => cycles,
                false => cycles.scaled_to_mean(),
            });
        row.figures.ipc = cycles.and_then(|cycles| cycles.rate_of(count.mean));
    }
}

/// For the rows that have no count yet, and whose samples a PMU counted.
pub(crate) fn adopt_pmu_counts<'a>(rows: impl IntoIterator<Item = &'a mut Row>) {
    for row in rows {
        if let (None, Some(counter)) = (row.figures.instructions_per_op, row.counter(INSTRUCTIONS))
        {
            set_count(row, counter.per_op, InstructionsSource::Pmu);
        }
    }
}

/// Copies the counts of `counted` to the same rows of one `side`, and its warnings about them.
pub(crate) fn adopt_counts(report: &mut Report, side: Option<&str>, counted: &Contents) {
    for row in (report.0.results.iter_mut()).filter(|row| row.side() == side) {
        let same = (counted.results.iter()).find(|other| Key::of_row(other) == Key::of_row(row));
        if let Some((count, source)) = same.and_then(count_of) {
            set_count(row, count, source);
        }
    }
    let about_counts = counted
        .warnings
        .iter()
        .filter(|w| w.kind == Kind::NotCounted && !w.derived);
    report.0.warnings.extend(about_counts.cloned());
    report.0.drop_repeated_warnings();
}

/// Whether both counts are steady, and moved with the cost by enough to be its cause.
pub(crate) fn accounts_for_change(comparison: &Comparison) -> bool {
    const LEAST_SHARE: f64 = 0.25;
    let costs = [comparison.baseline_cost, comparison.candidate_cost];
    let counts = costs.map(|cost| {
        cost.instructions_per_op
            .filter(|count| count.high < 2.0 * count.median)
    });
    let ([Some(old), Some(new)], Some(change)) = (counts, comparison.change) else {
        return false;
    };
    (new.mean / old.mean).ln() / change.median.ln_1p() > LEAST_SHARE
}

/// The count of a row that pools `runs`: their average, over their whole range.
pub(super) fn pooled(
    runs: &[(Estimate, InstructionsSource)],
) -> Option<(Estimate, InstructionsSource)> {
    let source = runs.first()?.1;
    let alike = runs.iter().filter(|run| run.1 == source);
    let counts: Vec<Estimate> = alike.map(|run| run.0).collect();
    let count = Estimate {
        low: counts.iter().map(Estimate::low).fold(f64::MAX, f64::min),
        high: counts.iter().map(Estimate::high).fold(0.0, f64::max),
        ..Estimate::average(&counts)?
    };
    Some((count, source))
}

pub(super) fn count_of(row: &Row) -> Option<(Estimate, InstructionsSource)> {
    row.figures
        .instructions_per_op
        .zip(row.figures.instructions_source)
}

/// Brings each comparison's two costs up to date with the counts of its rows.
pub(crate) fn update_costs(report: &mut Report) {
    let Contents {
        results,
        comparisons,
        ..
    } = &mut report.0;
    for comparison in comparisons {
        let sides = [comparison.baseline(), comparison.candidate()];
        let [old, new] = sides.map(|side| rows_of(results, comparison, side));
        for (cost, rows) in [
            (&mut comparison.baseline_cost, old),
            (&mut comparison.candidate_cost, new),
        ] {
            if !rows.is_empty() {
                let counted = average_cost(&rows);
                cost.instructions_per_op = counted.instructions_per_op;
                cost.instructions_source = counted.instructions_source;
            }
        }
    }
}

/// `side` names an arm within one run, and a run between two.
pub(crate) fn rows_of<'a>(rows: &'a [Row], comparison: &Comparison, side: &str) -> Vec<&'a Row> {
    let key = Key::of_comparison(comparison);
    let as_arm = Key {
        arm: Some(side),
        ..key
    };
    let is_its = |row: &&Row| match row.side() {
        Some(own) => own == side && Key::of_role_in(row) == key,
        None => Key::of_role_in(row) == as_arm,
    };
    rows.iter().filter(is_its).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::row::summarise;
    use crate::analysis::synthetic::{records, row};
    use crate::model::CYCLES;

    fn exactly(count: f64) -> Estimate {
        Estimate::of([(0, count)]).unwrap()
    }

    #[test]
    fn a_pmu_gives_the_count_and_keeps_its_own_ipc() {
        let mut counted = row(records(9, 10.0));
        for record in &mut counted.raw.records {
            record.counters = [(CYCLES.into(), 41e3), (INSTRUCTIONS.into(), 82e3)].into();
        }
        summarise(&mut counted);
        let mut rows = [counted, row(records(9, 10.0))];
        adopt_pmu_counts(&mut rows);
        assert_eq!(
            count_of(&rows[0]),
            Some((exactly(82.0), InstructionsSource::Pmu))
        );
        assert_eq!(rows[0].figures.ipc.unwrap().median, 2.0);
        assert_eq!(count_of(&rows[1]), None);
    }

    #[test]
    fn pooled_runs_keep_their_counts_and_an_ipc() {
        let run = |count| {
            let mut counted = row(records(9, 10.0));
            set_count(&mut counted, exactly(count), InstructionsSource::Stepped);
            Report(Contents {
                results: vec![counted],
                ..Contents::default()
            })
        };
        let pooled = Report::pool([run(100.0), run(140.0)]);
        let (row, count) = (
            &pooled.results()[0],
            pooled.results()[0].figures.instructions_per_op.unwrap(),
        );
        assert_eq!((count.low, count.mean, count.high), (100.0, 120.0, 140.0));
        assert_eq!(row.figures.ipc.unwrap().median, 3.0);
    }
}
