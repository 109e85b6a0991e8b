//! The flags of `swap_bench run`.

use std::str::FromStr;
use std::time::Duration;

use clap::builder::TypedValueParser;
use swap_bench::internal::Kind;
use swap_bench::{Gpu, Store};
use time_bench::CpuSet;

use super::fault::Fault;
use super::output::RunOutput;
use crate::choices::{PATTERNS, STORES, distinct, one_of};
use crate::device::DeviceArgs;
use crate::reporting::ReportArgs;
use crate::size::Size;
use crate::soak::SoakArgs;
use crate::storage::StorageArgs;

#[derive(clap::Args)]
#[command(mut_arg("output", |arg| {
    let help = format!("{}; or tsv, for the microseconds of each round", arg.get_help().unwrap_or_default());
    arg.help(help)
}))]
#[command(mut_arg("device", |arg| {
    let help = format!("{}; or cuda:0,1 or cuda:all, for a swapper on each", arg.get_help().unwrap_or_default());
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
    pub storage: StorageArgs,

    /// Run one swapper, with its own buffer, on each of these CPUs, such as 0-3,8; with several GPUs, pick their CPUs from these
    #[arg(long, value_name = "LIST", value_parser = CpuSet::from_str)]
    pub cpus: Option<CpuSet>,

    /// Wait this long, untimed, between out and in
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    pub idle: Duration,

    /// What to fill the buffer with
    #[arg(long, default_value = "rand", value_parser = one_of(PATTERNS))]
    pub pattern: Kind,

    /// Picks the pattern's bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Damage the second round on purpose, to see it caught
    #[arg(long, value_name = "FAULT")]
    pub plant: Option<Fault>,

    #[command(flatten)]
    pub report: ReportArgs<RunOutput>,

    #[command(flatten)]
    pub soak: SoakArgs,
}

impl Args {
    /// Whether the output has room for only one series of rounds.
    pub fn wants_one_case(&self) -> bool {
        self.soak.is_on() || matches!(self.report.output, RunOutput::Tsv)
    }

    pub fn stores(&self, gpus: &[Gpu]) -> Vec<Store> {
        let mut stores = Vec::new();
        for choice in &self.store {
            match choice {
                StoreChoice::One(store) => stores.push(*store),
                StoreChoice::Managed => stores.extend([Store::Demand, Store::Prefetch]),
                StoreChoice::All if gpus.is_empty() => stores.push(Store::File),
                StoreChoice::All => {
                    stores.extend(every_store().filter(|&store| obstacle(store, gpus).is_none()))
                }
            }
        }
        // This also leaves a device that has no store at all one to be refused for.
        if stores.is_empty() {
            stores.push(Store::default_on(gpus.first()));
            if !gpus.is_empty() && !self.wants_one_case() {
                stores.push(Store::Naive);
            }
        }
        distinct(stores)
    }

    /// Each store that `--store all` has to leave out, with the reason.
    pub fn stores_left_out(&self, gpus: &[Gpu]) -> Vec<(Store, String)> {
        let wanted = every_store().filter(|_| self.store.contains(&StoreChoice::All));
        wanted
            .filter_map(|store| Some((store, obstacle(store, gpus)?)))
            .collect()
    }
}

fn every_store() -> impl Iterator<Item = Store> {
    STORES.into_iter().map(|(store, ..)| store)
}

fn obstacle(store: Store, gpus: &[Gpu]) -> Option<String> {
    gpus.iter().find_map(|gpu| store.obstacle_on(Some(gpu)))
}

#[derive(Clone, Copy, PartialEq)]
enum StoreChoice {
    One(Store),
    Managed,
    All,
}

fn store_parser() -> impl TypedValueParser<Value = StoreChoice> {
    let singles = STORES.map(|(store, name, help)| (StoreChoice::One(store), name, help));
    let groups = [
        (StoreChoice::Managed, "managed", "Both demand and prefetch"),
        (StoreChoice::All, "all", "Every store that the device has"),
    ];
    one_of(singles.into_iter().chain(groups))
}
