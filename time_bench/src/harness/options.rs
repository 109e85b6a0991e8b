//! The command line of a benchmark binary. lexopt reads it, as clap would make every importer's
//! build half as long again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use lexopt::prelude::*;

use super::driver::Arguments;
use super::nearest_flag::nearest_flag;
use super::selection::Selection;
use crate::analysis::gate::Gate;
use crate::format::{Format, write_stdout};
use crate::model::{CpuSet, Error, Shard};
use crate::run::Settings;

const HELP: &str = "\
Runs the benchmarks whose names contain a FILTER, or all of them. A FILTER may go on to name one
step or arm, as in zero/64 or 'find linear'.

Measuring:
      --cpus LIST       Use only these CPUs, such as 0-3,8
      --time DURATION   Run each benchmark for this long without a break, to catch rarer costs
                        [default: 600ms]. Under 50ms, it shortens the whole run
      --warm-up DURATION
                        Warm up for this long [default: until the cost is steady]
      --loops N         Operations in a sample [default: calibrated]
      --samples N       Take this many samples, whatever the time
      --events LIST     Also count these, such as branch-misses,cache-misses,page-faults,r00c0
      --instructions    Also count instructions: with the PMU, or else by stepping through them
      --latency         Also time single operations, for p50, p90, p99, p99.9 and the maximum
      --cold            Also time an operation with its data and code out of the caches
      --timeout DURATION
                        Fail a benchmark that takes longer in one process, and go on with the rest
      --processes N     Run in full in N processes [default: once in full, and 11 times briefly]

Results:
      --save FILE       Also write the run, with its raw records, as JSON
      --output FORMAT   table, json, csv, markdown, kernel, bencher, benchstat or html
                        [default: table]
  -q, --quiet           Show no progress

Comparing, in a bench target (by default with its last build, in the table only):
      --save-baseline NAME  Keep this build under a name
      --baseline NAME       Compare with the build of that name
      --fail-above PERCENT  With --baseline, exit 1 for a real slowdown over this, such as 2%
      --fail-p99-above PERCENT
                            The same for the p99 of benchmarks that have latencies
      --fail-memory-above PERCENT
                            The same for peak memory, under a CountingAllocator
      --budget DURATION     The most time for a benchmark that has no verdict yet [default: 12s]
      --no-turns            Never keep both builds alive at once
      --no-baseline         Neither compare with the last build nor keep this one

Choosing:
      --shard K/N       Run only every Nth benchmark, from the Kth on
      --exact           Filters must match whole names
      --skip FILTER     Leave out those that match
      --ignored         Run only the ignored ones; --include-ignored runs them too
      --list            Print the names and run nothing; --format terse is libtest's form
      --fail-fast       Begin no further benchmark once one has failed
      --test            Run each once, to see that it works, and measure nothing
      --profile-time S  Run each loop for S seconds, for perf or samply, and measure nothing
";

/// More would be a slip of the finger: no comparison gains from it.
const MAX_PROCESSES: usize = 1000;

#[derive(Debug, Default)]
pub(super) struct Options {
    /// Whether it is `time_bench run`, and not a target of cargo's.
    pub is_command: bool,
    pub help: bool,
    pub list: bool,
    pub terse: bool,
    pub bench: bool,
    pub test: bool,
    pub quiet: bool,
    pub fail_fast: bool,
    /// About flags that are accepted, and not honoured.
    pub notes: Vec<&'static str>,
    pub selection: Selection,
    pub settings: Settings,
    pub cpus: Option<CpuSet>,
    pub instructions: bool,
    pub timeout: Option<Duration>,
    pub processes: Option<usize>,
    pub save: Option<PathBuf>,
    pub output: Format,
    pub shard: Option<Shard>,
    pub baseline: Option<String>,
    pub save_baseline: Option<String>,
    pub no_baseline: bool,
    pub budget: Option<Duration>,
    pub no_turns: bool,
    pub gate: Gate,
}

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Error> {
        let mut options = Self::default();
        (options.read(lexopt::Parser::from_args(args)))
            .map_err(|error| Error::usage(format!("{error} (--help lists the flags)")))?;
        options.settings.check()?;
        if options.settings.profile_time.is_some() {
            options.only_run_loops()?;
        }
        if !(1..=MAX_PROCESSES).contains(&options.processes.unwrap_or(1)) {
            return Err(Error::usage(format!(
                "processes must be from 1 to {MAX_PROCESSES}"
            )));
        }
        if options.gate.has_threshold() && options.baseline.is_none() {
            return Err(Error::usage(
                "--fail-above, --fail-p99-above and --fail-memory-above need a build to compare with; \
                 name one with --baseline",
            ));
        }
        if options.no_baseline && options.baseline.is_some() {
            return Err(Error::usage("--no-baseline contradicts --baseline"));
        }
        Ok(options)
    }

    pub fn print_help(&self) -> Result<(), Error> {
        let program = match self.is_command {
            true => "time_bench run",
            false => "cargo bench [--bench TARGET] --",
        };
        write_stdout(&format!("Usage: {program} [FILTER]... [OPTIONS]\n\n{HELP}"))
    }

    /// A profiler watches this one process, and may have started it without cargo's `--bench`.
    fn only_run_loops(&mut self) -> Result<(), Error> {
        let names_baseline = self.baseline.is_some() || self.save_baseline.is_some();
        if self.instructions || self.save.is_some() || names_baseline {
            return Err(Error::usage(
                "--profile-time measures nothing, so there is nothing to count, save or compare",
            ));
        }
        (self.processes, self.bench, self.no_baseline) = (Some(1), true, true);
        self.timeout = None;
        Ok(())
    }

    /// Whether to run the benchmark at this place among the selected ones.
    pub fn is_in_shard(&self, place: usize) -> bool {
        self.shard.is_none_or(|shard| shard.has(place))
    }

    fn read(&mut self, mut parser: lexopt::Parser) -> Result<(), lexopt::Error> {
        while let Some(argument) = parser.next()? {
            match argument {
                Value(filter) => self.selection.filters.push(filter.string()?),
                Long("skip") => self.selection.skips.push(parser.value()?.string()?),
                Long("exact") => self.selection.exact = true,
                Long("ignored") => self.selection.only_ignored = true,
                Long("include-ignored") => self.selection.include_ignored = true,

                Long("cpus") => self.cpus = Some(value(&mut parser, "cpus", str::parse)?),
                Long("time") => {
                    self.settings.time =
                        Some(value(&mut parser, "time", humantime::parse_duration)?)
                }
                Long("warm-up") => {
                    self.settings.warm_up_time =
                        Some(value(&mut parser, "warm-up", humantime::parse_duration)?)
                }
                Long("loops") => self.settings.loops = Some(value(&mut parser, "loops", count)?),
                Long("samples") => {
                    self.settings.samples = Some(value(&mut parser, "samples", count)?)
                }
                Long("events") => self.settings.add_events(&parser.value()?.string()?),
                Long("latency") => self.settings.latency = Some(true),
                Long("cold") => self.settings.cold = Some(true),
                Long("timeout") => self.timeout = Some(value(&mut parser, "timeout", timeout)?),
                Long("instructions") => self.instructions = true,
                Long("profile-time") => {
                    self.settings.profile_time = Some(value(&mut parser, "profile-time", seconds)?)
                }
                Long("processes") => self.processes = Some(value(&mut parser, "processes", count)?),
                Long("save") => self.save = Some(parser.value()?.into()),
                Long("output") => self.output = value(&mut parser, "output", str::parse)?,

                Long("shard") => self.shard = Some(value(&mut parser, "shard", str::parse)?),
                Long("baseline") => {
                    self.baseline = Some(value(&mut parser, "baseline", baseline_name)?)
                }
                Long("save-baseline") => {
                    self.save_baseline = Some(value(&mut parser, "save-baseline", baseline_name)?)
                }
                Long("budget") => self.budget = Some(value(&mut parser, "budget", timeout)?),
                Long("no-turns") => self.no_turns = true,
                Long("no-baseline") => self.no_baseline = true,
                Long("fail-above") => {
                    self.gate.threshold = Some(value(&mut parser, "fail-above", percentage)?)
                }
                Long("fail-p99-above") => {
                    self.gate.p99_threshold =
                        Some(value(&mut parser, "fail-p99-above", percentage)?)
                }
                Long("fail-memory-above") => {
                    self.gate.memory_threshold =
                        Some(value(&mut parser, "fail-memory-above", percentage)?)
                }

                Short('h') | Long("help") => self.help = true,
                Short('q') | Long("quiet") => self.quiet = true,
                Long("bench") => self.bench = true,
                Long("test") => self.test = true,
                Long("list") => self.list = true,
                Long("format") => match parser.value()?.string()?.as_str() {
                    format @ ("terse" | "pretty") => self.terse = format == "terse",
                    _ => return Err("--format is terse or pretty; results take --output".into()),
                },
                Long("fail-fast") => self.fail_fast = true,
                // Cargo and editors pass these to every test binary.
                Long("nocapture" | "no-capture" | "show-output" | "exclude-should-panic") => {}
                Long("force-run-in-process" | "report-time" | "ensure-time") => {}
                Short('Z') | Long("color" | "test-threads") => drop(parser.value()?),
                Long(flag @ ("shuffle" | "shuffle-seed")) => {
                    if flag == "shuffle-seed" {
                        parser.value()?;
                    }
                    self.notes
                        .push("nothing is shuffled: benchmarks run as they are added");
                }
                Long("logfile") => {
                    parser.value()?;
                    self.notes
                        .push("--logfile writes nothing; --save keeps the results");
                }
                Long(flag) => {
                    let hint = nearest_flag(flag, HELP).map(|ours| format!("; try {ours}"));
                    let hint = hint.unwrap_or_default();
                    return Err(format!("{}{hint}", argument.unexpected()).into());
                }
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(())
    }

    /// The arguments that make a fresh process measure the same.
    pub fn for_child(&self) -> Arguments {
        let cpus = self.cpus.iter().map(|cpus| ("cpus", cpus.to_string()));
        let measuring = self.settings.flags().chain(cpus);
        Arguments {
            measuring: ["--bench".to_owned()]
                .into_iter()
                .chain(measuring.map(|(flag, value)| format!("--{flag}={value}")))
                .chain(self.settings.latency.map(|_| "--latency".to_owned()))
                .chain(self.settings.cold.map(|_| "--cold".to_owned()))
                .collect(),
            selecting: self.selection.arguments(),
        }
    }
}

fn value<T, E: std::fmt::Display>(
    parser: &mut lexopt::Parser,
    flag: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, lexopt::Error> {
    parse(&parser.value()?.string()?).map_err(|error| format!("--{flag}: {error}").into())
}

/// A number of seconds, or a duration with its unit.
fn seconds(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration.ok_or_else(|| format!("{text:?} is not a number of seconds"))
}

/// A number of seconds or a duration with its unit, above zero.
pub fn timeout(text: &str) -> Result<Duration, String> {
    let duration = Some(seconds(text)?).filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| "give a time above zero, such as 30s".into())
}

/// A whole number, which may be grouped as in Rust: `1_000_000`.
fn count<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    (text.replace('_', "").parse()).map_err(|_| format!("{text:?} is not a count"))
}

/// A percentage as a fraction. The sign is required, since a bare 0.5 could be meant as 0.5% or as 50%.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());
    let valid = number.filter(|number| (0.0..f64::INFINITY).contains(number));
    Ok(valid.ok_or("write a percentage of 0 or more with its sign, such as 2% or 0.5%")? / 100.0)
}

/// It becomes part of a file's name. Slashes are allowed, as in the names of branches.
fn baseline_name(text: &str) -> Result<String, &'static str> {
    let is_fit = |c: char| c.is_alphanumeric() || "._-+/".contains(c);
    match (1..=100).contains(&text.len()) && text.chars().all(is_fit) {
        true => Ok(text.to_owned()),
        false => Err("a name has up to 100 letters, digits and any of . _ - + /"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options, Error> {
        Options::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn a_child_is_asked_for_the_same_measurements() {
        let line = "--time 1500ms --warm-up 2s --loops 5_000_000_000 --cpus 0 --events page-faults --skip=-x \
            --latency --cold --exact --processes 3 --save run.json -- --odd name";
        let parent = parse(line).unwrap();
        let Arguments {
            measuring,
            selecting,
        } = parent.for_child();
        let child = Options::parse(
            [measuring, selecting]
                .concat()
                .into_iter()
                .map(OsString::from)
                .collect(),
        )
        .unwrap();
        assert_eq!(
            (child.selection.arguments(), &child.settings, &child.cpus),
            (parent.selection.arguments(), &parent.settings, &parent.cpus)
        );
        assert_eq!((child.processes, child.save), (None, None));
        assert_eq!(child.settings.loops, Some(5_000_000_000));
    }

    #[test]
    fn an_unknown_flag_gets_the_nearest_of_ours_if_any_is_near() {
        for (line, ours) in [
            ("--measurement-time 5", "--time"),
            ("--mesurement-time 5", "--time"),
            ("--smaples=5", "--samples"),
            ("--warmup 1s", "--warm-up"),
            ("--cpu 0", "--cpus"),
            ("--instr", "--instructions"),
            ("--save_baseline main", "--save-baseline"),
        ] {
            let message = parse(line).unwrap_err().to_string();
            assert!(message.contains(&format!("; try {ours} (")), "{message}");
        }
        assert!(!parse("--noplot").unwrap_err().to_string().contains("try"));
    }

    #[test]
    fn bad_values_name_their_flag() {
        let lines = [
            "--loops 0",
            "--loops x",
            "--samples -1",
            "--samples 0",
            "--time 5",
            "--cpus 3-1",
            "--processes 0",
            "--output xml",
            "--format json",
            "--save",
            "--profile-time -1",
            "--profile-time inf",
            "--timeout 0",
            "--timeout soon",
            "--wat",
            "--shard 0/4",
            "--shard 5/4",
            "--shard 2",
            "--baseline a:b",
            "--fail-above 2%",
            "--fail-p99-above 20%",
            "--fail-memory-above 10%",
            "--fail-above 2 --baseline main",
        ];
        for line in lines {
            let error = parse(line).unwrap_err();
            let flag = line.split(' ').next().unwrap().trim_start_matches('-');
            assert!(
                error.exit_code() == 2 && error.to_string().contains(flag),
                "{line}: {error}"
            );
        }
    }
}
