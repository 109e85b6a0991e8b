//! Warnings in groups, so that a long run on a noisy machine stays readable.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

use crate::analysis::grouped;
use crate::model::{Key, Kind, Report, Row, Warning, ascending};

/// The rest are found by their marks.
const MAX_LISTED: usize = 4;
const MAX_MARKS: usize = 8;

/// Warnings of one kind, whose messages differ in their measurements at most.
pub(in crate::format) struct Group {
    pub kind: String,
    pub message: String,
    /// Names, steps and counts of workers.
    pub benchmarks: Vec<(String, u64, Option<usize>)>,
    /// The same, each with the arm, role or phase that the warning is about.
    places: Vec<String>,
}

pub(in crate::format) fn group(warnings: &[Warning]) -> Vec<Group> {
    let groups = grouped(warnings, |&warning| {
        let word = |word| (warning.name.is_none() || measurement(word).is_none()).then_some(word);
        let gist: Vec<_> = words(warning).map(word).collect();
        (warning.kind(), warning.name.is_some(), gist)
    });
    let group = |alike: Vec<&Warning>| {
        let places = alike.iter().filter_map(|&warning| {
            let (id, part) = (warning.key()?.heading(), split(warning).0);
            Some(match part.strip_suffix(": ") {
                Some(part) => format!("{id} ({})", part.replace(": ", ", ")),
                None => id,
            })
        });
        let benchmarks = alike
            .iter()
            .filter_map(|w| Some((w.name.clone()?, w.step, w.workers)));
        Group {
            kind: alike[0].kind().to_owned(),
            message: with_ranges(&alike),
            benchmarks: distinct(benchmarks),
            places: distinct(places),
        }
    };
    groups.into_iter().map(group).collect()
}

fn distinct<T: Clone + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

/// The `role push: phase out: ` that a message may start with, and the rest of it.
fn split(warning: &Warning) -> (&str, &str) {
    let mut rest = warning.message();
    for part in ["arm ", "role ", "phase "] {
        let found = rest
            .strip_prefix(part)
            .and_then(|rest| rest.split_once(": "));
        rest = found
            .filter(|_| warning.name.is_some())
            .map_or(rest, |(_, rest)| rest);
    }
    warning.message.split_at(warning.message.len() - rest.len())
}

/// Each keeps the space or bracket that ends it.
fn words(warning: &Warning) -> impl Iterator<Item = &str> {
    split(warning).1.split_inclusive([' ', '('])
}

/// A whole number is an offset, a CPU or a count, of which a range would say nothing.
fn measurement(word: &str) -> Option<f64> {
    let number = word.strip_suffix(' ').filter(|word| word.contains('.'))?;
    number.parse().ok()
}

/// The message, with `1.2 to 3.4` wherever the group's measurements differ.
fn with_ranges(alike: &[&Warning]) -> String {
    let mut ranges: Vec<[&str; 2]> = words(alike[0]).map(|word| [word; 2]).collect();
    for warning in alike {
        for (word, [least, most]) in words(warning).zip(&mut ranges) {
            if measurement(word) < measurement(least) {
                *least = word;
            } else if measurement(word) > measurement(most) {
                *most = word;
            }
        }
    }
    let text = |[least, most]: [&str; 2]| match least == most {
        true => least.to_owned(),
        false => format!("{least}to {most}"),
    };
    ranges.into_iter().map(text).collect()
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // These have no row to carry a mark.
        let listed = match [Kind::Failed, Kind::Skipped].contains(&Kind::named(&self.kind)) {
            true => usize::MAX,
            false => MAX_LISTED,
        };
        write!(f, "{}", self.kind)?;
        for (index, place) in self.places.iter().take(listed).enumerate() {
            let before = if index == 0 { " in " } else { ", " };
            write!(f, "{before}{place}")?;
        }
        if self.places.len() > listed {
            write!(f, " and {} more", self.places.len() - listed)?;
        }
        write!(f, ": {}", self.message)
    }
}

/// The numbers of each benchmark's groups, from 1.
pub(in crate::format) struct Marks<'a>(HashMap<(&'a str, Option<u64>), Vec<Mark>>);

/// A group's number, and the count of workers that it is about, if only one.
type Mark = (usize, Option<usize>);

impl<'a> Marks<'a> {
    /// `Report::warn` gives no step. Unless a row has none either, that means every step.
    pub fn of(groups: &'a [Group], report: &Report) -> Self {
        let stepless = report.results().iter().filter(|row| row.step() == 0);
        let stepless: HashSet<&str> = stepless.map(Row::name).collect();
        let mut marks: HashMap<_, Vec<Mark>> = HashMap::new();
        for (number, group) in (1..).zip(groups) {
            for (name, step, workers) in &group.benchmarks {
                let step = (*step != 0 || stepless.contains(&**name)).then_some(*step);
                marks
                    .entry((&**name, step))
                    .or_default()
                    .push((number, *workers));
            }
        }
        Self(marks)
    }

    pub fn on(&self, key: Key) -> Option<String> {
        self.on_any(key.name, &[key.step], key.workers)
    }

    /// Without `workers`, those of every count.
    pub fn on_any(&self, name: &str, steps: &[u64], workers: Option<usize>) -> Option<String> {
        let mut numbers = Vec::new();
        for step in steps.iter().copied().map(Some).chain([None]) {
            if let Some(list) = self.0.get(&(name, step)) {
                let is_its = |mark: &&Mark| mark.1.zip(workers).is_none_or(|(a, b)| a == b);
                numbers.extend(
                    list.iter()
                        .filter(is_its)
                        .take(MAX_MARKS + 1)
                        .map(|mark| mark.0),
                );
            }
        }
        let mut numbers = ascending(numbers);
        numbers.truncate(MAX_MARKS + 1);
        let mut texts: Vec<String> = numbers.iter().map(ToString::to_string).collect();
        if let Some(surplus) = texts.get_mut(MAX_MARKS) {
            *surplus = "…".into();
        }
        (!texts.is_empty()).then(|| format!("[{}]", texts.join(",")))
    }
}
