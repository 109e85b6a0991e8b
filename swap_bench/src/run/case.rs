//! One store, size and chunk, run through time_bench: measured, or soaked.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};

use serde::Serialize;
use time_bench::{Bench, Recorder, Report};

use super::Args;
use super::link::Link;
use super::reference::Rates;
use super::round::{Finding, Swapper};
use crate::cuda::Gpu;
use crate::error::Result;
use crate::pattern::Mismatch;
use crate::size::Size;
use crate::soak::{Round, Workload};
use crate::swap::Options;

pub struct Case<'a> {
    pub args: &'a Args,
    pub gpu: Option<&'a Gpu>,
    pub len: usize,
    pub options: Options,
    pub rates: Rates,
    retries: AtomicU64,
    host_memory: OnceLock<String>,
}

impl<'a> Case<'a> {
    /// Refuses a case that cannot work here, before anything is allocated.
    pub fn new(args: &'a Args, gpu: Option<&'a Gpu>, len: usize, options: Options) -> Result<Self> {
        let workers = args.cpus.as_ref().map_or(1, |cpus| cpus.len());
        match link_on(args, gpu) {
            Some(_) => options.require_with(gpu, len, workers, Link::memory_for(len))?,
            None => options.require(gpu, len, workers)?,
        }
        args.plant
            .map_or(Ok(()), |fault| fault.require(len, options.store))?;
        Ok(Self {
            args,
            gpu,
            len,
            options,
            rates: Rates::default(),
            retries: AtomicU64::new(0),
            host_memory: OnceLock::new(),
        })
    }

    /// Such as "cuda/pinned/1GiB". It leaves out the ordinal, so that two cards can be compared.
    pub fn name(&self) -> String {
        let device = if self.gpu.is_some() { "cuda" } else { "host" };
        let chunk = self
            .options
            .chunk
            .map(|chunk| format!("/chunk={}", Size(chunk)));
        format!(
            "{device}/{}/{}{}",
            self.options.store,
            Size(self.len),
            chunk.unwrap_or_default()
        )
    }

    pub fn link_on(&self) -> Option<&Gpu> {
        link_on(self.args, self.gpu)
    }

    pub fn count_retry(&self) {
        self.retries.fetch_add(1, Relaxed);
    }

    pub fn note_host_memory(&self, method: String) {
        self.host_memory.get_or_init(|| method);
    }

    /// Wrong data fails the run, so that it yields no figures.
    pub fn measure(&self, bench: Bench) -> Result<Report> {
        let mut report = self.run(bench, &mut None, 1, |rec, swapper, number| {
            swapper
                .round(rec, number)?
                .map_or(Ok(()), |finding| Err(finding.into_error(number)))
        })?;
        if let Some(method) = self.host_memory.get() {
            report.set_context(format!("memory of {}", self.name()), method);
        }
        if let retries @ 1.. = self.retries.load(Relaxed) {
            let message = format!(
                "the device ran out of memory during swap-in, and the time of `in` includes \
                 trying again (retries: {retries}); leave more of it free"
            );
            report.warn(Some(&self.name()), "swap_in_retried", message);
        }
        Ok(report)
    }

    /// Calls `round` with rising numbers from `first`. Without `--cpus`, the swapper stays in
    /// `kept` for the next call. With it, each worker makes its own on its pinned thread.
    fn run<'s>(
        &'s self,
        bench: Bench,
        kept: &mut Option<Swapper<'s>>,
        first: u64,
        round: impl Fn(&mut Recorder, &mut Swapper<'s>, u64) -> Result<()> + Sync,
    ) -> Result<Report> {
        let bench = bench.bytes(self.len as u64);
        let next = |rec: &mut Recorder, swapper: &mut Swapper<'s>, number: &mut u64| {
            *number += 1;
            Ok(round(rec, swapper, *number - 1)?)
        };
        if let Some(cpus) = &self.args.cpus {
            return Ok(bench.run_concurrent_with(
                cpus,
                |worker| Ok((Swapper::new(self, worker.index())?, first)),
                |rec, (swapper, number)| next(rec, swapper, number),
            )?);
        }
        let swapper = match kept {
            Some(swapper) => swapper,
            None => kept.insert(Swapper::new(self, 0)?),
        };
        let mut number = first;
        Ok(bench.run(|rec| next(rec, swapper, &mut number))?)
    }
}

/// The GPU, if rounds are to be set beside a plain copy. A soak reports no shares.
fn link_on<'a>(args: &Args, gpu: Option<&'a Gpu>) -> Option<&'a Gpu> {
    gpu.filter(|_| !args.soak.is_on())
}

pub struct Soaked<'a> {
    case: &'a Case<'a>,
    swapper: Option<Swapper<'a>>,
}

impl<'a> Soaked<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self {
            case,
            swapper: None,
        }
    }
}

/// A mismatch in the log. With `--cpus` it names the worker's, which may be the faulty one.
#[derive(Serialize)]
pub struct LoggedMismatch {
    #[serde(flatten)]
    mismatch: Mismatch,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu: Option<usize>,
}

impl Workload for Soaked<'_> {
    type Mismatch = LoggedMismatch;

    fn round(&mut self, bench: Bench, number: u64) -> Result<Round<LoggedMismatch>> {
        let (case, (found, findings)) = (self.case, mpsc::channel());
        let report = case.run(bench, &mut self.swapper, number, |rec, swapper, number| {
            if let Some(finding) = swapper.round(rec, number)? {
                let cpu = case.args.cpus.is_some().then(|| rec.cpu());
                found
                    .send((finding, cpu))
                    .expect("the receiver outlives the run");
            }
            Ok(())
        })?;
        let mut round = Round {
            report,
            errors: 0,
            first_mismatches: Vec::new(),
        };
        for (
            Finding {
                damage,
                first_mismatches,
            },
            cpu,
        ) in findings.try_iter()
        {
            round.errors += damage.wrong_bytes;
            let logged = first_mismatches
                .into_iter()
                .map(|mismatch| LoggedMismatch { mismatch, cpu });
            round.first_mismatches.extend(logged);
        }
        Ok(round)
    }

    fn reload(&mut self) -> Result<()> {
        self.swapper = None;
        Ok(())
    }
}
