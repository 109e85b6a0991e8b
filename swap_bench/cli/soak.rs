//! Soak mode: repeats a checked workload for hours, and logs each round, to catch silent corruption.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use swap_bench::internal::{MISMATCHES_KEPT, sleep};
use swap_bench::{Error, Result};
use time_bench::{Bench, Format, Report};

use crate::console;
use crate::log::Log;

#[derive(clap::Args)]
#[command(next_help_heading = "Soak mode")]
pub struct SoakArgs {
    /// Repeat checked rounds for this long, such as 8h, and go on after a bad one
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(requires = "log", conflicts_with_all = ["samples", "processes", "save"])]
    soak: Option<Duration>,

    /// Start a round this often, and not at once after the last
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, requires = "soak")]
    every: Option<Duration>,

    /// Append one JSON line a round to this file
    #[arg(long, value_name = "FILE", requires = "soak")]
    pub log: Option<PathBuf>,
}

pub trait Workload {
    type Mismatch: Serialize;

    /// Runs round `number`, counted from 1, through `bench`, which calls its loop function once.
    /// Wrong data belongs in the `Round`. An `Err` ends the soak.
    fn round(&mut self, bench: Bench, number: u64) -> Result<Round<Self::Mismatch>>;

    /// Starts afresh from the input, so that one fault is not counted in every later round.
    fn reload(&mut self) -> Result<()>;
}

pub struct Round<M> {
    /// Its phases give the round's times.
    pub report: Report,
    pub errors: u64,
    pub first_mismatches: Vec<M>,
}

/// A soak that is ready to run: its flags are checked and its log is open.
pub struct Soak {
    duration: Duration,
    every: Duration,
    log: Log,
    json: bool,
}

impl SoakArgs {
    pub fn is_on(&self) -> bool {
        self.soak.is_some()
    }

    /// `None` without `--soak`. `totals` is the format that they will be printed in.
    pub fn prepare(&self, totals: impl Into<Option<Format>>) -> Result<Option<Soak>> {
        let (Some(duration), Some(path)) = (self.soak, &self.log) else {
            return Ok(None);
        };
        let json = match totals.into() {
            Some(Format::Table) => false,
            Some(Format::Json) => true,
            _ => {
                return Err(Error::environment(
                    "a soak prints its totals only as table or json",
                ));
            }
        };
        let every = self.every.unwrap_or_default();
        Ok(Some(Soak {
            duration,
            every,
            log: Log::open(path)?,
            json,
        }))
    }
}

impl Soak {
    /// Prints the totals however it ends. Any bad round makes the result a wrong-data error.
    pub fn run(mut self, name: &str, workload: &mut impl Workload) -> Result<()> {
        let (start, mut totals) = (Instant::now(), Totals::default());
        let ended = self.repeat(name, workload, &mut totals);
        totals.seconds = start.elapsed().as_secs_f64();
        console::print(&if self.json {
            json_line(&totals)
        } else {
            totals.table(name)
        })?;
        if totals.bad_rounds == 0 {
            return ended;
        }
        if let Err(error) = ended {
            console::note(&error.to_string());
        }
        let Totals {
            bad_rounds, rounds, ..
        } = totals;
        let log = self.log.path().display();
        Err(Error::wrong_data(format!(
            "wrong data in {bad_rounds} of {rounds} rounds; see {log}"
        )))
    }

    fn repeat(
        &mut self,
        name: &str,
        workload: &mut impl Workload,
        totals: &mut Totals,
    ) -> Result<()> {
        let start = Instant::now();
        loop {
            let (began, number) = (start.elapsed(), totals.rounds + 1);
            let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            let bench = Bench::new(name).loops(1).samples(1).warm_up(0).waits();
            let Round {
                report,
                errors,
                mut first_mismatches,
            } = workload.round(bench, number)?;
            first_mismatches.truncate(MISMATCHES_KEPT);
            let times_ns = phase_times(&report);
            totals.add(errors, &times_ns);
            self.log.append(&json_line(&Line {
                name,
                round: number,
                time,
                times_ns,
                errors,
                first_mismatches,
            }))?;
            if errors > 0 {
                console::note(&format!(
                    "round {number}: wrong data (error count {errors}); reloading"
                ));
                workload.reload()?;
            }
            let next = began.saturating_add(self.every).max(start.elapsed());
            if next >= self.duration {
                return Ok(());
            }
            sleep(next.saturating_sub(start.elapsed()))?;
        }
    }
}

/// Nanoseconds by phase. Of several workers, the slowest counts.
fn phase_times(report: &Report) -> BTreeMap<String, u64> {
    let mut times = BTreeMap::new();
    for row in report.results() {
        if let (Some(phase), Some(ns)) = (row.phase(), row.ns_per_op()) {
            let slowest = times.entry(phase.to_owned()).or_default();
            *slowest = (ns.median() as u64).max(*slowest);
        }
    }
    times
}

#[derive(Serialize)]
struct Line<'a, M> {
    name: &'a str,
    round: u64,
    time: String,
    times_ns: BTreeMap<String, u64>,
    errors: u64,
    first_mismatches: Vec<M>,
}

fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the keys are strings") + "\n"
}

/// Of a fixed size, however long the soak.
#[derive(Default, Serialize)]
struct Totals {
    rounds: u64,
    bad_rounds: u64,
    errors: u64,
    seconds: f64,
    times_ns: BTreeMap<String, Spread>,
}

#[derive(Serialize)]
struct Spread {
    min: u64,
    mean: f64,
    max: u64,
    #[serde(skip)]
    count: f64,
}

impl Totals {
    fn add(&mut self, errors: u64, times_ns: &BTreeMap<String, u64>) {
        self.rounds += 1;
        self.bad_rounds += u64::from(errors > 0);
        self.errors += errors;
        for (phase, &ns) in times_ns {
            let none = Spread {
                min: u64::MAX,
                mean: 0.0,
                max: 0,
                count: 0.0,
            };
            let spread = self.times_ns.entry(phase.clone()).or_insert(none);
            (spread.min, spread.max) = (spread.min.min(ns), spread.max.max(ns));
            spread.count += 1.0;
            spread.mean += (ns as f64 - spread.mean) / spread.count;
        }
    }

    fn table(&self, name: &str) -> String {
        let Self {
            rounds,
            bad_rounds,
            errors,
            seconds,
            ..
        } = self;
        let mut text = format!(
            "{name}, {seconds:.1} s\nrounds: {rounds}, bad rounds: {bad_rounds}, errors: {errors}\n\n\
             {:<16}{:>12}{:>12}{:>12}\n",
            "phase", "min ms", "mean ms", "max ms"
        );
        for (phase, spread) in &self.times_ns {
            let [min, mean, max] =
                [spread.min as f64, spread.mean, spread.max as f64].map(|ns| ns / 1e6);
            text += &format!("{phase:<16}{min:>12.3}{mean:>12.3}{max:>12.3}\n");
        }
        text
    }
}
