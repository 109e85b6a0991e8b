//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum};
use time_bench::internal::{Arguments, Effort, Gate, Shard, Versus, percentage, timeout};
use time_bench::{Format, Report};

use crate::base::BaseArgs;

const FORMATS: &str = "table, json, csv, markdown, kernel, bencher, benchstat or html";

/// What operations cost on this machine, in cycles, and whether a change made them slower.
#[derive(Parser)]
#[command(
    name = "time_bench",
    version,
    after_help = "Exit codes: 0 done, 1 a regression or a failed benchmark, 2 bad usage, input or \
        environment."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Measure the stock benchmarks (`time_bench run --help` lists the flags)
    // The library reads these flags, so that every benchmark binary takes the same.
    #[command(disable_help_flag = true)]
    Run {
        /// Filters and flags
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Name the stock benchmarks
    List {
        /// Only those whose names contain one of these
        #[arg(value_name = "FILTER")]
        filters: Vec<String>,
        /// How to print them
        #[arg(long, value_name = "FORMAT", default_value = "table")]
        output: Listing,
    },
    /// Check how well this machine can measure, and say what to change
    Doctor {
        /// How to print the findings
        #[arg(long, value_name = "FORMAT", default_value = "table")]
        output: Listing,
    },
    /// Print saved runs or kernel logs; several are pooled as processes or shards of one run
    Show {
        /// Saved runs or kernel logs; - is standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        verdicts: Verdicts,
    },
    /// Compare two saved runs or kernel logs
    Compare {
        /// The baseline
        old: PathBuf,
        /// The candidate
        new: PathBuf,
        #[command(flatten)]
        verdicts: Verdicts,
    },
    /// Compare two builds, or the working tree and a git revision, in short turns
    Versus(Box<VersusArgs>),
    /// Find the commits that made today's benchmarks slower or faster
    History(Box<HistoryArgs>),
    /// Show which functions and instructions a benchmark's time goes to
    Profile(Box<crate::profile::ProfileArgs>),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Listing {
    Table,
    Json,
}

#[derive(Args)]
pub struct Verdicts {
    /// Exit 1 for a real slowdown over this, such as 2%, and 2 if a benchmark could not be
    /// compared. A row whose interval straddles it passes, with a warning
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_hyphen_values = true)]
    pub fail_above: Option<f64>,
    /// The same for the p99 of benchmarks that have latencies, such as 20%
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_hyphen_values = true)]
    pub fail_p99_above: Option<f64>,
    /// The same for peak memory, where CountingAllocator is the global allocator
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_hyphen_values = true)]
    pub fail_memory_above: Option<f64>,
    /// Also exit 2 for a row that straddles the threshold, and for a benchmark that is gone
    #[arg(long)]
    pub strict: bool,
    #[arg(long, value_name = "FORMAT", default_value = "table", help = FORMATS)]
    pub output: Format,
}

impl Verdicts {
    pub fn gate(&self) -> Gate {
        Gate {
            threshold: self.fail_above,
            p99_threshold: self.fail_p99_above,
            memory_threshold: self.fail_memory_above,
            strict: self.strict,
        }
    }
}

#[derive(Args)]
#[command(
    override_usage = "time_bench versus OLD_EXE NEW_EXE [FILTER]... [OPTIONS]\n       \
    time_bench versus --base REV [FILTER]... [OPTIONS]",
    mut_group("BaseArgs", |flags| flags.requires("base"))
)]
pub struct VersusArgs {
    /// The baseline: a binary whose main is time_bench::main
    #[arg(value_name = "OLD_EXE", required_unless_present = "base")]
    pub old: Option<PathBuf>,
    /// The candidate
    #[arg(value_name = "NEW_EXE", required_unless_present = "base")]
    pub new: Option<PathBuf>,
    /// Only benchmarks whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Build the working tree and this revision with cargo, and compare them
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    #[command(flatten)]
    pub comparing: Comparing,
}

#[derive(Args)]
pub struct HistoryArgs {
    /// The commits, along first parents; TO is HEAD by default
    #[arg(value_name = "FROM[..TO]")]
    pub range: String,
    /// Only benchmarks whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    #[command(flatten)]
    pub comparing: Comparing,
}

/// The flags that `versus` and `history` share.
#[derive(Args)]
pub struct Comparing {
    /// Filters must match whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out those that match
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    #[command(flatten)]
    pub verdicts: Verdicts,
    /// Exactly this many processes of each build, for each benchmark [default: until it is settled]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub processes: Option<u16>,
    /// The most time for a benchmark that is still open [default: a share of the suite's]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, conflicts_with = "processes")]
    pub budget: Option<Duration>,
    /// Fail a benchmark that takes longer in one process [default: 20s, plus 50 times what the old
    /// build took]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    pub timeout: Option<Duration>,
    /// Compare whole processes, for a suite of which two live copies would disturb each other
    #[arg(long)]
    pub no_turns: bool,
    /// For each row that changed, name the functions whose instructions or time changed
    #[arg(long)]
    pub explain: bool,
    /// Compare only every Nth benchmark, from the Kth on; `show` joins the shards' saved runs
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Also write the comparison, with both sides' raw records, as JSON
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub building: BaseArgs,
}

impl Comparing {
    /// What each process is started with.
    pub fn arguments(&self, filters: &[String]) -> Arguments {
        Arguments {
            measuring: ["--bench".into()]
                .into_iter()
                .chain(self.measuring.flags())
                .collect(),
            selecting: selecting(self.exact, &self.skip, filters),
        }
    }

    pub fn versus(&self, preface: Report) -> Versus {
        Versus {
            effort: Effort {
                pairs: self.processes.map(usize::from),
                budget: self.budget,
                suspect_budget: None,
                no_turns: self.no_turns,
                gate: self.verdicts.gate(),
            },
            timeout: self.timeout,
            save: self.save.clone(),
            quiet: self.quiet,
            shard: self.shard,
            preface,
            attribution: self.explain.then_some(crate::explain::ATTRIBUTION),
        }
    }
}

/// Handed on as they are; the executables check them.
#[derive(Args)]
#[command(next_help_heading = "Measuring, in each process")]
pub struct Measuring {
    /// Use only these CPUs, such as 0-3,8
    #[arg(long, value_name = "LIST")]
    cpus: Option<String>,
    /// Run each benchmark for this long without a break, to catch rarer costs [default: 600ms]
    #[arg(long, value_name = "DURATION")]
    time: Option<String>,
    /// Warm up for this long [default: until the cost is steady]
    #[arg(long, value_name = "DURATION")]
    warm_up: Option<String>,
    /// Operations in a sample [default: calibrated]
    #[arg(long, value_name = "N")]
    loops: Option<String>,
    /// Take this many samples, whatever the time
    #[arg(long, value_name = "N")]
    samples: Option<String>,
    /// Also count these events
    #[arg(long, value_name = "LIST")]
    events: Option<String>,
    /// Also time single operations, and give p99 a verdict
    #[arg(long)]
    latency: bool,
    /// Also time an operation with its data and code out of the caches
    #[arg(long)]
    cold: bool,
}

impl Measuring {
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let flags = [
            ("cpus", &self.cpus),
            ("time", &self.time),
            ("warm-up", &self.warm_up),
            ("loops", &self.loops),
            ("samples", &self.samples),
            ("events", &self.events),
        ];
        (flags.into_iter())
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)))
            .chain(self.latency.then(|| "--latency".to_owned()))
            .chain(self.cold.then(|| "--cold".to_owned()))
    }
}

/// The arguments that make a benchmark binary choose the same benchmarks.
pub fn selecting(exact: bool, skips: &[String], filters: &[String]) -> Vec<String> {
    let mut selecting = Vec::from_iter(exact.then(|| "--exact".to_owned()));
    selecting.extend(skips.iter().map(|skip| format!("--skip={skip}")));
    selecting.push("--".into());
    selecting.extend_from_slice(filters);
    selecting
}
