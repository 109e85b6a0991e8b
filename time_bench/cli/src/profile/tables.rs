//! A profile as sentences and tables, which the terminal and the page share.
//!
//! Every text here has its control codes spelled out.

use time_bench::internal::{exact, plain, share, time};

use super::functions::Function;
use super::hot_loop::{HotLoop, Line};
use super::named::NamedProfile;
use crate::table::{ABSENT, FIGURES, Table};

/// The rest are summed on one line. JSON has them all.
const MAX_FUNCTIONS: usize = 15;
const MAX_INSTRUCTIONS: usize = 60;

pub fn summary(profile: &NamedProfile) -> String {
    let mut parts = Vec::new();
    let times = profile.rows.iter().filter_map(|row| row.ns_per_op());
    let times = Vec::from_iter(times.map(|ns| ns.median()));
    if !times.is_empty() {
        let average = times.iter().sum::<f64>() / times.len() as f64;
        parts.push(format!("{} an operation", time(average)));
    }
    if let Some(count) = profile.rows[0].instructions_per_op() {
        let [mean, low, high] = [count.mean(), count.low(), count.high()].map(exact);
        parts.push(match count.low() == count.high() {
            true => format!("{mean} instructions"),
            false => format!("{mean} instructions (from {low} to {high})"),
        });
    }
    if profile.snapshots() > 0.0 {
        parts.push(format!("time from {} snapshots", profile.snapshots()));
    }
    parts.join(", ")
}

pub fn of(profile: &NamedProfile) -> Vec<Table> {
    let functions = (!profile.functions.is_empty()).then(|| functions(&profile.functions));
    let hot_loop = profile.hot_loop.as_ref().map(hot_loop);
    functions.into_iter().chain(hot_loop).collect()
}

fn functions(functions: &[Function]) -> Table {
    let (listed, rest) = functions.split_at(MAX_FUNCTIONS.min(functions.len()));
    let mut lines = Vec::new();
    for function in listed {
        let source = function.source.as_ref().map(ToString::to_string);
        let texts = [source.unwrap_or_default(), function.name.clone()];
        lines.push(line(
            function.time_share,
            function.instructions_per_op,
            &texts,
        ));
        for caller in &function.inlined_into {
            let mut cells = vec![String::new(); FIGURES + 1];
            cells.push(plain(&format!("  inlined into {caller}")));
            lines.push(cells);
        }
    }
    if !rest.is_empty() {
        lines.push(line(
            rest.iter().map(|function| function.time_share).sum(),
            rest.iter()
                .map(|function| function.instructions_per_op)
                .sum(),
            &[String::new(), format!("and {} more", rest.len())],
        ));
    }
    Table {
        title: "Functions, without what they call".into(),
        headings: vec!["time", "instr/op", "costliest line", "function"],
        lines,
    }
}

fn hot_loop(hot_loop: &HotLoop) -> Table {
    let all = &hot_loop.instructions;
    let shown = costliest_stretch(all);
    let mut title = match hot_loop.is_loop {
        true => format!("The hottest loop, in {}", hot_loop.function),
        false => format!("The hottest code, in {}", hot_loop.function),
    };
    if shown.len() < all.len() {
        title += &format!(": {} of its {} instructions", shown.len(), all.len());
    }
    let mut lines = Vec::new();
    for instruction in shown {
        let source = instruction.source.as_ref().map(ToString::to_string);
        let texts = [
            source.unwrap_or_default(),
            format!("{:x}", instruction.address),
            instruction.text.clone(),
        ];
        lines.push(line(instruction.time_share, instruction.per_op, &texts));
    }
    Table {
        title: plain(&title),
        headings: vec!["time", "runs/op", "line", "address", "instruction"],
        lines,
    }
}

fn costliest_stretch(all: &[Line]) -> &[Line] {
    let cost = |lines: &[Line]| -> f64 {
        let costs = lines.iter().filter_map(|l| l.time_share.or(l.per_op));
        costs.sum()
    };
    let stretches = all.windows(MAX_INSTRUCTIONS);
    (stretches.max_by(|a, b| cost(a).total_cmp(&cost(b)))).unwrap_or(all)
}

fn line(time_share: Option<f64>, instructions: Option<f64>, texts: &[String]) -> Vec<String> {
    let figures = [time_share.map(share), instructions.map(exact)];
    let figures = figures.map(|figure| figure.unwrap_or_else(|| ABSENT.into()));
    figures
        .into_iter()
        .chain(texts.iter().map(|text| plain(text)))
        .collect()
}
