//! From the lines found in a kernel log to a report.
//!
//! Every function here is `#[inline]`, so that it is compiled by the few programs that read logs,
//! and not by every importer.

use std::collections::HashSet;

use super::name::Name;
use super::overlap::repeated_lines;
use super::scan::{Figures, Found, MAX_RESULTS, Timing, scan};
use crate::analysis::{self, grouped};
use crate::model::{
    Contents, CpuSet, Error, Estimate, INSTRUCTIONS, Kind, Record, Report, Row, Warning,
};

/// Of fewer whole ticks than this, the lost fraction may be over 1%.
const COARSE_TICKS: u64 = 100;
const MAX_LINES_NAMED: usize = 10;
const FORM: &str = "a result reads `Type:NAME Per elem: 24 cycles(tsc) 8.125 ns`";

/// One run of a benchmark: a line, or a line for each of its CPUs.
struct Run {
    name: String,
    step: u64,
    records: Vec<(Option<usize>, Record)>,
    ipc: Option<f64>,
}

#[derive(Default)]
struct Reader {
    runs: Vec<Run>,
    /// The CPUs of the last run, while more of them may follow.
    open_cpus: HashSet<usize>,
    /// The results that give no time, each as a row with nothing measured, and its ticks.
    untimed: Vec<(Row, f64)>,
    unreadable_lines: Vec<usize>,
    warnings: Vec<Warning>,
}

impl Report {
    /// Reads the output of the Linux kernel's time_bench, from dmesg or as pasted into mail.
    ///
    /// What the kernel calls `cycles(tsc)` are ticks, so they go in [`Row::tsc_per_op`]. A result
    /// that repeats is a further [process](Record::process). A line that is cut off too early,
    /// or whose name is a guess, gets a warning, and text with no result, or over 250,000, is an error.
    ///
    /// ```
    /// let log = "> [ 81.5] time_bench: Type:spin Per elem: 24 cycles(tsc)\n> 8.125 ns (step:0)";
    /// let report = time_bench::Report::from_kernel_log(log)?;
    /// assert_eq!(report.results()[0].name(), "spin");
    /// assert_eq!(report.results()[0].ns_per_op().unwrap().median(), 8.125);
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn from_kernel_log(text: &str) -> Result<Self, Error> {
        KernelLog::scan(text).report([])
    }
}

/// The lines of a kernel log that matter.
pub struct KernelLog(Vec<Found>);

impl std::fmt::Debug for KernelLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "KernelLog of {} lines", self.0.len())
    }
}

impl KernelLog {
    /// Finds them in a log's text.
    #[inline]
    pub fn scan(text: &str) -> Self {
        Self(scan(text))
    }

    /// Whether no line even looks like a result.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As [`Report::from_kernel_log`], without the results that it still holds from any of `others`.
    pub fn report<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Result<Report, Error> {
        let found = &self.0;
        if found.len() > MAX_RESULTS {
            let message = format!("the log is over the limit of {MAX_RESULTS} results; split it");
            return Err(Error::usage(message));
        }
        let mut reader = Reader::default();
        let shared = others
            .into_iter()
            .map(|other| repeated_lines(&other.0, found));
        let repeated = shared.max().unwrap_or(0);
        if repeated > 0 {
            let message = format!(
                "one log begins with results that the other has too, so it is read from line {}; \
                 clear the kernel's log between runs with `dmesg -C`",
                found[repeated].line
            );
            (reader.warnings).push(Warning::general(Kind::named("shared_lines"), message));
        }
        for line in &found[repeated..] {
            reader.take(line);
        }
        reader.finish()
    }
}

#[inline]
fn unreadable(lines: &[usize]) -> Option<String> {
    let named = lines.iter().take(MAX_LINES_NAMED).map(usize::to_string);
    let more = (lines.len() > MAX_LINES_NAMED).then(|| "…".to_owned());
    let list = named.chain(more).collect::<Vec<_>>().join(", ");
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    (!lines.is_empty()).then(|| format!("could not read {noun} {list}; {FORM}"))
}

impl Reader {
    #[inline]
    fn take(&mut self, found: &Found) {
        let (line, name) = (found.line, found.name.clone());
        match found.figures {
            Figures::Timing(ref timing) => self.take_timing(line, name, timing),
            Figures::Broken => self.unreadable_lines.push(line),
            Figures::Sum => self.open_cpus = HashSet::new(),
            Figures::Pmu {
                instructions,
                cycles,
            } => {
                let run = self.runs.last_mut().filter(|run| run.name == name.text);
                if let Some(run) = run.filter(|_| cycles > 0) {
                    run.add_events(instructions as f64, cycles as f64);
                }
            }
        }
    }

    #[inline]
    fn take_timing(&mut self, line: usize, name: Name, timing: &Timing) {
        let cpu = timing.cpu.map(|cpu| cpu as usize);
        let is_cpu_known = cpu.is_none_or(|cpu| cpu < CpuSet::MAX_CPUS);
        let step = timing.step.unwrap_or(0);
        match record(timing) {
            Some(record) if is_cpu_known => {
                self.doubt(&name, step, timing, Some(&record));
                self.add(name.text, step, cpu, record);
            }
            None if cpu.is_none() && timing.ticks > 0 => {
                self.doubt(&name, step, timing, None);
                let mut row = Row::default();
                (row.subject.name, row.subject.step) = (name.text, step);
                self.untimed.push((row, timing.ticks as f64));
            }
            _ => self.unreadable_lines.push(line),
        }
    }

    #[inline]
    fn doubt(&mut self, name: &Name, step: u64, timing: &Timing, record: Option<&Record>) {
        if name.is_guess {
            let message = "the log gives no name, so this one is from the text above the figures, \
                or a stand-in; to choose it, put Type:NAME there";
            self.warnings.push(Warning::about(
                &name.text,
                0,
                Kind::named("guessed_name"),
                message,
            ));
        }
        for (kind, message) in doubts(timing, record) {
            self.warnings
                .push(Warning::about(&name.text, step, Kind::named(kind), message));
        }
    }

    #[inline]
    fn finish(mut self) -> Result<Report, Error> {
        self.unreadable_lines.dedup();
        let unreadable = unreadable(&self.unreadable_lines);
        if self.runs.is_empty() && self.untimed.is_empty() {
            let why = unreadable.as_deref().unwrap_or(FORM);
            return Err(Error::usage(format!("no time_bench result found: {why}")));
        }
        let runs = grouped(self.runs, |run| (run.name.clone(), run.step, run.cpus()));
        let mut results: Vec<Row> = runs.into_iter().flat_map(rows).collect();
        results.extend(rows_of_ticks(self.untimed, &results));
        let mut report = Report(Contents {
            concurrent: analysis::concurrent::summarise(&results),
            results,
            ..Contents::default()
        });
        report.add_warnings(
            unreadable.map(|why| Warning::general(Kind::named("unreadable_line"), why)),
        );
        report.add_warnings(self.warnings);
        Ok(report)
    }

    #[inline]
    fn add(&mut self, name: String, step: u64, cpu: Option<usize>, record: Record) {
        let is_new_cpu = cpu.is_some_and(|cpu| !self.open_cpus.contains(&cpu));
        let may_join = is_new_cpu && !self.open_cpus.is_empty();
        match self.runs.last_mut() {
            Some(run) if may_join && run.name == name && run.step == step => {
                run.records.push((cpu, record));
            }
            _ => {
                self.open_cpus = HashSet::new();
                self.runs.push(Run {
                    name,
                    step,
                    records: vec![(cpu, record)],
                    ipc: None,
                });
            }
        }
        self.open_cpus.extend(cpu);
    }
}

impl Run {
    #[inline]
    fn cpus(&self) -> Option<CpuSet> {
        let cpus: Option<Vec<usize>> = self.records.iter().map(|(cpu, _)| *cpu).collect();
        CpuSet::new(crate::model::ascending(cpus?)).ok()
    }

    #[inline]
    fn add_events(&mut self, instructions: f64, cycles: f64) {
        if let [(None, record)] = &mut self.records[..] {
            self.ipc = Some(instructions / cycles);
            if record.wall_ns.is_some() {
                record.counters.insert(INSTRUCTIONS.into(), instructions);
            }
        }
    }
}

/// Without its tail, a line does not say how many operations ran, and stands for one. `None` if it
/// gives no time.
#[inline]
fn record(timing: &Timing) -> Option<Record> {
    let ops = timing.ops.filter(|&ops| ops > 0);
    let exact = |total: Option<u64>| ops.and(total).map(|total| total as f64);
    let count = ops.unwrap_or(1);
    let ticks = exact(timing.total_ticks).unwrap_or(timing.ticks as f64 * count as f64);
    Some(Record {
        ops: count,
        ns: exact(timing.total_ns).or(timing.ns.map(|ns| ns * count as f64))?,
        ticks: Some(ticks).filter(|&ticks| ticks > 0.0),
        wall_ns: ops.and(timing.total_ns),
        ..Record::default()
    })
}

#[inline]
fn tail_disagrees(timing: &Timing, record: &Record) -> bool {
    let ops = record.ops as f64;
    // The kernel works its decimals out from the count in thousands, which is coarse for few.
    let ns_differ = |ns: f64| (record.ns / ops - ns).abs() > 0.002 + 1000.0 / ops;
    let ticks_differ = (record.ticks.unwrap_or(0.0) / ops - timing.ticks as f64).abs() > 1.0;
    timing.ns.is_some_and(ns_differ) || ticks_differ
}

#[inline]
fn doubts(
    timing: &Timing,
    record: Option<&Record>,
) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let doubts = [
        (
            timing.step_is_cut,
            "cut_step",
            "the line is cut off inside its step, so it is shown without one; use whole lines",
        ),
        (
            timing.total_ticks.is_none() && (1..COARSE_TICKS).contains(&timing.ticks),
            "whole_ticks",
            "the line lacks its tail, so its ticks are rounded down; go by the time, or use whole \
             lines",
        ),
        (
            record.is_none(),
            "no_time",
            "a line has ticks and no ns, so it is not compared, and is shown only if no \
             other line has this result; use whole lines",
        ),
        (
            record.is_some_and(|record| tail_disagrees(timing, record)),
            "tail_disagrees",
            "the line's figures differ from the totals in its tail, which are the ones shown; check \
             whether it was edited",
        ),
    ];
    (doubts.into_iter()).filter_map(|(holds, kind, message)| holds.then_some((kind, message)))
}

/// A row for each CPU of one benchmark, with each of its runs as a process.
#[inline]
fn rows(runs: Vec<Run>) -> Vec<Row> {
    let mut template = Row::default();
    (template.subject.name, template.subject.step) = (runs[0].name.clone(), runs[0].step);
    template.subject.cpus = runs[0].cpus();
    let ipc = Estimate::of(
        (0..)
            .zip(&runs)
            .filter_map(|(process, run)| Some((process, run.ipc?))),
    );
    let records = (0..).zip(runs).flat_map(|(process, run)| {
        (run.records.into_iter()).map(move |(cpu, record)| (cpu, Record { process, ..record }))
    });
    let row = |records: Vec<(Option<usize>, Record)>| {
        let mut row = template.clone();
        row.subject.cpu = records[0].0;
        row.raw.records = records.into_iter().map(|(_, record)| record).collect();
        analysis::row::summarise(&mut row);
        row.figures.ipc = ipc;
        row
    };
    grouped(records, |(cpu, _)| *cpu)
        .into_iter()
        .map(row)
        .collect()
}

/// A record needs a time, so these rows have an estimate and no records.
#[inline]
fn rows_of_ticks(untimed: Vec<(Row, f64)>, timed: &[Row]) -> Vec<Row> {
    let timed: HashSet<_> = timed
        .iter()
        .map(|row| (row.name(), row.subject.step))
        .collect();
    let mut rows = Vec::new();
    for mut runs in grouped(untimed, |(row, _)| {
        (row.subject.name.clone(), row.subject.step)
    }) {
        let tsc_per_op = Estimate::of((0..).zip(runs.iter().map(|(_, ticks)| *ticks)));
        let (mut row, _) = runs.swap_remove(0);
        if !timed.contains(&(row.name(), row.subject.step)) {
            row.figures.tsc_per_op = tsc_per_op;
            rows.push(row);
        }
    }
    rows
}
