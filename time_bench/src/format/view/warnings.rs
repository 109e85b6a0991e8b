//! Warnings in groups, so that a long run on a noisy machine stays readable.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::Warning;
use crate::analysis::grouped;
use crate::report::id;

/// The rest are found by their marks.
const MAX_LISTED: usize = 4;
const MAX_MARKS: usize = 8;

/// Warnings of one kind, whose messages differ in their measurements at most.
pub(in crate::format) struct Group {
    pub kind: String,
    pub message: String,
    /// Names and steps.
    pub benchmarks: Vec<(String, u64)>,
}

pub(in crate::format) fn group(warnings: &[Warning]) -> Vec<Group> {
    let groups = grouped(warnings, |&warning| {
        let word = |word| (warning.name.is_none() || measurement(word).is_none()).then_some(word);
        let gist: Vec<_> = words(warning).map(word).collect();
        (warning.kind(), warning.name.is_some(), gist)
    });
    let group = |alike: Vec<&Warning>| {
        let mut seen = HashSet::new();
        let benchmarks = alike.iter().filter_map(|w| Some((w.name.clone()?, w.step)));
        Group {
            kind: alike[0].kind.clone(),
            message: with_ranges(&alike),
            benchmarks: benchmarks.filter(|b| seen.insert(b.clone())).collect(),
        }
    };
    groups.into_iter().map(group).collect()
}

/// Each keeps the space or bracket that ends it.
fn words(warning: &Warning) -> impl Iterator<Item = &str> {
    warning.message.split_inclusive([' ', '('])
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
        write!(f, "{}", self.kind)?;
        for (index, (name, step)) in self.benchmarks.iter().take(MAX_LISTED).enumerate() {
            let before = if index == 0 { " in " } else { ", " };
            write!(f, "{before}{}", id(name, *step))?;
        }
        if self.benchmarks.len() > MAX_LISTED {
            write!(f, " and {} more", self.benchmarks.len() - MAX_LISTED)?;
        }
        write!(f, ": {}", self.message)
    }
}

/// The numbers of each benchmark's groups, from 1.
pub(super) struct Marks<'a>(HashMap<(&'a str, u64), Vec<usize>>);

impl<'a> Marks<'a> {
    pub fn of(groups: &'a [Group]) -> Self {
        let mut marks: HashMap<_, Vec<usize>> = HashMap::new();
        for (number, group) in (1..).zip(groups) {
            for (name, step) in &group.benchmarks {
                marks.entry((&**name, *step)).or_default().push(number);
            }
        }
        Self(marks)
    }

    /// A warning without a step, as `Report::warn` makes, is about every step.
    pub fn on(&self, name: &str, step: u64) -> Option<String> {
        let steps = [Some(step), (step != 0).then_some(0)].into_iter().flatten();
        let lists = steps.filter_map(|step| self.0.get(&(name, step)));
        let mut numbers: Vec<_> = lists.flatten().take(MAX_MARKS + 1).collect();
        numbers.sort();
        numbers.dedup();
        let mut texts: Vec<String> = numbers.iter().map(ToString::to_string).collect();
        if let Some(surplus) = texts.get_mut(MAX_MARKS) {
            *surplus = "…".into();
        }
        (!texts.is_empty()).then(|| format!("[{}]", texts.join(",")))
    }
}
