//! Comparisons between two runs, each of one or more processes.

use std::collections::HashMap;

use super::by_process::{self, Side, is_mostly_uneven};
use super::concurrent::average_cost;
use super::mismatch::{handicap, runs_differ, settings_differ};
use super::team_rows::pooled;
use super::verdict::{Evidence, about_means, conclude};
use super::{disturbances, grouped, long_run, missing, process_pairs, tails, unprepared};
use crate::model::{
    Amounts, Comparison, Contents, Design, Error, Estimate, Key, Kind, Report, Row, Warning,
    sort_by,
};
use crate::stats::stretch::Round;
use crate::stats::unpaired::{self, Process};

pub(crate) const OLD: &str = "old";
pub(crate) const NEW: &str = "new";

/// How two runs were measured, and how many comparisons share the chance of a false alarm.
#[derive(Clone, Copy)]
pub(crate) struct Basis {
    pub design: Design,
    pub rows: usize,
    /// Whether the code lies elsewhere in the two builds, and neither was linked in other orders.
    pub has_moved_code: bool,
}

impl Basis {
    pub fn of(design: Design, rows: usize) -> Self {
        Self {
            design,
            rows,
            has_moved_code: false,
        }
    }
}

impl Report {
    /// Compares every benchmark that two runs share: concurrent ones by role, and by phase.
    ///
    /// Each process counts as one value, so a verdict takes at least four a side; see
    /// [`pool`](Self::pool). The intervals are widened for the machine's drift between the runs. The
    /// result holds the rows of both. Fails if either is itself the result of this function.
    ///
    /// ```
    /// use time_bench::{Bench, Report, Verdict};
    ///
    /// let run = || Bench::new("nap").run(|rec| rec.iter(std::thread::yield_now));
    /// let mut report = Report::between(run()?, run()?)?;
    /// // One process a side shows a change, but cannot tell it from noise.
    /// assert_eq!(report.comparisons()[0].verdict(), Verdict::Unresolved);
    /// assert_eq!(report.gate(0.02).unwrap_err().exit_code(), 2);
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn between(old: Self, new: Self) -> Result<Self, Error> {
        if old
            .results()
            .iter()
            .chain(new.results())
            .any(|row| row.subject.side.is_some())
        {
            return Err(Error::usage(
                "one of the runs is already a comparison of two",
            ));
        }
        let rows = shared_roles(&old.0, &new.0).len();
        let (mut old, mut new) = (old, new);
        // The same shards of two runs compare as they are.
        if old.0.shards != new.0.shards {
            missing::note_missing_shards(&mut old);
            missing::note_missing_shards(&mut new);
        }
        let began = [&old, &new].map(|run| run.results().first()?.started_ms().first().copied());
        let mut both = joined([compare_runs(old, new, Basis::of(Design::Apart, rows))]);
        if let [Some(old_ms), Some(new_ms)] = began {
            for comparison in &mut both.0.comparisons {
                comparison.between = Some(format!("runs {old_ms} and {new_ms}"));
            }
        }
        Ok(both)
    }
}

/// Compares all that two runs share.
pub(crate) fn compare_runs(Report(old): Report, Report(new): Report, basis: Basis) -> Report {
    let mut both = Contents {
        machine: new.machine.clone(),
        warnings: runs_differ(&old, &new),
        added: missing::only_in(&new, &old),
        removed: missing::only_in(&old, &new),
        ..Contents::default()
    };
    for (old, new) in shared_roles(&old, &new) {
        both.comparisons
            .push(compare_role(&old, &new, basis, &mut both.warnings));
    }
    both.warnings.extend(missing::not_compared(&old, &new));
    for (side, mut run) in [(OLD, old), (NEW, new)] {
        for row in &mut run.results {
            row.subject.side = Some(side.into());
        }
        for totals in &mut run.concurrent {
            totals.side = Some(side.into());
        }
        both.results.extend(run.results);
        both.concurrent.extend(run.concurrent);
        both.context.extend(run.context);
        both.warnings
            .extend(run.warnings.into_iter().map(|w| from_side(w, side)));
    }
    Report(both)
}

/// The results of [`compare_runs`] as one report, with the warnings about the whole.
pub(crate) fn joined(parts: impl IntoIterator<Item = Report>) -> Report {
    let mut parts = parts.into_iter();
    let mut all = parts.next().unwrap_or(Report(Contents::default()));
    parts.for_each(|part| all.append(part));
    let Report(mut all) = all;
    let is_new = |row: &Row| row.side() == Some(NEW);
    sort_by(&mut all.results, &|a, b| is_new(a).cmp(&is_new(b)));
    all.warnings
        .extend(too_few_processes(&all.comparisons, &all));
    disturbances::warn_once(&mut all);
    all.drop_repeated_warnings();
    Report(all)
}

/// The old and the new rows of each role that both runs have.
pub(crate) fn shared_roles<'a>(
    old: &'a Contents,
    new: &'a Contents,
) -> Vec<(Vec<&'a Row>, Vec<&'a Row>)> {
    let by_role =
        |run: &'a Contents| grouped(&run.results, |&row| Key::of_role_in(row)).into_iter();
    let mut baselines: HashMap<_, _> = by_role(old)
        .map(|rows| (Key::of_role_in(rows[0]), rows))
        .collect();
    by_role(new)
        .filter_map(|rows| Some((baselines.remove(&Key::of_role_in(rows[0]))?, rows)))
        .collect()
}

pub(crate) fn compare_role(
    old: &[&Row],
    new: &[&Row],
    basis: Basis,
    warnings: &mut Vec<Warning>,
) -> Comparison {
    let Basis { design, rows, .. } = basis;
    let mut comparison = Comparison {
        baseline_cost: average_cost(old),
        candidate_cost: average_cost(new),
        amounts: Amounts::between(old[0], new[0]),
        p99: Vec::from_iter(tails::compare(old, new, design, rows)),
        ..Comparison::of(Key::of_role_in(new[0]), OLD, NEW, design)
    };
    warnings.extend(settings_differ(&old[0].subject, &new[0].subject));
    if comparison.baseline_cost.cycles_source != comparison.candidate_cost.cycles_source {
        let message = "the two runs did not get their cycles in the same way (counted, estimated \
            or not at all), so do not compare those; the change is worked out from the times";
        warnings.push(Warning::about(
            new[0].name(),
            new[0].step(),
            Kind::SettingsDiffer,
            message,
        ));
    }

    // Pairs cancel a busy sibling. Runs taken apart leave it out, if both can.
    let has_calm = |row: &Row| {
        row.figures.calm.and_then(|calm| calm.processes) >= Some(unpaired::processes_needed(rows))
    };
    let calm_only = design == Design::Apart && has_calm(old[0]) && has_calm(new[0]);
    let mut excess = [1.0; 2];
    for (side, [own, other]) in [[old, new], [new, old]].into_iter().enumerate() {
        if let Some(found) = handicap(own[0], other[0], calm_only || design != Design::Apart) {
            excess[side] = found.excess;
            warnings.push(found.warning);
        }
    }
    let rounds = match (old, new) {
        ([old], [new]) => long_run::rounds(old, new),
        _ => long_run::rounds(&pooled(old), &pooled(new)),
    };
    let has_moved_code = basis.has_moved_code && new[0].raw.is_on_our_clock();
    let first_rows = (old[0], new[0]);
    let (old, new) = (
        by_process::side(old, calm_only),
        by_process::side(new, calm_only),
    );
    if design == Design::Apart {
        if conclude_apart(&mut comparison, &old, &new, excess, rounds, rows) == Some(true) {
            let message = "the core ran at another frequency, which may be all of some changes; \
                use `time_bench versus`, or more processes";
            warnings.push(Warning::general(Kind::MachinesDiffer, message));
        }
    } else if let Some((evidence, layout_spread)) = process_pairs::evidence(&old, &new, rows) {
        let evidence = Evidence {
            rounds,
            has_moved_code,
            ..evidence.per(comparison.amounts).allowing(excess)
        };
        conclude(&mut comparison, &evidence, rows);
        // Both of a pair ran at one frequency, so their times compare as they are.
        (comparison.clock_sensitivity, comparison.layout_spread) = (Some(0.0), layout_spread);
    }
    comparison.untrained = unprepared::compare(first_rows.0, first_rows.1, &comparison);
    warnings.extend(about_means(&comparison));
    comparison
}

/// Says whether the core's frequency kept the comparison from a verdict.
fn conclude_apart(
    comparison: &mut Comparison,
    old: &Side,
    new: &Side,
    excess: [f64; 2],
    rounds: Vec<Round>,
    rows: usize,
) -> Option<bool> {
    let values = |side: &Side, figure: fn(&Estimate) -> f64| {
        Vec::from_iter(side.values().map(|cost| Process {
            ns: figure(&cost.ns),
            cycle_ns: cost.cycle_ns,
        }))
    };
    let change_in = |figure| unpaired::change(&values(old, figure), &values(new, figure), rows);
    let (of_medians, of_means) = (change_in(Estimate::median)?, change_in(Estimate::mean)?);
    let evidence = Evidence::new(
        of_medians.change,
        of_means.change,
        of_means.change.centre,
        is_mostly_uneven(old) || is_mostly_uneven(new),
    );
    let evidence = Evidence {
        rounds,
        ..evidence.per(comparison.amounts).allowing(excess)
    };
    conclude(comparison, &evidence, rows);
    let outcome = if comparison.by_mean {
        of_means
    } else {
        of_medians
    };
    comparison.clock_sensitivity = Some(outcome.sensitivity);
    Some(outcome.frequency_confounds)
}

fn too_few_processes(comparisons: &[Comparison], new: &Contents) -> Option<Warning> {
    let thin = comparisons
        .iter()
        .find(|c| c.change.is_some() && !c.enough_data)?;
    let needed = unpaired::processes_needed(comparisons.len());
    let remedy = match new.machine.arch {
        _ if thin.design != Some(Design::Apart) => format!("use --processes {needed} or more"),
        Some(_) => format!("measure both with --processes {needed}, or use `time_bench versus`"),
        None => {
            format!("have {needed} runs in each kernel log, or measure with --processes {needed}")
        }
    };
    let message = format!(
        "{} old and {} new processes are too few to tell a change from noise; {remedy}",
        thin.baseline_cost.processes, thin.candidate_cost.processes,
    );
    Some(Warning::general(Kind::FewSamples, message))
}

/// Says which run a gap in the results belongs to. Only a gap in the new one stops a gate.
fn from_side(mut warning: Warning, side: &str) -> Warning {
    if matches!(
        warning.kind,
        Kind::Failed | Kind::Interrupted | Kind::Overloaded
    ) {
        warning.message = format!("in the {side} run: {}", warning.message);
        if side == OLD && warning.kind.is_gap() {
            warning.kind = Kind::BaselineIncomplete;
        }
    }
    warning
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, report, row, run, worker};
    use crate::model::{Calm, CyclesSource, Verdict};

    fn kinds(report: &Report) -> Vec<&str> {
        report.warnings().iter().map(Warning::kind).collect()
    }

    #[test]
    fn many_samples_of_one_process_are_still_one_value() {
        let found = Report::between(run(1, 10.0), run(1, 20.0)).unwrap();
        let comparison = &found.comparisons()[0];
        assert_eq!(
            (comparison.change.unwrap().median as f32, comparison.verdict),
            (1.0, Verdict::Unresolved)
        );
        assert!(found.warnings()[0].message.contains("--processes 4"));

        let found = Report::between(run(4, 10.0), run(4, 20.0)).unwrap();
        assert_eq!(
            (found.comparisons()[0].verdict, kinds(&found)),
            (Verdict::Slower, vec![])
        );
    }

    #[test]
    fn runs_that_overlapped_in_time_were_still_measured_apart() {
        let side = |least: f64, first_ms: u64| {
            Report::pool((0..8).map(|process| {
                let started_ms = vec![first_ms + 10 * process];
                report(vec![
                    row(records(9, least + process as f64))
                        .with(|own| own.raw.started_ms = started_ms),
                ])
            }))
        };
        let found = Report::between(side(100.0, 0), side(107.0, 5)).unwrap();
        let comparison = &found.comparisons()[0];
        assert_eq!(
            (comparison.design, comparison.verdict),
            (Some(Design::Apart), Verdict::Unresolved)
        );
    }

    #[test]
    fn batches_of_other_sizes_compare_by_the_element() {
        let batch = |elements: u64, ns_each: f64| {
            let mut run = run(6, elements as f64 * ns_each);
            run.0.results[0].subject.elements = Some(elements);
            run
        };
        for (elements, ns_each, change, verdict) in [
            (50, 15.0, 0.5, Verdict::Slower),
            (200, 9.0, -0.1, Verdict::Faster),
        ] {
            let found = Report::between(batch(100, 10.0), batch(elements, ns_each)).unwrap();
            let found = &found.comparisons()[0];
            assert_eq!((found.verdict, found.per()), (verdict, Some("element")));
            assert!((found.change.unwrap().median - change).abs() < 1e-6);
        }
    }

    #[test]
    fn roles_are_compared_apart_wherever_they_ran() {
        let side = |cpus, first, pop_ns| {
            let workers = || {
                vec![
                    worker(cpus, first, "push", 10.0, 0.0),
                    worker(cpus, first + 1, "pop", pop_ns, 0.0),
                ]
            };
            Report::pool((0..6).map(|_| report(workers())))
        };
        let found = Report::between(side("0-1", 0, 10.0), side("4-5", 4, 12.0)).unwrap();
        let verdicts: Vec<_> = found
            .comparisons()
            .iter()
            .map(|c| (c.role().unwrap(), c.verdict))
            .collect();
        assert_eq!(
            verdicts,
            [("push", Verdict::Same), ("pop", Verdict::Slower)]
        );
    }

    #[test]
    fn a_new_slow_path_is_a_regression_though_the_median_holds() {
        for factor in [2.0, 11.0] {
            let mut bursty = records(100, 10.0);
            bursty
                .iter_mut()
                .step_by(10)
                .for_each(|record| record.ns *= factor);
            let new = Report::pool((0..5).map(|_| report(vec![row(bursty.clone())])));
            let found = Report::between(run(5, 10.0), new)
                .unwrap()
                .0
                .comparisons
                .remove(0);
            assert_eq!((found.verdict, found.by_mean), (Verdict::Slower, true));
        }
    }

    #[test]
    fn a_slower_core_is_named_and_not_blamed_on_the_code() {
        let mut new = run(6, 11.0);
        new.0.results[0]
            .raw
            .records
            .iter_mut()
            .for_each(|record| record.cycle_ns = Some(0.275));
        let found = Report::between(run(6, 10.0), new).unwrap();
        assert_eq!(found.comparisons()[0].verdict, Verdict::Unresolved);
        assert_eq!(kinds(&found), ["machines_differ"]);
    }

    #[test]
    fn a_side_that_may_read_too_high_is_not_beaten_by_that_much() {
        let judged = |old: Report, new: Report| {
            let found = Report::between(old, new).unwrap();
            (found.comparisons()[0].verdict, kinds(&found).concat())
        };
        let current = |ns, share: Option<f64>| {
            let mut run = run(6, ns);
            run.0.results[0].raw.warm_up_ns = Some(1);
            run.0.results[0].figures.calm = share.map(|share| Calm {
                width: 6.0,
                share,
                processes: None,
            });
            run
        };
        let first_release = || {
            let mut run = run(6, 100.0);
            run.0.results[0].raw.first_release = true;
            run
        };
        assert_eq!(
            judged(first_release(), current(85.0, None)),
            (Verdict::Unresolved, "settings_differ".into())
        );
        assert_eq!(
            judged(first_release(), current(103.0, None)).0,
            Verdict::Slower
        );
        assert_eq!(
            judged(current(100.0, Some(0.9)), current(160.0, Some(0.1))),
            (Verdict::Unresolved, "machines_differ".into())
        );
        assert_eq!(
            judged(current(100.0, Some(0.9)), current(160.0, Some(0.8))).0,
            Verdict::Slower
        );
    }

    #[test]
    fn whatever_differs_between_the_runs_is_said() {
        let (mut old, mut new) = (run(4, 10.0), run(4, 10.0));
        (old.0.machine.cpus, new.0.machine.cpus) = (Some(2), Some(64));
        new.set_context("device", "cuda:0");
        new.0.results[0]
            .subject
            .settings
            .insert("loops".into(), "5".into());
        new.0.results[0].figures.cycles_source = Some(CyclesSource::Pmu);
        old.0
            .results
            .push(row(records(9, 1.0)).with(|own| own.subject.name = "gone".into()));
        new.0
            .results
            .push(row(records(9, 1.0)).with(|own| own.subject.step = 8));

        let found = Report::between(old, new).unwrap();
        let expected = [
            "machines_differ",
            "settings_differ",
            "settings_differ",
            "settings_differ",
        ];
        assert_eq!(kinds(&found), expected);
        assert_eq!(
            (found.added(), found.removed()),
            (&["work/8".into()][..], &["gone".into()][..])
        );
        assert!(Report::between(found.clone(), found).is_err());
    }
}
