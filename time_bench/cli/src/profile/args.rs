//! The flags of `time_bench profile`.

use std::time::Duration;

use crate::base::BaseArgs;

#[derive(clap::Args)]
#[command(
    override_usage = "time_bench profile [OPTIONS] EXE [FILTER]...\n       \
    time_bench profile [OPTIONS] --bench NAME [FILTER]..."
)]
pub struct ProfileArgs {
    /// A binary whose main is time_bench::main, unless --bench is given. Then parts of the names
    /// of the benchmarks to profile
    #[arg(value_name = "EXE, FILTER", required_unless_present = "bench")]
    pub operands: Vec<String>,
    /// Build this bench target with debug information, and profile it
    #[arg(long, value_name = "NAME")]
    pub bench: Option<String>,
    /// The package that has the bench target
    #[arg(short, long, value_name = "PACKAGE", requires = "bench")]
    pub package: Option<String>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "LIST", requires = "bench")]
    pub features: Vec<String>,
    /// Turn on every feature
    #[arg(long, requires = "bench")]
    pub all_features: bool,
    /// Leave the default features off
    #[arg(long, requires = "bench")]
    pub no_default_features: bool,
    /// Build with this cargo profile [default: bench]
    #[arg(long, value_name = "NAME", requires = "bench")]
    pub profile: Option<String>,
    /// Filters must match whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out those that match
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    /// Profile each benchmark's time for this long
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = humantime::parse_duration)]
    pub time: Duration,
    /// Operations in a call, and the most in a stepped one [default: calibrated]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub loops: Option<u64>,
    /// How to print the profiles
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    pub output: Output,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
}

impl ProfileArgs {
    /// What cargo is to build, as for `versus --base`, so that the two share their dependencies.
    pub fn selection(&self) -> BaseArgs {
        BaseArgs {
            bench: Vec::from_iter(self.bench.clone()),
            package: Vec::from_iter(self.package.clone()),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            profile: self.profile.clone(),
            no_relink: true,
            ..BaseArgs::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Output {
    /// The costliest functions, and the hottest loop
    Table,
    /// A saved run, whose rows also have functions
    Json,
    /// One page, with flame graphs
    Html,
    /// Stacks for other flame graph tools, in snapshots of the stack
    Folded,
    /// The same, in instructions for 1,000 operations
    FoldedInstructions,
}
