//! The flags of `swap_bench run`.

use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use time_bench::{CpuSet, Format};

use super::fault::Fault;
use crate::args::{DeviceArgs, ReportArgs, StoreArgs, distinct};
use crate::cuda::Gpu;
use crate::pattern::Kind;
use crate::size::Size;
use crate::soak::SoakArgs;
use crate::swap::Store;

#[derive(clap::Args)]
#[command(mut_arg("output", |arg| {
    let help = format!("{}; or tsv, for the microseconds of each round", arg.get_help().unwrap_or_default());
    arg.help(help)
}))]
pub struct Args {
    /// Bytes in the buffer; a list makes a sweep
    #[arg(
        long,
        value_name = "SIZES",
        value_delimiter = ',',
        default_value = "1GiB"
    )]
    pub size: Vec<Size>,

    #[command(flatten)]
    pub device: DeviceArgs,

    /// Where the data goes [default: pinned, with naive beside it, on a GPU; file on the host]
    #[arg(long, value_name = "STORES", value_delimiter = ',', value_parser = store_parser())]
    store: Vec<StoreChoice>,

    /// Bytes moved at a time; a list makes a sweep [default: 64MiB on a GPU, 16MiB on the host]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    pub chunk: Vec<Size>,

    #[command(flatten)]
    pub storage: StoreArgs,

    /// Run one swapper, with its own buffer, on each of these CPUs, such as 0-3,8
    #[arg(long, value_name = "LIST", value_parser = CpuSet::from_str)]
    pub cpus: Option<CpuSet>,

    /// Wait this long, untimed, between out and in
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    pub idle: Duration,

    /// What to fill the buffer with
    #[arg(long, default_value = "rand")]
    pub pattern: Kind,

    /// Picks the pattern's bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Damage the second round on purpose, to see it caught
    #[arg(long, value_name = "FAULT")]
    pub plant: Option<Fault>,

    #[command(flatten)]
    pub report: ReportArgs<Output>,

    #[command(flatten)]
    pub soak: SoakArgs,
}

impl Args {
    /// Whether the output has room for only one series of rounds.
    pub fn wants_one_case(&self) -> bool {
        self.soak.is_on() || matches!(self.report.output, Output::Tsv)
    }

    pub fn stores(&self, gpu: Option<&Gpu>) -> Vec<Store> {
        if self.store.is_empty() {
            let naive = (gpu.is_some() && !self.wants_one_case()).then_some(Store::Naive);
            return [Store::default_on(gpu)].into_iter().chain(naive).collect();
        }
        distinct(self.store.iter().flat_map(|choice| match choice {
            StoreChoice::One(store) => vec![*store],
            StoreChoice::Managed => vec![Store::Demand, Store::Prefetch],
            StoreChoice::All if gpu.is_some() => Store::value_variants().to_vec(),
            StoreChoice::All => vec![Store::File],
        }))
    }
}

#[derive(Clone, Copy)]
enum StoreChoice {
    One(Store),
    Managed,
    All,
}

fn store_parser() -> impl TypedValueParser<Value = StoreChoice> {
    let groups = [
        PossibleValue::new("managed").help("Both demand and prefetch"),
        PossibleValue::new("all").help("Every store that the device has"),
    ];
    let stores = Store::value_variants()
        .iter()
        .filter_map(Store::to_possible_value);
    PossibleValuesParser::new(stores.chain(groups)).map(|name| {
        match Store::from_str(&name, false) {
            Ok(store) => StoreChoice::One(store),
            Err(_) if name == "managed" => StoreChoice::Managed,
            Err(_) => StoreChoice::All,
        }
    })
}

#[derive(Clone, Copy)]
pub enum Output {
    Report(Format),
    Tsv,
}

impl FromStr for Output {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "tsv" {
            return Ok(Self::Tsv);
        }
        text.parse()
            .map(Self::Report)
            .map_err(|error| format!("{error}, or tsv"))
    }
}
