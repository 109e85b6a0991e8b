//! `swap_bench run`: fills a buffer, swaps it out and in, and verifies it.

mod args;
mod case;
mod fault;
mod link;
mod output;
mod reference;
mod round;
mod seating;
mod soaked;

use swap_bench::{Error, Gpu, Result};
use time_bench::Report;

pub use self::args::Args;
use self::case::Case;
use self::reference::Rates;
use self::seating::Seating;
use self::soaked::Soaked;
use crate::choices::distinct;
use crate::console::{progress, warn};
use crate::device;
use crate::size::Size;

pub fn main(args: &Args) -> Result<()> {
    if !args.soak.is_on() {
        let measure = |gpus: &[Gpu], report: &mut Report| measure(args, gpus, report);
        return args.report.run(&args.device, measure);
    }
    let gpus = args.device.open()?;
    soak(args, &gpus)?;
    device::close(gpus)
}

fn soak(args: &Args, gpus: &[Gpu]) -> Result<()> {
    let seating = Seating::new(gpus, args.cpus.as_ref())?;
    let case = &plan(args, &seating)?[0];
    let mut doubts = Report::new();
    seating.annotate(&mut doubts);
    case.annotate(&mut doubts);
    for warning in doubts.warnings() {
        warn(warning.message());
    }
    let soak = args.soak.prepare(args.report.output.format())?;
    soak.expect("--soak was given")
        .run(&case.name(), &mut Soaked::new(case))
}

/// Every combination asked for, by size.
fn plan<'a>(args: &'a Args, seating: &'a Seating) -> Result<Vec<Case<'a>>> {
    let mut cases = Vec::new();
    for &Size(len) in distinct(&args.size) {
        for store in args.stores(seating.gpus()) {
            // The driver moves managed memory in pieces of its own choosing.
            let chunks = if args.chunk.is_empty() || store.is_managed() {
                vec![None]
            } else {
                distinct(args.chunk.iter().copied().map(Some))
            };
            for chunk in chunks {
                cases.push(Case::new(args, seating, len, store, chunk)?);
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

fn measure(args: &Args, gpus: &[Gpu], report: &mut Report) -> Result<()> {
    let seating = Seating::new(gpus, args.cpus.as_ref())?;
    let cases = plan(args, &seating)?;
    seating.annotate(report);
    for (store, why) in args.stores_left_out(gpus) {
        report.set_context(format!("not measured, {store}"), why);
    }
    for same_size in cases.chunk_by(|a, b| a.len == b.len) {
        // The references are of no use alone, so they are held back until a swap has finished.
        let (mut references, rates) = measure_references(args, gpus, same_size[0].len)?;
        for case in same_size {
            progress(&case.name());
            let swaps = case.measure(&rates)?;
            report.append(std::mem::replace(&mut references, Report::new()));
            report.append(swaps);
        }
    }
    Ok(())
}

/// The rates are in the order of `gpus`.
fn measure_references(args: &Args, gpus: &[Gpu], len: usize) -> Result<(Report, Vec<Rates>)> {
    let (mut report, mut rates) = (Report::new(), Vec::new());
    for gpu in gpus {
        let mut name = format!("cuda/reference/{}", Size(len));
        if gpus.len() > 1 {
            name += &format!("/gpu={}", gpu.ordinal());
        }
        progress(&name);
        let own = reference::measure(&args.report.bench(&name), gpu, len)?;
        rates.push(Rates::of(&own));
        report.append(own);
    }
    Ok((report, rates))
}
