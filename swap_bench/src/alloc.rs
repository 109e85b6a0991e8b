//! `swap_bench alloc`: what host memory costs to allocate, touch, register and free, by method.

use time_bench::{Recorder, Report};

use crate::args::{DeviceArgs, ReportArgs, distinct, progress, report_on};
use crate::cuda::Registered;
use crate::error::{Error, Result};
use crate::memory::{self, Method, Request};
use crate::size::Size;

#[derive(clap::Args)]
pub struct Args {
    /// Bytes to allocate; a list makes a sweep
    #[arg(
        long,
        value_name = "SIZES",
        value_delimiter = ',',
        default_value = "256MiB"
    )]
    size: Vec<Size>,

    /// The methods to measure
    #[arg(long, value_name = "METHODS", value_delimiter = ',')]
    #[arg(default_value = "huge,thp,device,mmap,heap")]
    alloc: Vec<Method>,

    /// Touch every page as part of allocating
    #[arg(long)]
    populate: bool,

    /// Allocate at this page-aligned address, such as 0x2000000000, if nothing else is there
    #[arg(long, value_name = "HEX", value_parser = address)]
    address: Option<usize>,

    #[command(flatten)]
    device: DeviceArgs,

    #[command(flatten)]
    report: ReportArgs,
}

pub fn main(args: &Args) -> Result<()> {
    args.report.deliver(&args.report.measure(|| measure(args))?)
}

fn measure(args: &Args) -> Result<Report> {
    let (gpu, chain) = (args.device.open()?, distinct(args.alloc.iter().copied()));
    args.size
        .iter()
        .try_for_each(|size| memory::require(size.0, &chain))?;
    let mut report = report_on(gpu.as_ref());
    for &size in distinct(&args.size) {
        let lazy = Request {
            len: size.0,
            populate: false,
            address: args.address,
            gpu: gpu.as_ref(),
        };
        let request = Request {
            populate: args.populate,
            ..lazy
        };
        // A size that no method can serve is an error, with each one's reason.
        let first = lazy.first_of(&chain)?.0.method();
        report.set_context(format!("first to serve {size}"), first.to_string());
        for &method in &chain {
            let name = format!(
                "alloc/{method}/{size}{}",
                if args.populate { "/populate" } else { "" }
            );
            progress(&name);
            match memory::require(size.0, &[method]).and_then(|()| lazy.by(method).map(drop)) {
                Ok(()) => {
                    let bench = args.report.bench(&name).bytes(size.0 as u64);
                    report.append(bench.run(|rec| Ok(round(rec, &request, method)?))?);
                }
                Err(why) => report.warn(
                    Some(&name),
                    "method_unavailable",
                    format!("not measured: {why}"),
                ),
            }
        }
    }
    Ok(report)
}

fn round(rec: &mut Recorder, request: &Request<'_>, method: Method) -> Result<()> {
    rec.start();
    rec.phase("allocate");
    let mut memory = request.by(method)?;

    rec.phase("touch");
    memory::touch(&mut memory);
    rec.pause();
    if let Some(percent) = memory::huge_percent(&memory) {
        rec.metric("huge_percent", percent);
    }
    rec.resume();

    if let Some(gpu) = request.gpu.filter(|_| method != Method::Device) {
        rec.phase("register");
        let registered = Registered::new(gpu, memory)?;
        rec.phase("unregister");
        memory = registered.unregister();
    }

    rec.phase("free");
    drop(memory);
    rec.stop(1);
    crate::cuda::check_releases()
}

fn address(text: &str) -> Result<usize> {
    let digits = text.trim().to_ascii_lowercase().replace('_', "");
    usize::from_str_radix(digits.strip_prefix("0x").unwrap_or(&digits), 16)
        .ok()
        .filter(|&address| address != 0)
        .ok_or_else(|| Error::environment("expected a hexadecimal address other than 0"))
}
