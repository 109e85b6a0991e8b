//! `swap_bench alloc`: what host memory costs to allocate, touch, register and free, by method.

use swap_bench::internal::memory::{self, Method, Registered, Request};
use swap_bench::{Error, Gpu, Result};
use time_bench::{Recorder, Report};

use crate::choices::{METHODS, distinct, one_of};
use crate::console::progress;
use crate::device::DeviceArgs;
use crate::reporting::ReportArgs;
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
    #[arg(long, value_name = "METHODS", value_delimiter = ',', value_parser = one_of(METHODS))]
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
    args.device.refuse_several()?;
    let measure = |gpus: &[Gpu], report: &mut Report| measure(args, gpus.first(), report);
    args.report.run(&args.device, measure)
}

fn measure(args: &Args, gpu: Option<&Gpu>, report: &mut Report) -> Result<()> {
    let chain = distinct(args.alloc.iter().copied());
    let lazy = |size: &Size| Request {
        len: size.0,
        address: args.address,
        gpu,
        ..Request::default()
    };
    // A size that no method can serve is an error, with each one's reason.
    for size in &args.size {
        memory::require(size.0, &chain)?;
        let first = lazy(size).first_of(&chain)?.0.method();
        report.set_context(format!("first to serve {size}"), first.to_string());
    }
    for size in distinct(&args.size) {
        for &method in &chain {
            measure_method(args, lazy(size), method, report)?;
        }
    }
    Ok(())
}

fn measure_method(args: &Args, lazy: Request, method: Method, report: &mut Report) -> Result<()> {
    let suffix = if args.populate { "/populate" } else { "" };
    let name = format!("alloc/{method}/{}{suffix}", Size(lazy.len));
    progress(&name);
    let tried = memory::require(lazy.len, &[method]).and_then(|()| lazy.checked(method).map(drop));
    if let Err(why) = tried {
        report.set_context(format!("not measured, {name}"), why.to_string());
        return Ok(());
    }
    let request = Request {
        populate: args.populate,
        ..lazy
    };
    let bench = args.report.bench(&name).bytes(lazy.len as u64);
    report.append(bench.run(|rec| Ok(round(rec, &request, method)?))?);
    Ok(())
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

    if let Some(gpu) = request.gpu.filter(|gpu| Registered::applies(gpu, method)) {
        rec.phase("register");
        let registered = Registered::new(gpu, memory)?;
        rec.phase("unregister");
        memory = registered.unregister();
    }

    rec.phase("free");
    drop(memory);
    rec.stop(1);
    Ok(())
}

fn address(text: &str) -> Result<usize> {
    let digits = text.trim().to_ascii_lowercase().replace('_', "");
    usize::from_str_radix(digits.strip_prefix("0x").unwrap_or(&digits), 16)
        .ok()
        .filter(|&address| address != 0)
        .ok_or_else(|| Error::environment("expected a hexadecimal address other than 0"))
}
