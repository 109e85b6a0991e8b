//! The flags of `swap_bench sssp`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::value_parser;

use super::input::Origin;
use super::resident::Fault;
use crate::args::{DeviceArgs, ReportArgs, StoreArgs};
use crate::cuda::Gpu;
use crate::error::{Error, Result};
use crate::soak::SoakArgs;
use crate::swap::{Options, Store};

#[derive(clap::Args)]
pub struct Args {
    /// A DIMACS or Chai file, or grid:WIDTHxHEIGHT for a road-like graph
    #[arg(value_parser = PathBufValueParser::new().try_map(Origin::parse))]
    pub graph: Origin,

    /// The node to start from, counted as the file does [default: 1, or the one in a Chai file]
    #[arg(long, value_name = "N")]
    pub source: Option<u64>,

    /// Picks a grid's costs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Check each round against this file, and not against Dijkstra's algorithm
    #[arg(long, value_name = "FILE")]
    pub gold: Option<PathBuf>,

    /// Write the distances that Dijkstra's algorithm finds to this gold file
    #[arg(long, value_name = "FILE")]
    pub write_gold: Option<PathBuf>,

    /// Write the graph to this DIMACS file
    #[arg(long, value_name = "FILE")]
    pub write_graph: Option<PathBuf>,

    #[command(flatten)]
    pub device: DeviceArgs,

    /// CPU threads, at most one for each CPU [default: that many]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub threads: Option<u16>,

    /// The GPU takes frontiers of this many nodes or more
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = value_parser!(u64).range(1..))]
    pub switch_at: u64,

    /// Give the GPU every frontier; --device host gives it none
    #[arg(long, conflicts_with_all = ["switch_at", "threads"])]
    pub gpu_only: bool,

    /// Also time Dijkstra's algorithm, and reading the file
    #[arg(long, conflicts_with = "soak")]
    pub baseline: bool,

    /// Rounds to check but not measure, after the first
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "soak")]
    #[arg(value_parser = value_parser!(u32).range(..=100_000))]
    pub warm_up: u32,

    #[command(flatten)]
    pub report: ReportArgs,

    #[command(flatten)]
    pub swapping: SwapArgs,

    #[command(flatten)]
    pub soak: SoakArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Swapping")]
pub struct SwapArgs {
    /// Swap the graph out and in before each round
    #[arg(long)]
    pub swap: bool,

    /// Where the graph goes [default: pinned on a GPU, file on the host]
    #[arg(long, requires = "swap")]
    pub store: Option<Store>,

    #[command(flatten)]
    pub storage: StoreArgs,

    /// Damage the second round's swap on purpose, to see it caught
    #[arg(long, value_name = "FAULT", requires = "swap")]
    pub plant: Option<Fault>,
}

impl SwapArgs {
    pub fn options(&self, gpu: Option<&Gpu>) -> Options {
        self.storage
            .options(self.store.unwrap_or(Store::default_on(gpu)), None)
    }
}

impl Args {
    /// Refuses to write over an input, or to count on reading a pipe twice.
    pub fn check_files(&self) -> Result<()> {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let outputs = [&self.write_gold, &self.write_graph];
        for input in self.graph.path().into_iter().chain(self.gold.as_deref()) {
            let Ok(file) = input.metadata() else { continue };
            let name = input.display();
            if outputs
                .into_iter()
                .flatten()
                .any(|output| identity(output) == Some((file.dev(), file.ino())))
            {
                return Err(Error::environment(format!(
                    "{name} is an input, so it cannot be written to"
                )));
            }
            if (self.soak.is_on() || self.report.processes > 1) && !file.is_file() {
                return Err(Error::environment(format!(
                    "--soak and --processes read {name} more than once, so it must be a regular file"
                )));
            }
        }
        Ok(())
    }
}
