//! `swap_bench run`: fills a buffer, swaps it out and in, and verifies it.

mod args;
mod case;
mod fault;
mod link;
mod reference;
mod round;
mod subject;

use time_bench::Report;

pub use self::args::Args;
use self::args::Output;
use self::case::{Case, Soaked};
use crate::args::{distinct, print, progress, report_on, warn};
use crate::cuda::Gpu;
use crate::error::{Error, Result};
use crate::size::Size;

pub fn main(args: &Args) -> Result<()> {
    if args.soak.is_on() {
        return soak(args);
    }
    let report = args.report.measure(|| measure(args))?;
    args.report.save_and(&report, || match args.report.output {
        Output::Report(format) => Ok(report.print(format)?),
        Output::Tsv => print_tsv(&report),
    })
}

fn soak(args: &Args) -> Result<()> {
    let gpu = args.device.open()?;
    let case = &plan(args, gpu.as_ref())?[0];
    if let Some((_, message)) = case.options.caveat() {
        warn(&message);
    }
    let totals = match args.report.output {
        Output::Report(format) => Some(format),
        Output::Tsv => None,
    };
    let soak = args.soak.prepare(totals)?.expect("--soak was given");
    soak.run(&case.name(), &mut Soaked::new(case))
}

/// Every combination asked for, by size.
fn plan<'a>(args: &'a Args, gpu: Option<&'a Gpu>) -> Result<Vec<Case<'a>>> {
    let mut cases = Vec::new();
    for &Size(len) in distinct(&args.size) {
        for store in args.stores(gpu) {
            // The driver moves managed memory in pieces of its own choosing.
            let chunks = if args.chunk.is_empty() || store.is_managed() {
                vec![None]
            } else {
                distinct(args.chunk.iter().map(|chunk| Some(chunk.0)))
            };
            for chunk in chunks {
                cases.push(Case::new(
                    args,
                    gpu,
                    len,
                    args.storage.options(store, chunk),
                )?);
            }
        }
    }
    if args.wants_one_case() && cases.len() > 1 {
        let names: Vec<_> = cases.iter().map(Case::name).collect();
        return Err(Error::environment(format!(
            "--soak and --output tsv take one store, size and chunk, but this asks for {}",
            names.join(", ")
        )));
    }
    Ok(cases)
}

fn measure(args: &Args) -> Result<Report> {
    let gpu = args.device.open()?;
    let gpu = gpu.as_ref();
    let mut cases = plan(args, gpu)?;
    let mut report = report_on(gpu);
    if let Some((kind, message)) = cases.iter().find_map(|case| case.options.caveat()) {
        report.warn(None, kind, message);
    }
    for same_size in cases.chunk_by_mut(|a, b| a.len == b.len) {
        if let Some(gpu) = gpu {
            let len = same_size[0].len;
            let name = format!("cuda/reference/{}", Size(len));
            progress(&name);
            let (reference, rates) = reference::measure(&args.report.bench(&name), gpu, len)?;
            report.append(reference);
            same_size.iter_mut().for_each(|case| case.rates = rates);
        }
        for case in same_size {
            progress(&case.name());
            report.append(case.measure(args.report.bench(&case.name()))?);
        }
    }
    Ok(report)
}

/// One line a round, the first included; with several CPUs, all of one's lines before the next's.
fn print_tsv(report: &Report) -> Result<()> {
    let microseconds = |phase| {
        let rows = report
            .results()
            .iter()
            .filter(move |row| row.phase() == Some(phase));
        rows.flat_map(|row| row.first_round().into_iter().chain(row.records()))
            .map(|record| (record.ns() / 1e3).round())
    };
    let mut text = String::from("out (us)\tin (us)\n");
    for (out, back) in microseconds("out").zip(microseconds("in")) {
        text += &format!("{out}\t{back}\n");
    }
    for warning in report.warnings() {
        warn(warning.message());
    }
    print(&text)
}
