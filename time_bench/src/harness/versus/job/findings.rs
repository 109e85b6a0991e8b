//! What a job's pairs come to, as a report.

use std::collections::HashSet;

use super::Job;
use crate::analysis::analyse;
use crate::analysis::between::{compare_runs, shared_roles};
use crate::analysis::concurrent::average_cost;
use crate::model::{Cost, Design, Key, Report};

impl Job {
    /// One side's pairs as one run. Rows that no pair has come from the survey.
    fn side(&self, side: usize) -> Report {
        let paired = || self.pairs.iter().map(|pair| &pair[side]);
        let mut rest = self.surveys[side]
            .as_ref()
            .map_or_else(|| Report::new().0, |survey| survey.contents.clone());
        let known: HashSet<Key> = paired()
            .flat_map(|run| &run.results)
            .map(Key::of_row)
            .collect();
        rest.results
            .retain(|row| !known.contains(&Key::of_row(row)));
        rest.comparisons.clear();
        rest.warnings.extend(self.warnings[side].iter().cloned());
        analyse(
            paired()
                .cloned()
                .chain([rest])
                .map(|run| Report(run).into())
                .collect(),
        )
    }

    pub(super) fn compared(&self, rows: usize) -> Report {
        let design = if self.live.is_some() {
            Design::Turns
        } else {
            Design::Alternating
        };
        let [mut old, mut new] = [self.side(0), self.side(1)];
        if self.surveyed().is_none() {
            // A side that measured nothing has no context to differ in.
            old.0.context.extend(new.0.context.clone());
            new.0.context.clone_from(&old.0.context);
        }
        let mut report = compare_runs(old, new, design, rows);
        self.show_unsliced_costs(&mut report);
        report
    }

    /// Slices add to both sides' times alike, which leaves the change right and the costs too high.
    fn show_unsliced_costs(&self, report: &mut Report) {
        let Some([old, new]) = self.surveyed().filter(|_| self.live.is_some()) else {
            return;
        };
        for (old, new) in shared_roles(&old.contents, &new.contents) {
            let key = Key::of_role_in(new[0]);
            let found = report
                .0
                .comparisons
                .iter_mut()
                .find(|c| Key::of_comparison(c) == key);
            if let Some(found) = found.filter(|_| self.is_sliced(&key.run().label())) {
                for (cost, rows) in [
                    (&mut found.baseline_cost, old),
                    (&mut found.candidate_cost, new),
                ] {
                    *cost = Cost {
                        processes: cost.processes,
                        ..average_cost(&rows)
                    };
                }
            }
        }
    }

    /// `None` until both sides have been tried, as half a survey would read as a missing benchmark.
    pub fn report(&self, rows: usize) -> Option<Report> {
        let is_tried = |side: usize| {
            !self.is_listed[side] || self.surveys[side].is_some() || !self.warnings[side].is_empty()
        };
        let mut report = (is_tried(0) && is_tried(1)).then(|| self.compared(rows))?;
        if let Some(prefix) = &self.prefix {
            report.0.prefix_names(prefix);
        }
        Some(report)
    }
}
