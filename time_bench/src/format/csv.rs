//! One table for a spreadsheet: a line for each row or, between two runs, for each comparison.

use std::collections::HashMap;

use super::shown::{own_rows, place, runs_by_place};
use super::text::plain;
use crate::model::{
    Comparison, ConcurrentRun, Cost, CyclesSource, Estimate, InstructionsSource, Key, Kind,
    Latency, Report, Row, TailChange, ascending,
};

/// One line's fields with their headings, so that the two cannot get out of step.
#[derive(Default)]
struct Line(Vec<(String, String)>);

/// The kinds of warning about each name, step and count of workers.
type Kinds<'a> = HashMap<(Option<&'a str>, u64, Option<usize>), Vec<&'a str>>;

pub(super) fn render(report: &Report) -> String {
    let mut kinds = Kinds::new();
    // Each row says itself what the machine did to it.
    for warning in report.warnings().iter().filter(|w| w.kind != Kind::Machine) {
        let about = (warning.name(), warning.step(), warning.workers());
        let known = kinds.entry(about).or_default();
        if !known.contains(&warning.kind()) {
            known.push(warning.kind());
        }
    }
    match own_rows(report).next() {
        None if !report.comparisons().is_empty() => comparisons(report, &kinds),
        _ => results(report, &kinds),
    }
}

fn results(report: &Report, kinds: &Kinds) -> String {
    let (mut events, mut metrics) = (Vec::new(), Vec::new());
    for row in own_rows(report) {
        events.extend(row.figures.counters.keys().map(String::as_str));
        metrics.extend(row.figures.metrics.keys().map(String::as_str));
    }
    let [events, metrics] = [events, metrics].map(ascending);
    let has_counts = own_rows(report).any(|row| row.instructions_per_op().is_some());
    let has_latency = own_rows(report).any(|row| row.latency_ns().is_some());
    let has_trials =
        own_rows(report).any(|row| row.untrained_ns_per_op().or(row.cold_ns_per_op()).is_some());
    let has_load =
        own_rows(report).any(|row| row.subject.is_paced() || row.subject.thread.is_some());
    let (runs, has_amounts) = (runs_by_place(report), has_amounts(report));
    let mut changes = HashMap::new();
    for comparison in report.comparisons() {
        let key = Key::of_comparison(comparison);
        let is_of_arms = comparison.of_arms || comparison.design.is_none();
        let arm = if is_of_arms {
            Some(comparison.candidate())
        } else {
            key.arm
        };
        changes.insert(Key { arm, ..key }, comparison);
    }

    let line = |row: &Row| {
        let mut line = Line::default();
        line.key(Key {
            cpu: row.cpu(),
            ..Key::of_row(row)
        });
        line.row(row);
        let run = runs.get(&place(row)).copied();
        line.totals(run);
        let key = Key::of_role_in(row);
        // Concurrent arms have one comparison for all their roles.
        let change = (changes.get(&key)).or(changes.get(&Key { role: None, ..key }));
        line.change(change.copied());
        line.warnings(kinds, key, row.disturbances());
        if has_counts {
            line.estimate("instructions_per_op", row.instructions_per_op());
            line.text(
                "instructions_source",
                row.instructions_source().map(InstructionsSource::name),
            );
        }
        if !runs.is_empty() {
            line.median("fairness", run.and_then(ConcurrentRun::fairness));
            line.number("sleeps_per_op", run.and_then(ConcurrentRun::sleeps_per_op));
            line.number("asleep_share", row.asleep_share());
        }
        if has_latency {
            line.latency(row.latency_ns());
            let tails = change.iter().flat_map(|comparison| comparison.p99());
            line.tail({ tails }.find(|tail| tail.role() == row.role()));
        }
        for name in &events {
            let event = row.counter(name);
            line.number(&format!("event:{name}"), event.map(|e| e.per_op.mean));
            line.number(
                &format!("counted_share:{name}"),
                event.map(|e| e.counted_share),
            );
        }
        for name in &metrics {
            line.median(&format!("metric:{name}"), row.metric(name));
        }
        if has_amounts {
            let change = changes.get(&Key::of_role_in(row));
            line.text("change_per", change.and_then(|change| change.per()));
        }
        if has_trials {
            line.estimate("untrained_ns_per_op", row.untrained_ns_per_op());
            line.estimate("cold_ns_per_op", row.cold_ns_per_op());
            line.untrained(change.copied());
        }
        if has_load {
            line.number("thread", row.subject.thread);
            line.number("rate", row.rate());
            line.number("think_ns", row.subject.think_ns);
        }
        line
    };
    table(line(&Row::default()), own_rows(report).map(line))
}

fn comparisons(report: &Report, kinds: &Kinds) -> String {
    let has_tails = report.comparisons().iter().any(|c| !c.p99().is_empty());
    let has_amounts = has_amounts(report);
    let has_untrained = report.comparisons().iter().any(|c| c.untrained.is_some());
    let line = |comparison: &Comparison| {
        let mut line = Line::default();
        let key = Key::of_comparison(comparison);
        let cpu = key.pair.and_then(|pair| pair.iter().next());
        line.key(Key { cpu, ..key });
        line.cost("old", comparison.baseline_cost());
        line.cost("new", comparison.candidate_cost());
        line.change(Some(comparison));
        line.number("clock_sensitivity", comparison.clock_sensitivity());
        line.warnings(kinds, key, &[]);
        line.counts("old", comparison.baseline_cost());
        line.counts("new", comparison.candidate_cost());
        if has_amounts {
            line.text("change_per", comparison.per());
        }
        if has_tails {
            let tail = comparison.p99().first();
            line.number("old_p99_ns", tail.map(TailChange::baseline_ns));
            line.number("new_p99_ns", tail.map(TailChange::candidate_ns));
            line.tail(tail);
        }
        if has_untrained {
            line.untrained(Some(comparison));
        }
        line
    };
    table(
        line(&report.comparisons()[0]),
        report.comparisons().iter().map(line),
    )
}

/// Whether some change is for an element or a byte, and so not the ratio of the costs beside it.
fn has_amounts(report: &Report) -> bool {
    report.comparisons().iter().any(|one| one.per().is_some())
}

fn table(any: Line, lines: impl Iterator<Item = Line>) -> String {
    let joined = |fields: Vec<String>| fields.join(",") + "\n";
    let header = joined(any.0.iter().map(|(heading, _)| text(heading)).collect());
    let values = |line: Line| joined(line.0.into_iter().map(|(_, value)| value).collect());
    [header].into_iter().chain(lines.map(values)).collect()
}

/// A field that no spreadsheet takes for a formula. The csv crate would do only the quoting, for
/// three more crates in every importer's build.
fn text(text: &str) -> String {
    let mut text = plain(text);
    if text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    {
        text.insert(0, '\'');
    }
    match text.contains([',', ';', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

impl Line {
    fn text(&mut self, heading: &str, value: Option<&str>) {
        self.0
            .push((heading.into(), value.map_or(String::new(), text)));
    }

    fn number(&mut self, heading: &str, value: Option<impl ToString>) {
        let value = value.map_or(String::new(), |value| value.to_string());
        self.0.push((heading.into(), value));
    }

    fn median(&mut self, heading: &str, estimate: Option<Estimate>) {
        self.number(heading, estimate.map(|estimate| estimate.median));
    }

    fn estimate(&mut self, heading: &str, estimate: Option<Estimate>) {
        self.median(heading, estimate);
        self.number(&format!("{heading}_low"), estimate.map(|e| e.low));
        self.number(&format!("{heading}_high"), estimate.map(|e| e.high));
        self.number(&format!("{heading}_mean"), estimate.map(|e| e.mean));
    }

    fn source(&mut self, heading: &str, source: Option<CyclesSource>) {
        let name = source.map(|source| match source {
            CyclesSource::Pmu => "pmu",
            CyclesSource::Estimated => "estimated",
        });
        self.text(heading, name);
    }

    /// A list of CPUs such as `1-2` would become a date, so there is a count and a partner.
    fn key(&mut self, key: Key) {
        self.text("name", Some(key.name));
        self.number("step", Some(key.step));
        self.number("cpu", key.cpu);
        self.text("role", key.role);
        self.text("phase", key.phase);
        self.text("arm", key.arm);
        self.number("workers", key.workers);
        self.number("partner", key.partner());
    }

    fn row(&mut self, row: &Row) {
        self.estimate("ns_per_op", row.ns_per_op());
        self.estimate("tsc_per_op", row.tsc_per_op());
        self.estimate("cycles_per_op", row.cycles_per_op());
        self.source("cycles_source", row.cycles_source());
        self.median("gb_per_s", row.gb_per_s());
        self.median("elements_per_s", row.elements_per_s());
        self.median("ipc", row.ipc());
        let first = row.first_round().and_then(|first| first.per_op(first.ns()));
        self.number("first_round_ns_per_op", first.filter(|&ns| ns > 0.0));
        self.number("samples", Some(row.records().len()));
        self.number("processes", Some(row.raw.processes().count()));
    }

    fn totals(&mut self, run: Option<&ConcurrentRun>) {
        self.median("total_ops_per_s", run.and_then(ConcurrentRun::ops_per_s));
        self.median("total_gb_per_s", run.and_then(ConcurrentRun::gb_per_s));
        self.median("start_skew_ns", run.and_then(ConcurrentRun::start_skew_ns));
        self.median("overlap", run.and_then(ConcurrentRun::overlap));
        self.number("speedup", run.and_then(ConcurrentRun::speedup));
        self.number("efficiency", run.and_then(ConcurrentRun::efficiency));
    }

    fn latency(&mut self, latency: Option<Latency>) {
        self.number("p50_ns", latency.and_then(|of| of.p50));
        self.number("p90_ns", latency.and_then(|of| of.p90));
        self.number("p99_ns", latency.and_then(|of| of.p99));
        self.number("p999_ns", latency.and_then(|of| of.p999));
        self.number("max_ns", latency.map(|of| of.max));
        self.number("latency_floor_ns", latency.map(|of| of.floor));
        self.number("latency_operations", latency.map(|of| of.operations));
        self.number("latency_preempted", latency.map(|of| of.preempted));
    }

    fn tail(&mut self, tail: Option<&TailChange>) {
        self.estimate("p99_change", tail.and_then(TailChange::change));
        self.number("p99_verdict", tail.map(TailChange::verdict));
    }

    fn untrained(&mut self, comparison: Option<&Comparison>) {
        let untrained = comparison.and_then(Comparison::untrained);
        self.estimate("untrained_change", untrained.map(|own| own.change));
        self.number("untrained_verdict", untrained.map(|own| own.verdict));
    }

    fn cost(&mut self, side: &str, cost: Cost) {
        self.median(&format!("{side}_ns_per_op"), cost.ns_per_op());
        self.median(&format!("{side}_tsc_per_op"), cost.tsc_per_op());
        self.median(&format!("{side}_cycles_per_op"), cost.cycles_per_op());
        self.source(&format!("{side}_cycles_source"), cost.cycles_source());
        self.number(&format!("{side}_processes"), Some(cost.processes()));
    }

    fn counts(&mut self, side: &str, cost: Cost) {
        for (name, count) in [
            ("instructions", cost.instructions_per_op),
            ("allocations", cost.allocations_per_op),
            ("allocated_bytes", cost.allocated_bytes_per_op),
        ] {
            self.number(&format!("{side}_{name}_per_op"), count.map(|c| c.mean));
        }
        self.number(
            &format!("{side}_peak_bytes"),
            cost.peak_bytes.map(|peak| peak.median),
        );
    }

    fn change(&mut self, comparison: Option<&Comparison>) {
        self.text("baseline", comparison.map(Comparison::baseline));
        self.estimate("change", comparison.and_then(Comparison::change));
        self.number("verdict", comparison.map(Comparison::verdict));
        self.number("by_mean", comparison.map(Comparison::by_mean));
    }

    fn warnings(&mut self, kinds: &Kinds, key: Key, disturbances: &[String]) {
        let (name, step) = (Some(key.name), key.step);
        let about = [
            (None, 0, None),
            (name, 0, None),
            (name, step, None),
            (name, step, key.workers),
        ];
        let all = about.iter().filter_map(|about| kinds.get(about)).flatten();
        let all = ascending(all.copied().chain(disturbances.iter().map(String::as_str)));
        self.text("warnings", Some(&all.join(" ")));
    }
}
