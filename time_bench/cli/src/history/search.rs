//! Decides which two commits to compare next for one benchmark, and what its comparisons come to.
//!
//! Commits go by their places in the range. Nothing here builds or measures, and the next request
//! follows from the comparisons alone, so a later call carries on where an earlier one stopped.

use std::collections::{BTreeMap, BTreeSet};

use super::levels::{Levels, Shift};

/// The range is looked at in about so many parts, so that a loss and a later gain both show.
const PARTS: usize = 8;
/// A smaller change is no step. Several add up to a gradual one.
const LEAST_STEP: f64 = 0.01;
/// Two commits that seem to differ by this much are compared with each other.
const LEAST_SUSPECT: f64 = 0.008;
/// The most comparisons of two commits that stay in doubt.
const TRIES: usize = 3;
/// So many commits in a row are tried between two that cannot be measured.
const LONGEST_SEARCH: usize = 16;

/// The places of an old and a new commit.
pub type Pair = [usize; 2];

/// All that is known of one benchmark.
#[derive(Default)]
pub struct Evidence {
    /// The place of the range's last commit.
    pub last: usize,
    /// Each with the change of each row, by its label.
    pub comparisons: Vec<(Pair, BTreeMap<String, Shift>)>,
    /// The commits at which it does not build or run.
    pub unusable: BTreeSet<usize>,
}

/// The same for one of its rows.
pub struct Row {
    comparisons: Vec<(Pair, Shift)>,
    pub levels: Levels,
}

impl Evidence {
    pub fn next_request(&self) -> Option<Pair> {
        let measured = self.measured();
        let Some(&newest) = measured.last() else {
            let first = self.next_to_cover(&self.unusable)?;
            let second = self.next_to_cover(&(&self.unusable | &[first].into()))?;
            return Some(ordered(first, second));
        };
        // A commit that is new is compared with a fixed one, so that errors do not add up.
        let tried = &BTreeSet::from_iter(measured.iter().copied()) | &self.unusable;
        if let Some(place) = self.next_to_cover(&tried) {
            return Some(ordered(place, newest));
        }
        let before_first = self.unusable.range(..measured[0]).next_back();
        let after_last = self.unusable.range(newest..).next();
        let edges = [
            before_first.map(|&at| [at, measured[0]]),
            after_last.map(|&at| [newest, at]),
        ];
        if let Some(place) = edges.into_iter().flatten().find_map(middle_of) {
            return Some(ordered(place, newest));
        }
        if let Some(ends) = self.ends().filter(|&ends| self.tries(ends) == 0) {
            return Some(ends);
        }
        let rows = Vec::from_iter(self.labels().into_iter().map(|label| self.row(label)));
        self.neighbours()
            .into_iter()
            .find_map(|pair| self.look_into(pair, &rows))
    }

    /// The first and the last commit that were measured.
    pub fn ends(&self) -> Option<Pair> {
        let measured = self.measured();
        Some([*measured.first()?, *measured.last()?])
    }

    pub fn measured(&self) -> Vec<usize> {
        let places = self.comparisons.iter().flat_map(|(pair, _)| *pair);
        BTreeSet::from_iter(places).into_iter().collect()
    }

    pub fn labels(&self) -> BTreeSet<&String> {
        self.comparisons
            .iter()
            .flat_map(|(_, rows)| rows.keys())
            .collect()
    }

    pub fn row(&self, label: &str) -> Row {
        let own = |(pair, rows): &(Pair, BTreeMap<_, _>)| Some((*pair, *rows.get(label)?));
        let comparisons = Vec::from_iter(self.comparisons.iter().filter_map(own));
        Row {
            levels: Levels::fit(&comparisons),
            comparisons,
        }
    }

    /// The neighbours between which `row` has changed, and nothing is left to try.
    pub fn steps(&self, row: &Row) -> Vec<(Pair, Shift)> {
        let mut neighbours = self.neighbours();
        neighbours.retain(|&pair| self.next_between(pair).is_none());
        neighbours
            .into_iter()
            .filter_map(|pair| Some((pair, row.change(pair)?)))
            .collect()
    }

    /// The part of `total` that no step accounts for, if it is clear.
    pub fn gradual(&self, row: &Row, total: Shift) -> Option<Shift> {
        let steps = self.steps(row).into_iter();
        let rest = steps.fold(total, |rest, (_, step)| rest.minus(step));
        let has_room = self.ends().is_some_and(|[first, last]| last > first + 1);
        (has_room && is_change(rest)).then_some(rest)
    }

    fn neighbours(&self) -> Vec<Pair> {
        self.measured()
            .windows(2)
            .map(|pair| [pair[0], pair[1]])
            .collect()
    }

    fn tries(&self, pair: Pair) -> usize {
        self.comparisons
            .iter()
            .filter(|(own, _)| *own == pair)
            .count()
    }

    /// The ends, and then the middle of the longest stretch that is too long.
    fn next_to_cover(&self, tried: &BTreeSet<usize>) -> Option<usize> {
        let end = [self.last, 0].into_iter().find(|end| !tried.contains(end));
        let places = Vec::from_iter(tried.iter().copied());
        let longest = places.windows(2).max_by_key(|pair| pair[1] - pair[0]);
        let is_long = |pair: &&[usize]| pair[1] - pair[0] > self.last.div_ceil(PARTS);
        // With one commit that works, a second is sought close to it.
        let works = |pair: &&[usize]| pair.iter().any(|place| !self.unusable.contains(place));
        let mut partners = places
            .windows(2)
            .filter(works)
            .filter(|_| self.comparisons.is_empty());
        end.or_else(|| {
            longest
                .filter(is_long)
                .and_then(|pair| middle_of([pair[0], pair[1]]))
        })
        .or_else(|| partners.find_map(|pair| middle_of([pair[0], pair[1]])))
    }

    /// A build is dearer than a comparison, so two commits must differ in a comparison of their own
    /// before any between them is built.
    fn look_into(&self, pair: Pair, rows: &[Row]) -> Option<Pair> {
        let changes = Vec::from_iter(rows.iter().filter_map(|row| row.change(pair)));
        if let Some(place) = self.next_between(pair).filter(|_| !changes.is_empty()) {
            return Some([pair[0], place]);
        }
        let tries = self.tries(pair);
        let is_in_doubt = |row: &Row| match row.change(pair) {
            Some(change) => tries < 2 && change.clearance() < LEAST_STEP,
            None => row.is_suspect(pair),
        };
        (tries < TRIES && rows.iter().any(is_in_doubt)).then_some(pair)
    }

    /// The commit to try between two neighbours. It lies beside one that works, if it can.
    fn next_between(&self, [old, new]: Pair) -> Option<usize> {
        let mut tried = vec![old];
        tried.extend(self.unusable.range(old + 1..new));
        tried.push(new);
        let stretches = Vec::from_iter(tried.windows(2).map(|pair| [pair[0], pair[1]]));
        let outer = [stretches[0], stretches[stretches.len() - 1]];
        let longest = stretches.into_iter().max_by_key(|[from, to]| to - from);
        let inner = longest.filter(|_| tried.len() < LONGEST_SEARCH + 2);
        outer.into_iter().chain(inner).find_map(middle_of)
    }
}

impl Row {
    /// What the comparisons of just these two say, if that is a change.
    fn change(&self, pair: Pair) -> Option<Shift> {
        let own = self.comparisons.iter().filter(|(other, _)| *other == pair);
        Shift::pooled(&Vec::from_iter(own.map(|(_, shift)| *shift)))
            .filter(|&shift| is_change(shift))
    }

    fn is_suspect(&self, pair: Pair) -> bool {
        let by_all = self.levels.between(pair);
        by_all.is_none_or(|shift| shift.log.abs() > shift.error.max(LEAST_SUSPECT))
    }
}

fn is_change(shift: Shift) -> bool {
    shift.clearance() > 0.0 && shift.log.abs() >= LEAST_STEP
}

fn middle_of([from, to]: Pair) -> Option<usize> {
    (to > from + 1).then_some((from + to) / 2)
}

fn ordered(one: usize, other: usize) -> Pair {
    [one.min(other), one.max(other)]
}

#[cfg(test)]
#[path = "search_tests.rs"]
mod tests;
