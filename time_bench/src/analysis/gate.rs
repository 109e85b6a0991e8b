//! Whether a report's comparisons let a change through.

use super::limits::{Limit, MEMORY, P99, Standing};
use super::verdict::means_differ;
use crate::model::{Comparison, Design, Error, Key, Kind, Report, Verdict, Warning};
use crate::stats::FAR_OVER;

impl Report {
    /// Fails if a comparison shows a slowdown that is real and over `threshold`, a fraction such
    /// as 0.02, on repeated input or on [new input](Comparison::untrained). That error's [exit code](Error::exit_code) is 1.
    ///
    /// A gate must not pass because it could not look. So it also fails, with exit code 2, if
    /// there is no comparison, if one has too little data, or if a benchmark of the candidate
    /// failed, was skipped, or ran on another number of CPUs.
    ///
    /// Where an interval straddles the threshold, it passes and adds a warning, unless the estimate
    /// is ten points or more over the threshold. Then it cannot judge either.
    pub fn gate(&mut self, threshold: f64) -> Result<(), Error> {
        Gate {
            threshold: Some(threshold),
            ..Gate::default()
        }
        .apply(self)
    }
}

/// What the `--fail-…-above` flags and `--strict` ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    /// The slowdown that fails it, as a fraction.
    pub threshold: Option<f64>,
    /// The growth of p99 that fails it.
    pub p99_threshold: Option<f64>,
    /// The growth of peak memory that fails it.
    pub memory_threshold: Option<f64>,
    /// Whether a doubt stops it too.
    pub strict: bool,
}

impl Gate {
    /// Whether any change can fail it.
    pub fn has_threshold(self) -> bool {
        (self
            .threshold
            .or(self.p99_threshold)
            .or(self.memory_threshold))
        .is_some()
    }

    /// As [`Report::gate`]. With neither a threshold nor `strict`, every comparison passes.
    pub fn apply(self, report: &mut Report) -> Result<(), Error> {
        if !self.has_threshold() && !self.strict {
            return Ok(());
        }
        let outcomes = [
            self.apply_to_costs(report),
            self.apply_limit(&P99, self.p99_threshold, report),
            self.apply_limit(&MEMORY, self.memory_threshold, report),
        ];
        let mut errors = Vec::from_iter(outcomes.into_iter().filter_map(Result::err));
        // A regression counts for more than what could not be judged.
        let regressions = errors.iter().filter(|error| error.exit_code() == 1);
        let regressions = Vec::from_iter(regressions.map(Error::to_string));
        match (regressions.is_empty(), errors.is_empty()) {
            (false, _) => Err(Error::failed(regressions.join("; "))),
            (true, false) => Err(errors.remove(0)),
            (true, true) => Ok(()),
        }
    }

    fn apply_limit(
        self,
        limit: &Limit,
        threshold: Option<f64>,
        report: &mut Report,
    ) -> Result<(), Error> {
        let Some(threshold) = threshold else {
            return Ok(());
        };
        let (mut over, mut unjudged, mut straddling) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_figures = false;
        for comparison in report.comparisons() {
            let standing = (limit.standing)(comparison, report, threshold);
            has_figures |= standing.is_some();
            match standing {
                Some(Standing::Over) => over.push(comparison),
                Some(Standing::Unjudged) => unjudged.push(comparison),
                Some(Standing::Straddles | Standing::LeansOver) => straddling.push(comparison),
                Some(Standing::Under) | None => {}
            }
        }
        let figure = limit.figure;
        let grown = format!("{} by more than {}", limit.grown, percent(threshold));
        if !over.is_empty() {
            return Err(Error::failed(format!(
                "{figure} is {grown}: {}",
                list(&over)
            )));
        }
        let doubt = format!("a {figure} that is {grown} is not ruled out");
        let warnings = Vec::from_iter(straddling.iter().map(|c| straddles(c, &doubt)));
        unjudged.extend(straddling.iter().filter(|_| self.strict));
        let obstacle = if !unjudged.is_empty() {
            Some(format!("{doubt} for {}; {}", list(&unjudged), limit.remedy))
        } else {
            (!has_figures && !is_part(report)).then(|| limit.absent.into())
        };
        report.add_warnings(warnings);
        unless_blind(obstacle)
    }

    fn apply_to_costs(self, report: &mut Report) -> Result<(), Error> {
        if let Some(bad) = self
            .threshold
            .filter(|by| !(0.0..f64::INFINITY).contains(by))
        {
            return Err(Error::usage(format!(
                "{bad} is no threshold for a slowdown"
            )));
        }
        let threshold = self.threshold.unwrap_or(f64::INFINITY);
        let limit = percent(threshold);
        let (mut regressions, mut unjudged, mut straddling) = (Vec::new(), Vec::new(), Vec::new());
        let mut on_new_input = Vec::new();
        for comparison in report.comparisons() {
            if comparison
                .untrained
                .is_some_and(|own| own.exceeds(threshold))
            {
                on_new_input.push(comparison);
            }
            match comparison.change.filter(|_| comparison.enough_data) {
                None => unjudged.push(comparison),
                Some(change) if comparison.verdict == Verdict::Slower && change.low > threshold => {
                    regressions.push(comparison);
                }
                Some(change)
                    if change.high > threshold
                        || means_differ(comparison) && change.mean > threshold =>
                {
                    straddling.push(comparison);
                }
                Some(_) => {}
            }
        }
        on_new_input.retain(|comparison| !regressions.contains(comparison));
        let mut failures = Vec::new();
        for (failed, when) in [
            (regressions, ""),
            (on_new_input, " on input that the CPU has not learned"),
        ] {
            if !failed.is_empty() {
                failures.push(format!(
                    "slower by more than {limit}{when}: {}",
                    list(&failed)
                ));
            }
        }
        if !failures.is_empty() {
            return Err(Error::failed(failures.join("; ")));
        }
        let doubt = format!("a slowdown over {limit} is not ruled out");
        let is_far_over = |c: &&Comparison| {
            straddling.contains(c) && c.change.is_some_and(|by| by.median >= threshold + FAR_OVER)
                // There were too few trials for a verdict.
                || c.untrained.is_some_and(|own| own.change.low > threshold.max(FAR_OVER))
        };
        let far_over = Vec::from_iter(report.comparisons().iter().filter(is_far_over));
        let likely = format!("a slowdown over {limit} is likely, but not certain, for");
        let likely = (!far_over.is_empty()).then(|| format!("{likely} {}", list(&far_over)));
        let blind = why_blind(report, &unjudged).or(likely);
        let obstacle =
            blind.or_else(|| why_not_strictly(report, &straddling, &doubt).filter(|_| self.strict));
        let warnings: Vec<_> = straddling.iter().map(|c| straddles(c, &doubt)).collect();
        report.add_warnings(warnings);
        unless_blind(obstacle)
    }
}

fn unless_blind(obstacle: Option<String>) -> Result<(), Error> {
    obstacle.map_or(Ok(()), |why| {
        Err(Error::usage(format!("the gate cannot judge: {why}")))
    })
}

fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e8).round() / 1e6)
}

/// Whether it holds only some shards of a suite.
fn is_part(report: &Report) -> bool {
    (report.0.shards.as_ref()).is_some_and(|shards| shards.missing().is_some())
}

/// Fails if something that was to be measured never was, which even a run with no gate must say.
pub fn check_measured(report: &Report) -> Result<(), Error> {
    let unmeasured = report.warnings_of(Kind::NotMeasured).next();
    unmeasured.map_or(Ok(()), |warning| Err(Error::usage(warning.to_string())))
}

fn why_blind(report: &Report, unjudged: &[&Comparison]) -> Option<String> {
    match report.shortfall() {
        Some(shortfall) => Some(shortfall.to_string()),
        // One shard may have drawn nothing that both builds share.
        None if report.comparisons().is_empty() && !is_part(report) => {
            Some("the runs have no benchmark in common".into())
        }
        None if unjudged.is_empty() => None,
        None => Some(format!("too little data for {}", list(unjudged))),
    }
}

fn why_not_strictly(report: &Report, straddling: &[&Comparison], doubt: &str) -> Option<String> {
    let same_build = report.warnings().iter().find(|w| w.kind == Kind::SameBuild);
    let is_added = |name: &str| report.added().iter().any(|added| added.starts_with(name));
    let mut old_skips = report
        .warnings_of(Kind::Skipped)
        .filter(|skip| skip.name().is_some_and(is_added));
    let old_gap = report
        .warnings_of(Kind::BaselineIncomplete)
        .next()
        .or(old_skips.next());
    match (same_build.or(old_gap), report.removed()) {
        (Some(warning), _) => Some(warning.to_string()),
        (None, []) if straddling.is_empty() => None,
        (None, []) => Some(format!("{doubt} for {}", list(straddling))),
        (None, gone) => Some(format!("the new run lacks {}", gone.join(", "))),
    }
}

fn straddles(comparison: &Comparison, doubt: &str) -> Warning {
    let remedy = match comparison.design {
        _ if comparison.of_arms => "give it a longer --time",
        Some(Design::Apart) => "use more --processes",
        _ => "give it a larger --budget",
    };
    let message = format!("{doubt}; {remedy}, or use a quieter machine");
    Warning::about(
        comparison.name(),
        comparison.step,
        Kind::StraddlesThreshold,
        message,
    )
}

fn list(comparisons: &[&Comparison]) -> String {
    const SHOWN: usize = 5;
    let labels: Vec<_> = comparisons
        .iter()
        .take(SHOWN)
        .map(|c| Key::of_comparison(c).label())
        .collect();
    match comparisons.len().saturating_sub(SHOWN) {
        0 => labels.join(", "),
        more => format!("{} and {more} more", labels.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{report, run, worker};

    fn exit_code(old: Report, new: Report) -> u8 {
        let judged = Report::between(old, new).unwrap().gate(0.02);
        judged.map_or_else(|error| error.exit_code(), |()| 0)
    }

    #[test]
    fn only_a_real_slowdown_over_the_threshold_exits_1() {
        let against = |ns| exit_code(run(5, 100.0), run(5, ns));
        assert_eq!([50.0, 100.0, 101.0, 103.0].map(against), [0, 0, 0, 1]);
    }

    #[test]
    fn a_gate_that_cannot_look_exits_2() {
        assert_eq!(exit_code(run(1, 100.0), run(1, 100.0)), 2);
        assert_eq!(exit_code(run(5, 100.0), run(2, 200.0)), 2);
        assert_eq!(exit_code(run(5, 100.0), report(Vec::new())), 2);
        assert_eq!(exit_code(run(5, 100.0), run(5, 0.0)), 2);
        assert_eq!(run(5, 1.0).gate(f64::NAN).unwrap_err().exit_code(), 2);
    }

    #[test]
    fn a_failed_benchmark_stops_the_gate_only_on_the_new_side() {
        let mut broken = run(5, 100.0);
        broken.warn(Some("other"), "failed", "panicked");
        assert_eq!(exit_code(run(5, 100.0), broken.clone()), 2);
        assert_eq!(exit_code(broken, run(5, 100.0)), 0);
    }

    #[test]
    fn a_benchmark_that_is_still_there_must_be_compared() {
        let with = |extra: Vec<crate::model::Row>| {
            let mut run = run(6, 100.0);
            let renamed = extra
                .into_iter()
                .map(|row| row.with(|own| own.subject.name = "team".into()));
            run.append(report(renamed.collect()));
            run
        };
        let old = || {
            with(vec![
                worker("0-1", 0, "a", 1.0, 0.0),
                worker("0-1", 1, "a", 1.0, 0.0),
            ])
        };
        assert_eq!(
            exit_code(old(), with(vec![worker("0", 0, "a", 3.0, 0.0)])),
            2
        );
        let mut gone = with(Vec::new());
        assert_eq!(exit_code(old(), gone.clone()), 0);
        gone.warn(Some("team"), "skipped", "no device");
        assert_eq!(exit_code(old(), gone), 2);
    }

    #[test]
    fn a_skipped_sweep_or_a_shorter_scaling_run_stops_the_gate() {
        let with =
            |rows: Vec<crate::model::Row>| Report::pool((0..8).map(|_| report(rows.clone())));
        let plain = run(1, 100.0).results()[0].clone();
        let mut step = plain.clone();
        (step.subject.name, step.subject.step) = ("sweep".into(), 8);
        for name in ["sweep", "sweep/8"] {
            let mut skipped = with(vec![plain.clone()]);
            skipped.warn(Some(name), "skipped", "no device");
            assert_eq!(
                exit_code(with(vec![plain.clone(), step.clone()]), skipped),
                2
            );
        }

        let sweep =
            [("0", 0), ("0-1", 0), ("0-1", 1)].map(|(cpus, cpu)| worker(cpus, cpu, "a", 1.0, 0.0));
        assert_eq!(
            exit_code(with(sweep.to_vec()), with(sweep[..1].to_vec())),
            2
        );
        assert_eq!(
            exit_code(with(sweep[..1].to_vec()), with(sweep.to_vec())),
            0
        );
    }

    #[test]
    fn a_strict_gate_stops_at_a_doubt_and_at_what_is_gone() {
        let strictly = |old, ns| {
            let mut found = Report::between(old, run(6, ns)).unwrap();
            let gate = Gate {
                threshold: Some(0.02),
                strict: true,
                ..Gate::default()
            };
            gate.apply(&mut found)
                .map_or_else(|error| error.exit_code(), |()| 0)
        };
        assert_eq!(
            [100.0, 102.0, 103.0].map(|ns| strictly(run(6, 100.0), ns)),
            [0, 2, 1]
        );
        let mut more = run(6, 100.0);
        more.append(report(vec![worker("0", 0, "a", 1.0, 0.0)]));
        more.0.results[1].subject.name = "gone".into();
        assert_eq!(strictly(more, 100.0), 2);
        let mut broken = run(6, 100.0);
        broken.warn(Some("other"), "failed", "panicked");
        assert_eq!(strictly(broken, 100.0), 2);
    }

    #[test]
    fn an_estimate_far_over_the_threshold_never_passes() {
        for (median, code) in [(0.11, 0), (0.125, 2), (0.9, 2)] {
            let mut found = Report::between(run(5, 100.0), run(5, 100.0)).unwrap();
            let change = found.0.comparisons[0].change.as_mut().unwrap();
            (change.low, change.median, change.high) = (-0.05, median, 2.0);
            let judged = found.gate(0.02);
            assert_eq!(judged.map_or_else(|error| error.exit_code(), |()| 0), code);
        }
    }

    #[test]
    fn an_interval_across_the_threshold_passes_with_a_warning() {
        let mut found = Report::between(run(5, 100.0), run(5, 102.0)).unwrap();
        found.gate(0.02).unwrap();
        assert_eq!(found.warnings()[0].kind(), "straddles_threshold");
    }
}
