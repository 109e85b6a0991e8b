//! criterion's two kinds of line. Tools keep a series for each name, so the names are its own.

use std::collections::{HashMap, HashSet};

use time_bench::internal::{bencher_line, decimal, plain};
use time_bench::{Estimate, Report};

use super::catalogue::Entry;
use super::{cut_to, full_name};

const MAX_TITLE_BYTES: usize = 100;
/// The column of `time:`. A title that would reach it stands on the line above.
const TITLE_WIDTH: usize = 24;

pub(super) fn bencher(report: &Report, entries: &[Entry]) -> String {
    let line = |(title, ns): (String, Estimate)| bencher_line(&title, ns);
    titled_times(report, entries)
        .into_iter()
        .map(line)
        .collect()
}

/// The median, between the ends of its interval.
pub(super) fn criterion(report: &Report, entries: &[Entry]) -> String {
    // A benchmark may have printed a line without its end.
    let mut text = String::from("\n");
    for (mut title, ns) in titled_times(report, entries) {
        if title.len() >= TITLE_WIDTH {
            text += &format!("{title}\n");
            title.clear();
        }
        let [low, median, high] = [ns.low(), ns.median(), ns.high()].map(time);
        text += &format!("{title:TITLE_WIDTH$}time:   [{low} {median} {high}]\n");
    }
    text + "\n"
}

fn titled_times(report: &Report, entries: &[Entry]) -> Vec<(String, Estimate)> {
    let (titles, mut times) = (titles(entries), Vec::new());
    for row in report.results() {
        let name = full_name(row.name(), row.step());
        let title = plain(titles.get(&*name).unwrap_or(&name));
        times.extend(row.ns_per_op().map(|ns| (title, ns)));
    }
    times
}

/// By name. criterion cuts a long name short, and numbers those that are then alike.
fn titles(entries: &[Entry]) -> HashMap<&str, String> {
    let (mut titles, mut taken) = (HashMap::new(), HashSet::new());
    for entry in entries {
        let mut stem = Vec::from_iter(entry.parts.each()).join("/");
        if stem.len() > MAX_TITLE_BYTES {
            stem = format!("{}...", cut_to(&stem, MAX_TITLE_BYTES));
        }
        let (mut title, mut number) = (stem.clone(), 1);
        while !taken.insert(title.clone()) {
            number += 1;
            title = format!("{stem} #{number}");
        }
        titles.insert(&*entry.name, title);
    }
    titles
}

/// Bencher's adapter reads neither a sign nor an exponent.
fn time(ns: f64) -> String {
    let (scale, unit) = match ns {
        ..1e3 => (1.0, "ns"),
        ..1e6 => (1e3, "µs"),
        ..1e9 => (1e6, "ms"),
        _ => (1e9, "s"),
    };
    format!("{} {unit}", decimal(ns.max(0.0) / scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_its_unit_and_only_digits_and_a_point() {
        assert_eq!(
            [-0.1, 0.000_25, 26_251.4, 3e6, 7.5e12].map(time),
            ["0 ns", "0.00025 ns", "26.251 µs", "3 ms", "7500 s"]
        );
    }
}
