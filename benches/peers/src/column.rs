//! What one harness's outcomes come to.

use crate::trial::{Change, Cost, Edit, Findings, Outcome};

pub struct Column(pub Vec<Outcome>);

impl Column {
    fn rounds(&self) -> impl Iterator<Item = &Findings> {
        self.0.iter().filter_map(|outcome| match outcome {
            Outcome::Code(findings) => Some(findings),
            _ => None,
        })
    }

    fn changes(&self) -> impl Iterator<Item = &(Edit, Change)> {
        self.rounds().flat_map(|round| &round.changes)
    }

    /// The runs of each job that has more than one.
    fn costs_by_job(&self) -> Vec<Vec<&Cost>> {
        let mut all = Vec::new();
        for job in work::JOBS {
            let rounds = self.rounds().filter(|round| round.job == job);
            all.push(Vec::from_iter(rounds.flat_map(|round| &round.costs)));
        }
        all.retain(|costs| costs.len() > 1);
        all
    }

    /// The standard deviation of a run around its job's mean, as a share of that mean.
    pub fn spread(&self, figure: fn(&Cost) -> Option<f64>) -> Option<f64> {
        let (mut squares, mut freedom) = (0.0, 0.0);
        for costs in self.costs_by_job() {
            let values: Vec<f64> = costs.into_iter().map(figure).collect::<Option<_>>()?;
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            squares += values.iter().map(|v| (v / mean - 1.0).powi(2)).sum::<f64>();
            freedom += values.len() as f64 - 1.0;
        }
        (freedom > 0.0).then(|| (squares / freedom).sqrt())
    }

    /// How many intervals held the median of all their job's runs, and how many there were.
    pub fn held(&self) -> (u32, u32) {
        let (mut held, mut runs) = (0, 0);
        for costs in self.costs_by_job() {
            let middle = median(costs.iter().map(|cost| cost.figure)).unwrap_or_default();
            for [low, high] in costs.iter().filter_map(|cost| cost.interval) {
                held += u32::from((low..=high).contains(&middle));
                runs += 1;
            }
        }
        (held, runs)
    }

    pub fn reported(&self, edit: Edit) -> (u32, u32) {
        self.found(edit, |change| change.is_reported)
    }

    /// How often a change was found, and in how many runs. More work counts only as `slower`.
    pub fn found(&self, edit: Edit, by: fn(&Change) -> Option<bool>) -> (u32, u32) {
        let (mut reported, mut runs) = (0, 0);
        for (_, change) in self.changes().filter(|(own, _)| *own == edit) {
            if let Some(is_reported) = by(change) {
                reported +=
                    u32::from(is_reported && (edit.percent() == 100 || change.estimate > 0.0));
                runs += 1;
            }
        }
        (reported, runs)
    }

    pub fn change_error(&self) -> Option<f64> {
        let error = |(edit, change): &(Edit, Change)| {
            (1.0 + change.estimate - edit.percent() as f64 / 100.0).abs()
        };
        median(self.changes().map(error))
    }

    /// How often such a regression was reported, at half its size or more, and in how many runs.
    pub fn found_in_long_run(&self) -> (u32, u32) {
        let (mut found, mut runs) = (0, 0);
        for outcome in &self.0 {
            if let Outcome::LongRun(change) = outcome
                && let Some(is_reported) = change.is_reported
            {
                found += u32::from(is_reported && change.estimate >= 0.1);
                runs += 1;
            }
        }
        (found, runs)
    }

    pub fn fresh_error(&self, figure: fn(&Cost) -> Option<f64>) -> Option<f64> {
        median(self.0.iter().filter_map(|outcome| match outcome {
            Outcome::Fresh { cost, true_ns } => Some((figure(cost)? / true_ns - 1.0).abs()),
            _ => None,
        }))
    }

    pub fn seconds_to_verdict(&self) -> Option<f64> {
        median(
            self.changes()
                .filter_map(|(_, c)| c.is_reported.and(Some(c.seconds))),
        )
    }

    pub fn seconds_to_cost(&self) -> Option<f64> {
        median(
            self.rounds()
                .flat_map(|round| &round.costs)
                .map(|cost| cost.seconds),
        )
    }

    pub fn skew_ns(&self) -> Option<f64> {
        median(self.0.iter().filter_map(|outcome| match outcome {
            Outcome::SkewNs(ns) => Some(*ns),
            _ => None,
        }))
    }

    pub fn build(&self) -> Option<(usize, f64)> {
        self.0.iter().find_map(|outcome| match *outcome {
            Outcome::Build {
                crates,
                cpu_seconds,
            } => Some((crates, cpu_seconds)),
            _ => None,
        })
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}
