//! Which of a row's samples were taken with the core to themselves.

use std::collections::HashSet;

use super::grouped;
use crate::model::{Calm, Raw, Record, Row, Series, Subject};
use crate::stats::calm::{MAX_SAMPLE_NS, Streak, full_width, is_full};
use crate::stats::median;

/// The samples that a row's medians come from.
pub(super) struct Choice {
    /// For each record.
    pub is_calm: Vec<bool>,
    /// For each record, how much slower a busy sibling made samples like it: 1 for a calm one.
    pub slowdown: Vec<f64>,
}

/// How calm the core was for one process.
pub(crate) fn calm_of(series: &Series) -> Option<Calm> {
    assess(&series.subject, &series.raw, series.given.calm_width).0
}

/// The numbers of the calm samples of a row of one process, if its median comes from those.
pub(super) fn samples_of(row: &Row) -> HashSet<u32> {
    let (_, choice) = assess(
        &row.subject,
        &row.raw,
        row.figures.calm.map(|calm| calm.width),
    );
    let flags = choice.map(|choice| choice.is_calm).unwrap_or_default();
    let calm = row
        .records()
        .iter()
        .zip(flags)
        .filter(|(_, is_calm)| *is_calm);
    calm.map(|(record, _)| record.sample).collect()
}

/// Finds how calm the row was. There is no choice where all samples count.
pub(super) fn assess(
    subject: &Subject,
    raw: &Raw,
    known_width: Option<f64>,
) -> (Option<Calm>, Option<Choice>) {
    let readings = || raw.records.iter().filter_map(|record| record.core_width);
    let is_probed = raw
        .processes()
        .all(|records| records.iter().any(|r| r.core_width.is_some()))
        && readings().count() * 2 > raw.records.len();
    let Some(width) = full_width(readings(), known_width).filter(|_| is_probed) else {
        return (None, None);
    };
    let share =
        readings().filter(|&own| is_full(own, width)).count() as f64 / readings().count() as f64;
    if !may_choose(subject, &raw.records) {
        return (
            Some(Calm {
                width,
                share,
                processes: None,
            }),
            None,
        );
    }
    let (mut is_calm, mut processes) = (Vec::new(), 0);
    for records in raw.processes() {
        let (mut streak, start) = (Streak::default(), is_calm.len());
        is_calm.extend(
            records
                .iter()
                .map(|record| streak.push(record.core_width, width, record.ns)),
        );
        match streak.is_enough() {
            true => processes += 1,
            false => is_calm[start..].fill(false),
        }
    }
    let choice = (processes > 0).then(|| Choice {
        slowdown: slowdowns(&raw.records, &is_calm, width),
        is_calm,
    });
    (
        Some(Calm {
            width,
            share,
            processes: Some(processes),
        }),
        choice,
    )
}

/// Not where the sibling may be a thread of ours, nor where the caller has said which samples.
/// Nor in a paced loop, whose samples are long and hand a backlog on.
fn may_choose(subject: &Subject, records: &[Record]) -> bool {
    let helped = records.iter().filter(|record| record.has_helpers()).count();
    subject.cpus.is_none()
        && !subject.is_paced()
        && !subject.settings.contains_key("samples")
        && helped * 2 <= records.len()
        && median(records.iter().map(|record| record.ns)) < Some(MAX_SAMPLE_NS)
}

/// Compares the typical sample at each reading of the probe with the typical calm one.
fn slowdowns(records: &[Record], is_calm: &[bool], full_width: f64) -> Vec<f64> {
    let typical = |places: &[usize]| {
        median(
            places
                .iter()
                .filter_map(|&at| records[at].per_op(records[at].ns)),
        )
    };
    let (calm, busy): (Vec<usize>, Vec<usize>) = (0..records.len()).partition(|&at| is_calm[at]);
    let calm_ns = typical(&calm);
    let width = |at: usize| records[at].core_width.unwrap_or(full_width).min(full_width);
    let mut slowdowns = vec![1.0; records.len()];
    for alike in grouped(busy, |&at| (2.0 * width(at)).round() as u64) {
        // More than a sibling can do is the code's own cost, however few samples are alike.
        let most = (full_width / width(alike[0])).powi(2);
        let ratio = typical(&alike)
            .zip(calm_ns)
            .map_or(1.0, |(own, calm)| own / calm);
        for at in alike {
            slowdowns[at] = ratio.min(most).max(1.0);
        }
    }
    slowdowns
}

#[cfg(test)]
mod tests {
    use crate::analysis::analyse;
    use crate::analysis::row::summarise;
    use crate::analysis::synthetic::{records, report, row};
    use crate::model::{Calm, CpuSet, Report, Row};

    /// 1000 samples of 10 ns an operation, of which the first `busy` take 17.
    fn shared(busy: usize, edit: fn(&mut Row)) -> Row {
        let mut row = row(records(1000, 10.0));
        for (index, record) in row.raw.records.iter_mut().enumerate() {
            (record.core_width, record.ns) = if index < busy {
                (Some(3.1), 17e3)
            } else {
                (Some(6.0), 10e3)
            };
        }
        row.figures.calm = Some(Calm {
            width: 6.0,
            ..Calm::default()
        });
        edit(&mut row);
        summarise(&mut row);
        row
    }

    #[test]
    fn the_median_is_that_of_the_calm_samples() {
        let row = shared(800, |_| {});
        let ns = row.figures.ns_per_op.unwrap();
        assert_eq!((ns.median, ns.high, ns.mean as f32), (10.0, 10.0, 10.0));
        assert_eq!(
            (row.figures.cycles_per_op.unwrap().median, row.calm_share()),
            (40.0, Some(0.2))
        );
    }

    #[test]
    fn the_mean_holds_slow_paths_whether_the_core_was_calm_or_not() {
        let in_calm = shared(500, |row| row.raw.records[700].ns += 10e6);
        let in_busy = shared(500, |row| row.raw.records[100].ns += 17e6);
        for row in [in_calm, in_busy] {
            let ns = row.figures.ns_per_op.unwrap();
            assert_eq!((ns.median, ns.mean as f32), (10.0, 20.0));
        }
    }

    #[test]
    fn without_calm_the_interval_reaches_what_a_calm_core_could_give() {
        let row = shared(1000, |_| {});
        let ns = row.figures.ns_per_op.unwrap();
        assert!(row.lacks_calm() && ns.median == 17.0 && ns.low < 10.0);
    }

    #[test]
    fn workers_fixed_samples_and_unknown_cores_keep_every_sample() {
        let edits: [fn(&mut Row); 4] = [
            |row| row.subject.cpus = CpuSet::new([0]).ok(),
            |row| row.subject.settings.insert("samples".into(), "1000".into()),
            |row| {
                row.raw
                    .records
                    .iter_mut()
                    .for_each(|record| record.other_threads_ns = 9000)
            },
            |row| {
                row.figures.calm = None;
                row.raw.records[800..]
                    .iter_mut()
                    .for_each(|record| record.core_width = Some(5.5));
            },
        ];
        for edit in edits {
            assert_eq!(shared(800, edit).figures.ns_per_op.unwrap().median, 17.0);
        }
    }

    #[test]
    fn a_row_that_only_pooling_shows_to_lack_calm_is_warned_of() {
        let process = |edit| report(vec![shared(0, edit)]);
        let wider: fn(&mut Row) = |row| {
            for (index, record) in row.raw.records.iter_mut().enumerate() {
                record.core_width = Some(7.0 + index as f64 / 250.0);
            }
        };
        let pooled = Report::pool([process(|_| {}), process(wider)]);
        assert!(pooled.results()[0].lacks_calm());
        assert_eq!(pooled.warnings()[0].kind(), "machine");
    }

    #[test]
    fn processes_that_were_never_calm_do_not_count_and_their_warning_goes() {
        let process = |busy| analyse(vec![report(vec![shared(busy, |_| {})]).into()]);
        assert_eq!(process(1000).warnings()[0].kind(), "machine");
        let pooled = Report::pool([1000; 9].into_iter().chain([0; 6]).map(process));
        assert_eq!(
            (
                pooled.results()[0].figures.ns_per_op.unwrap().high,
                pooled.warnings()
            ),
            (10.0, &[][..])
        );
        assert_eq!(
            Report::pool([1000; 6].map(process)).warnings()[0].kind(),
            "machine"
        );
    }
}
