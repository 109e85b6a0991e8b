//! What a journal holds about one benchmark within a range of commits.

use std::collections::{BTreeMap, HashMap};

use super::findings::{Commit, History, Point, Skipped, Step};
use super::journal::{Benchmark, Entry, Journal, Measured, Row};
use super::levels::Shift;
use super::search::{Evidence, Pair};
use crate::base::Fault;

pub struct Walk<'a> {
    range: &'a [Commit],
    evidence: Evidence,
    measured: Vec<(Pair, &'a Measured)>,
    /// By the place of the commit.
    pub faults: BTreeMap<usize, &'a Fault>,
}

/// What the user has asked for besides the search.
#[derive(Clone, Copy)]
pub struct Wishes {
    pub threshold: Option<f64>,
    pub explains: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    pub pair: Pair,
    pub threshold: Option<f64>,
    pub explains: bool,
}

impl<'a> Walk<'a> {
    pub fn of(benchmark: &Benchmark, range: &'a [Commit], journal: &'a Journal) -> Self {
        let places = HashMap::<_, _>::from_iter(range.iter().map(|one| (&one.hash, one.place)));
        let (mut measured, mut faults) = (Vec::new(), BTreeMap::new());
        for entry in &journal.entries {
            match entry {
                Entry::Measured(own) if own.benchmark == *benchmark => {
                    if let [Some(&old), Some(&new)] =
                        own.commits.each_ref().map(|hash| places.get(hash))
                    {
                        measured.push(([old, new], own));
                    }
                }
                Entry::Fault {
                    benchmark: own,
                    commit,
                    fault,
                } if own == benchmark => {
                    faults.extend(places.get(commit).map(|&place| (place, fault)));
                }
                _ => {}
            }
        }
        // A commit may fail only at times.
        measured.retain(|(pair, _)| !pair.iter().any(|place| faults.contains_key(place)));
        let shift_of = |row: &Row| Some((row.label.clone(), Shift::of(row.change?)?));
        let shifts = |(pair, own): &(Pair, &Measured)| {
            (*pair, own.rows.iter().filter_map(shift_of).collect())
        };
        Self {
            range,
            evidence: Evidence {
                last: range.len() - 1,
                comparisons: measured.iter().map(shifts).collect(),
                unusable: faults.keys().copied().collect(),
            },
            measured,
            faults,
        }
    }

    /// The search comes first. Then the total is held against the threshold, and steps are explained.
    pub fn next_request(&self, wishes: Wishes) -> Option<Request> {
        let request = |pair, threshold, explains| Request {
            pair,
            threshold,
            explains,
        };
        if let Some(pair) = self.evidence.next_request() {
            return Some(request(pair, None, false));
        }
        let (ends, total) = (self.ends()?, self.total()?);
        if let Some(threshold) = wishes.threshold.filter(|&by| total.threshold != Some(by)) {
            let mut changes = total.rows.iter().filter_map(|row| row.change);
            if changes.any(|change| (change.low..change.high).contains(&threshold)) {
                return Some(request(ends, Some(threshold), false));
            }
        }
        let rows = self
            .evidence
            .labels()
            .into_iter()
            .map(|label| self.evidence.row(label));
        let mut steps = rows
            .flat_map(|row| self.evidence.steps(&row))
            .map(|(pair, _)| pair);
        let unexplained =
            steps.find(|&pair| wishes.explains && self.explanation(pair).is_none())?;
        Some(request(
            unexplained,
            wishes.threshold.filter(|_| unexplained == ends),
            true,
        ))
    }

    pub fn ends(&self) -> Option<Pair> {
        self.evidence.ends()
    }

    /// The latest comparison of the two ends.
    pub fn total(&self) -> Option<&'a Measured> {
        let ends = self.ends()?;
        Some(self.measured.iter().rfind(|(pair, _)| *pair == ends)?.1)
    }

    pub fn explanations(&self) -> impl Iterator<Item = &'a Measured> {
        (self.measured.iter().map(|(_, one)| *one)).filter(|one| one.is_explained)
    }

    fn explanation(&self, pair: Pair) -> Option<&'a Measured> {
        let mut own = self.measured.iter().filter(|(other, _)| *other == pair);
        Some(own.rfind(|(_, measured)| measured.is_explained)?.1)
    }

    /// One for each row. `prefix` goes before their names.
    pub fn histories(&self, prefix: &str) -> Vec<History> {
        let rows = self.total().into_iter().flat_map(|total| &total.rows);
        rows.map(|row| self.history(row, prefix)).collect()
    }

    fn history(&self, total: &Row, prefix: &str) -> History {
        let (row, measured) = (self.evidence.row(&total.label), self.evidence.measured());
        let commit = |place: usize| self.range[place].clone();
        let mut history = History {
            name: format!("{prefix}{}", total.name),
            label: format!("{prefix}{}", total.label),
            total: total.change,
            commits: self.evidence.last,
            ..History::default()
        };
        // Until the search is over, the rest may still turn out to lie in one commit.
        let whole = total
            .change
            .and_then(Shift::of)
            .filter(|_| self.evidence.next_request().is_none());
        let gradual = whole.and_then(|whole| self.evidence.gradual(&row, whole));
        (history.gradual, history.gradual_change) =
            (gradual.is_some(), gradual.map(Shift::to_change));

        for (pair, shift) in self.evidence.steps(&row) {
            let mut explained = self.explanation(pair).into_iter().flat_map(|own| &own.rows);
            let explained = explained.find(|own| own.label == total.label);
            history.steps.push(Step {
                commit: commit(pair[1]),
                after: commit(pair[0]),
                change: shift.to_change(),
                functions: explained
                    .map(|own| own.functions.clone())
                    .unwrap_or_default(),
            });
        }
        for &place in &measured {
            let since_first = row.levels.between([measured[0], place]);
            history.points.extend(since_first.map(|shift| Point {
                commit: commit(place),
                change: shift.to_change(),
            }));
        }
        history
            .skipped
            .extend(self.faults.iter().map(|(&place, fault)| Skipped {
                commit: commit(place),
                cause: fault.cause.clone(),
            }));
        history
    }
}
