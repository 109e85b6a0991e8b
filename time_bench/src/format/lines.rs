//! The line formats that other tools track: libtest's `bencher`, and Go's for `benchstat`.

use std::collections::HashMap;

use super::number::reach;
use super::repetitions::by_process_or_sample;
use super::shown::latest_rows;
use super::text::plain;
use crate::analysis::grouped;
use crate::model::{CYCLES, CyclesSource, Estimate, Key, Report, Row};

pub(super) fn bencher(report: &Report) -> String {
    let mut names = Names::default();
    let line = |row: &Row| {
        let name = names.unique(word(&Key::of_row(row).id()) + &parts(row));
        Some(bencher_line(&name, row.ns_per_op()?))
    };
    latest_rows(report).filter_map(line).collect()
}

/// The median, and the longer side of its interval.
pub fn bencher_line(name: &str, ns: Estimate) -> String {
    let (median, range) = (decimal(ns.median), decimal(reach(ns)));
    format!("test {name} ... bench: {median} ns/iter (+/- {range})\n")
}

pub(super) fn benchstat(report: &Report) -> String {
    let mut text = configuration(report);
    for side in grouped(report.results(), |&row| row.side()) {
        text.extend(side[0].side().map(|side| format!("side: {}\n", word(side))));
        let mut names = Names::default();
        for row in side {
            let step = (row.step() != 0).then(|| format!("/step={}", row.step()));
            let name = capitalised(word(row.name())) + &step.unwrap_or_default() + &parts(row);
            let name = names.unique(name);
            for repetition in by_process_or_sample(row) {
                text.extend(figures(&repetition).map(|all| format!("Benchmark{name} {all}\n")));
            }
        }
    }
    text
}

fn configuration(report: &Report) -> String {
    let arch = report.machine().arch().map(|arch| match arch {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    });
    let mut text = String::new();
    for (key, value) in [("goarch", arch), ("cpu", report.machine().cpu_model())] {
        text.extend(value.map(|value| format!("{key}: {}\n", plain(value))));
    }
    // As keys, these would keep benchstat from comparing two runs that differ in any of them.
    for (key, value) in report.context() {
        text += &format!("# {}: {}\n", plain(key), plain(value));
    }
    if report.results().iter().any(|row| row.side().is_some()) {
        text += "# Both runs are here. Compare them with: benchstat -col side FILE\n";
    }
    text
}

/// The iterations, then each value and its unit.
fn figures(row: &Row) -> Option<String> {
    let counted = row.cycles_source() == Some(CyclesSource::Pmu);
    let cycles = if counted {
        "cycles/op"
    } else {
        "estimated-cycles/op"
    };
    let fixed = [
        (Some(row.ns_per_op()?.median), "ns/op"),
        (row.tsc_per_op().map(|ticks| ticks.median), "ticks/op"),
        (row.cycles_per_op().map(|cycles| cycles.median), cycles),
        (row.gb_per_s().map(|rate| rate.median * 1000.0), "MB/s"),
        (row.elements_per_s().map(|rate| rate.median), "elements/s"),
    ];
    let fixed = (fixed.into_iter()).filter_map(|(value, unit)| Some((value?, unit.to_owned())));
    let events = row.counters().filter(|(name, _)| *name != CYCLES);
    let events = events.map(|(name, event)| (event.per_op.mean, word(name) + "/op"));
    let metrics = row
        .metrics()
        .map(|(name, metric)| (metric.median, word(name)));

    let mut units = Names::default();
    let pair = |(value, unit)| format!(" {} {}", decimal(value), units.unique(unit));
    let pairs: String = fixed.chain(events).chain(metrics).map(pair).collect();
    let ops: u128 = row.records().iter().map(|r| u128::from(r.ops())).sum();
    Some(format!("{}{pairs}", ops.max(1)))
}

/// `/key=value` for all that sets a row apart from the others of its benchmark.
fn parts(row: &Row) -> String {
    let key = Key::of_row(row);
    let number = |number: Option<usize>| number.map(|number| number.to_string());
    let parts = [
        ("arm", key.arm.map(word)),
        (
            "workers",
            number(key.workers.filter(|_| key.pair.is_none())),
        ),
        ("cpu", number(key.cpu)),
        ("thread", number(key.thread)),
        ("partner", number(key.partner())),
        ("role", key.role.map(word)),
        ("phase", key.phase.map(word)),
    ];
    let part = |(key, value): (&str, Option<String>)| Some(format!("/{key}={}", value?));
    parts.into_iter().filter_map(part).collect()
}

fn word(text: &str) -> String {
    match text {
        "" => "_".into(),
        _ => plain(text).replace(char::is_whitespace, "_"),
    }
}

/// Go's tools expect a capital after `Benchmark`.
fn capitalised(mut name: String) -> String {
    match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => name[..1].make_ascii_uppercase(),
        false => name.insert(0, 'X'),
    }
    name
}

/// Five digits or more, and never an exponent, which github-action-benchmark cannot read.
pub fn decimal(value: f64) -> String {
    let decimals = (4.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{value:.decimals$}");
    match decimals {
        0 => text,
        _ => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// The names given out, and how often each was asked for.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn unique(&mut self, mut name: String) -> String {
        loop {
            let uses = self.0.entry(name.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                return name;
            }
            name += &format!("#{uses}");
        }
    }
}
