//! A report as the kernel's time_bench would log it, with a line for each process.

use super::scan::scan;
use crate::analysis::grouped;
use crate::format::repetitions::by_process;
use crate::format::shown::latest_rows;
use crate::format::text::plain;
use crate::model::{INSTRUCTIONS, Report, Row};

pub(in crate::format) fn render(report: &Report) -> String {
    let mut text = String::new();
    // A role has a name of its own, since the sum that ends a run must not average across roles.
    for rows in grouped(latest_rows(report), |&row| {
        (name(row), row.step(), row.cpus())
    }) {
        let (name, step) = (name(rows[0]), rows[0].step());
        let parts = rows.iter().flat_map(|row| by_process(row));
        for workers in grouped(parts, |part| part.records().first().map(|r| r.process())) {
            let totals = workers
                .iter()
                .filter_map(|row| Some((row, Totals::of(row)?)));
            let totals: Vec<_> = totals.collect();
            for (row, totals) in &totals {
                text += &timing_line(&name, row, totals);
                text.extend(pmu_line(&name, row, totals));
            }
            if rows[0].cpus().is_some() && !totals.is_empty() {
                let cpus = totals.len() as u128;
                let average = totals.iter().map(|(_, t)| t.ticks / t.ops).sum::<u128>() / cpus;
                text += &format!(
                    "Sum Type:{name} Average: {average} cycles(tsc) CPUs:{cpus} step:{step}\n"
                );
            }
        }
    }
    text
}

fn name(row: &Row) -> String {
    let pair = row.cpus().filter(|_| row.is_pairwise());
    let pair = pair.map(|cpus| format!("cpus={cpus}"));
    let parts = [
        Some(row.name()),
        row.arm(),
        pair.as_deref(),
        row.role(),
        row.phase(),
    ];
    let name = plain(&parts.into_iter().flatten().collect::<Vec<_>>().join("/"));
    if name.trim().is_empty() {
        "_".into()
    } else if !scan(&name).is_empty() || name.contains("(tsc)") {
        // It would be read back as a result of its own.
        name.replace([':', '(', '/'], "_")
    } else {
        name
    }
}

/// What all of a row's operations come to at its median cost.
struct Totals {
    ops: u128,
    ns: u128,
    /// 0 if no counter timed it, as in the kernel.
    ticks: u128,
    /// Whether `ops` is a count, and not just what carries the decimals.
    counted: bool,
}

impl Totals {
    fn of(row: &Row) -> Option<Self> {
        let ops = (row.records().iter()).fold(0, |ops, record| record.ops().saturating_add(ops));
        let counted = ops >= 1000 || ops > 0 && row.records().iter().any(|r| r.wall_ns.is_some());
        let ops = if counted { ops } else { 1000 };
        let total = |each: f64| u128::from((each * ops as f64).round() as u64);
        Some(Self {
            ops: ops.into(),
            ns: total(row.ns_per_op()?.median),
            ticks: row.tsc_per_op().map_or(0, |ticks| total(ticks.median)),
            counted,
        })
    }
}

fn timing_line(name: &str, row: &Row, totals: &Totals) -> String {
    let Totals { ops, ns, ticks, .. } = totals;
    let place = match row.cpus().and(row.cpu()) {
        Some(cpu) => format!("CPU({cpu})"),
        None => "Per elem:".into(),
    };
    let (each, step) = (thousandths(*ns, *ops), row.step());
    let head = format!(
        "Type:{name} {place} {} cycles(tsc) {each} ns (step:{step})",
        ticks / ops
    );
    if !totals.counted {
        return head + "\n";
    }
    let (seconds, rest) = (ns / 1_000_000_000, ns % 1_000_000_000);
    format!(
        "{head} - (measurement period time:{seconds}.{rest:09} sec time_interval:{ns}) - \
         (invoke count:{ops} tsc_interval:{ticks})\n"
    )
}

fn pmu_line(name: &str, row: &Row, totals: &Totals) -> Option<String> {
    let each = row.counter(INSTRUCTIONS).filter(|_| row.cpus().is_none())?;
    let instructions = (each.per_op.median * totals.ops as f64).round();
    let cycles = (instructions / row.ipc()?.median).round();
    let [instructions, cycles] = [instructions, cycles].map(|count| u128::from(count as u64));
    (cycles > 0).then(|| {
        let ipc = thousandths(instructions, cycles);
        format!("Type:{name} PMU inst/clock{instructions}/{cycles} = {ipc} IPC (inst per cycle)\n")
    })
}

/// A quotient, truncated as the kernel's are.
fn thousandths(dividend: u128, divisor: u128) -> String {
    let scaled = dividend * 1000 / divisor;
    format!("{}.{:03}", scaled / 1000, scaled % 1000)
}
