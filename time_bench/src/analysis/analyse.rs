//! The one way from samples to a report, whether they come from one process or from many.

use super::merge::merge;
use super::{
    arms, concurrent, disturbances, doubts, grouped, latency, load_doubts, ranking, repeated,
    team_doubts,
};
use crate::model::{Contents, Key, Kind, Report, Row, Samples, Warning, ascending};

const UNLIKE_SHARDS: &str = "the files are not all shards of one suite, so some benchmarks may be in \
    none; give every shard the same count and filters";

impl Report {
    /// Joins the reports of several processes. Rows of the same benchmark are merged, and each
    /// process then counts as one value in their estimates and in [`between`](Self::between).
    ///
    /// ```
    /// use time_bench::{Bench, Report};
    ///
    /// let run = || Bench::new("nap").samples(6).run(|rec| rec.iter(std::thread::yield_now));
    /// // Real use takes these from `Report::load`.
    /// let pooled = Report::pool([run()?, run()?]);
    /// assert_eq!(pooled.results()[0].records()[6].process(), 1);
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn pool(reports: impl IntoIterator<Item = Self>) -> Self {
        pool(reports.into_iter().collect())
    }

    /// Adds other benchmarks of the same process. For other processes, see [`pool`](Self::pool).
    pub fn append(&mut self, Self(other): Self) {
        self.0.context.extend(other.context);
        self.0.results.extend(other.results);
        self.0.concurrent.extend(other.concurrent);
        self.0.comparisons.extend(other.comparisons);
        self.0.ranking.extend(other.ranking);
        self.0.added.extend(other.added);
        self.0.removed.extend(other.removed);
        if let Some(lines) = other.shared_lines {
            self.0.shared_lines.get_or_insert_default().extend(lines);
        }
        self.add_warnings(other.warnings);
        disturbances::warn_once(&mut self.0);
    }
}

fn pool(mut reports: Vec<Report>) -> Report {
    if reports.len() == 1 {
        return reports.remove(0);
    }
    let (mut parts, mut processes) = (Vec::new(), 0);
    for report in reports {
        let (mut samples, first) = (Samples::from(report), processes);
        for series in &mut samples.series {
            processes = processes.max(series.raw.renumber(first));
        }
        parts.push(samples);
    }
    analyse(parts)
}

/// The report of all `parts`, whose processes have their numbers already.
pub(crate) fn analyse(parts: Vec<Samples>) -> Report {
    let all = gathered(parts);
    let mut report = Contents {
        machine: all.machine,
        context: all.context,
        added: all.added,
        removed: all.removed,
        shards: all.shards,
        shared_lines: all.shared_lines,
        history: all.history,
        ..Contents::default()
    };
    let mut notes = all.notes;
    report.results = merge(all.series, &mut notes);
    disturbances::find(&mut report.results);
    report.concurrent = concurrent::summarise(&report.results);
    let runs = grouped(&report.results, |&row| {
        (Key::of_row(row).run(), row.side(), row.cpus())
    });
    for rows in runs {
        let mut warnings = doubts::about_run(&rows);
        warnings.extend(latency::doubt(&rows));
        warnings.extend(load_doubts::about_run(&rows));
        warnings.extend(team_doubts::about_workers(&rows, &report.concurrent));
        // Between two runs, each arm is compared with itself.
        if rows[0].side().is_none() {
            let comparisons = arms::compare(&rows, &report.concurrent, &mut warnings);
            warnings.extend(team_doubts::about_arms(&comparisons, &report.concurrent));
            let ranking = ranking::neighbours(&rows, &comparisons, &report.concurrent);
            report.ranking.extend(ranking);
            report.comparisons.extend(comparisons);
        }
        report.warnings.extend(unless_allowed(warnings, rows[0]));
    }
    let between_runs = repeated::merge_comparisons(&all.comparisons, &report.results);
    report.comparisons.extend(between_runs);
    report.warnings.extend(notes);
    report.drop_repeated_warnings();
    disturbances::warn_once(&mut report);
    Report(report)
}

fn unless_allowed(mut warnings: Vec<Warning>, row: &Row) -> Vec<Warning> {
    let allowed = &row.subject.allowed;
    warnings.retain(|warning| !warning.kind.is_among(allowed));
    for warning in &mut warnings {
        warning.derived = true;
        warning.workers = warning.name.as_ref().and(Key::of_row(row).workers);
    }
    warnings
}

fn gathered(parts: Vec<Samples>) -> Samples {
    let mut parts = parts.into_iter();
    let mut all = parts.next().unwrap_or_default();
    for next in parts {
        if let Some(differences) = all.machine.differences(&next.machine) {
            let message = format!("runs from different machines are pooled: {differences}");
            (all.notes).push(Warning::general(Kind::MachinesDiffer, message));
        }
        for (key, value) in next.context {
            all.context.or_insert(key, value);
        }
        match (&mut all.shards, next.shards) {
            (None, None) => {}
            (Some(own), Some(other)) if own.is_like(&other) => {
                own.present = ascending(own.present.iter().copied().chain(other.present))
            }
            _ => (all.notes).push(Warning::general(Kind::NotMeasured, UNLIKE_SHARDS)),
        }
        if let Some(lines) = next.shared_lines {
            all.shared_lines.get_or_insert_default().extend(lines);
        }
        if let Some(history) = next.history {
            all.history.get_or_insert_default().extend(history);
        }
        all.series.extend(next.series);
        all.notes.extend(next.notes);
        all.comparisons.extend(next.comparisons);
        all.added.extend(next.added);
        all.removed.extend(next.removed);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, report, row, run, worker};
    use crate::model::{Comparison, Verdict};

    #[test]
    fn pooled_runs_keep_their_processes_apart() {
        let pooled = Report::pool([run(2, 10.0), run(3, 20.0)]);
        let [row] = pooled.results() else {
            panic!("one row")
        };
        assert_eq!(row.raw.processes().count(), 5);
        assert_eq!(row.figures.ns_per_op.unwrap().median, 20.0);
        assert!(row.figures.ns_per_op.unwrap().low <= 10.0);
    }

    #[test]
    fn workers_stay_on_their_cpus_and_single_runs_need_not() {
        let process = |cpu| {
            let single = row(records(9, 1.0)).with(|own| own.subject.cpu = Some(cpu));
            report(vec![
                single,
                worker("0-1", 0, "a", 5.0, 0.0),
                worker("0-1", 1, "a", 7.0, 0.0),
            ])
        };
        let pooled = Report::pool([process(0), process(1)]);
        let cpus: Vec<_> = pooled.results().iter().map(Row::cpu).collect();
        assert_eq!(cpus, [None, Some(0), Some(1)]);
        assert_eq!(
            pooled.concurrent()[0].roles[0].ns_per_op.unwrap().median,
            6.0
        );
    }

    #[test]
    fn pooling_does_not_bring_back_a_verdict_that_the_means_contradict() {
        let process = || {
            let mut bursty = records(800, 10.0);
            bursty[0].ns *= 600.0;
            let arm =
                |name: &str, records| row(records).with(|own| own.subject.arm = Some(name.into()));
            report(vec![arm("a", records(800, 10.0)), arm("b", bursty)])
        };
        assert_eq!(
            Report::pool([process(), process()]).comparisons()[0].verdict,
            Verdict::Unresolved
        );
    }

    #[test]
    fn arms_called_old_and_new_are_not_taken_for_the_sides() {
        let arms = |scale: f64| {
            let arm = |name: &str, ns: f64| {
                row(records(9, scale * ns)).with(|own| own.subject.arm = Some(name.into()))
            };
            report(vec![arm("old", 10.0), arm("new", 30.0)])
        };
        let both = || Report::between(arms(1.0), arms(2.0)).unwrap();
        for pooled in [[both(), run(1, 5.0)], [both(), both()]].map(Report::pool) {
            let costs = |c: &Comparison| {
                [c.baseline_cost, c.candidate_cost].map(|cost| cost.ns_per_op.unwrap().median)
            };
            let found = Vec::from_iter(pooled.comparisons().iter().map(costs));
            assert_eq!(found, [[10.0, 20.0], [30.0, 60.0]]);
        }
    }

    #[test]
    fn arms_are_different_only_if_the_processes_agree() {
        let process = |ns| {
            let arm = |name: &str, ns| {
                row(records(50, ns)).with(|own| own.subject.arm = Some(name.into()))
            };
            report(vec![arm("a", 10.0), arm("b", ns)])
        };
        let pooled = |costs: [f64; 3]| Report::pool(costs.map(process)).0.comparisons.remove(0);
        assert_eq!(pooled([10.2, 10.3, 10.4]).verdict, Verdict::Slower);
        assert_eq!(pooled([10.2, 9.7, 10.4]).verdict, Verdict::Unresolved);
        assert_eq!(pooled([10.2; 3]).candidate_cost.processes, 3);
    }
}
