//! The loop function: fill, swap out, swap in, verify.

use std::time::{Duration, Instant};

use time_bench::Recorder;

use super::Case;
use super::fault::Fault;
use super::link::Link;
use super::subject::{self, DeviceTime, Subject};
use crate::error::{Error, Result};
use crate::memory::Origin;
use crate::pattern::{Damage, Mismatch, Pattern};
use crate::size::MIB;
use crate::soak::{self, MISMATCHES_KEPT};
use crate::swap::{Costs, FAULTY_ROUND};

/// The waits before each new attempt at a swap-in that found the card full.
const RETRY_WAITS_MS: [u64; 3] = [10, 100, 1000];
/// How much of a buffer the host reads for itself.
const WINDOW: usize = 4096;

/// One buffer, and its rounds.
pub struct Swapper<'a> {
    case: &'a Case<'a>,
    subject: Box<dyn Subject>,
    link: Option<Link>,
    seed: u64,
}

/// What a bad round found.
pub struct Finding {
    pub damage: Damage,
    pub first_mismatches: Vec<Mismatch>,
}

impl<'a> Swapper<'a> {
    /// Each worker gets its own pattern, so that data which reaches the wrong buffer is found.
    pub fn new(case: &'a Case<'a>, worker: usize) -> Result<Self> {
        let subject = subject::new(case.gpu, case.len, &case.options)?;
        Ok(Self {
            case,
            subject,
            link: case
                .link_on()
                .map(|gpu| Link::new(gpu, case.len))
                .transpose()?,
            seed: case.args.seed ^ ((worker as u64) << 48),
        })
    }

    /// Runs round `number`, counted from 1. Workers meet before each phase, untimed.
    pub fn round(&mut self, rec: &mut Recorder, number: u64) -> Result<Option<Finding>> {
        let (args, rates) = (self.case.args, self.case.rates);
        let pattern = Pattern::new(args.pattern, self.seed, number);
        let fault = args.plant.filter(|_| number == FAULTY_ROUND);
        rec.start();

        rec.phase("fill");
        let device_time = self.subject.fill(pattern)?;
        rec.pause();
        self.record_kernel(rec, device_time, rates.memset);

        // Both come before the swap. A pause inside it would let the driver catch up, untimed.
        let plain_in = self.plain_copy(rec, Link::gb_per_s_in)?;
        let plain_out = self.plain_copy(rec, Link::gb_per_s_out)?;
        let free_before = self.free_bytes(rec)?;
        let start = begin(rec, "out");
        let costs = self.subject.buffer().swap_out()?;
        self.end_swap(rec, start, &costs, plain_out);
        let freed = self.free_bytes(rec)? as f64 - free_before as f64;
        rec.metric("freed_mib", freed / MIB as f64);

        if !rec.cancelled() {
            soak::sleep(args.idle)?;
        }
        if let Some(fault) = fault {
            let earlier = Pattern::new(args.pattern, self.seed, number - 1);
            fault.plant(self.subject.buffer(), self.case.len, earlier)?;
        }

        let start = begin(rec, "in");
        let costs = if fault == Some(Fault::Skip) {
            Costs::default()
        } else {
            self.swap_in()?
        };
        self.end_swap(rec, start, &costs, plain_in);

        begin(rec, "verify");
        let (damage, device_time) = self.subject.verify(pattern)?;
        self.record_kernel(rec, device_time, rates.device_copy);
        rec.stop(1);
        if let Some(Origin {
            method,
            huge_percent,
        }) = self.subject.buffer().host_memory()
        {
            self.case.note_host_memory(method);
            huge_percent.inspect(|&percent| rec.metric("huge_percent", percent));
        }
        self.examine(pattern, damage)
    }

    /// Another process may take the memory while we are out, and soon give it back.
    fn swap_in(&mut self) -> Result<Costs> {
        for wait in RETRY_WAITS_MS {
            match self.subject.buffer().swap_in() {
                Err(error) if error.is_out_of_memory() => self.case.count_retry(),
                outcome => return outcome,
            }
            soak::sleep(Duration::from_millis(wait))?;
        }
        self.subject.buffer().swap_in()
    }

    /// Workers copy at the same time, as they will swap.
    fn plain_copy(
        &mut self,
        rec: &mut Recorder,
        copy: fn(&mut Link) -> Result<f64>,
    ) -> Result<Option<f64>> {
        rec.meet();
        self.link.as_mut().map(copy).transpose()
    }

    /// Workers share a card, so each reads its gauge only once all have finished the phase.
    fn free_bytes(&mut self, rec: &mut Recorder) -> Result<usize> {
        rec.meet();
        self.subject.buffer().free_bytes()
    }

    fn end_swap(&self, rec: &mut Recorder, start: Instant, costs: &Costs, plain: Option<f64>) {
        let elapsed = start.elapsed();
        rec.pause();
        self.record_share(rec, elapsed, plain);
        costs.record(rec);
    }

    fn record_kernel(&self, rec: &mut Recorder, time: DeviceTime, plain: Option<f64>) {
        if let Some(elapsed) = time {
            rec.set_elapsed(elapsed);
            self.record_share(rec, elapsed, plain);
        }
    }

    /// Sets the phase beside the rate of the driver's nearest plain operation.
    fn record_share(&self, rec: &mut Recorder, elapsed: Duration, plain: Option<f64>) {
        if let Some(plain) = plain.filter(|_| !elapsed.is_zero()) {
            let gb_per_s = self.case.len as f64 / elapsed.as_nanos() as f64;
            rec.metric("plain_gb_per_s", plain);
            rec.metric("share_of_plain", gb_per_s / plain);
        }
    }

    /// Reads the bytes at the damage. With none, it checks the end of the buffer on the host, in
    /// case a device's fill and verify are wrong in the same way.
    fn examine(&self, pattern: Pattern, damage: Option<Damage>) -> Result<Option<Finding>> {
        let len = self.case.len;
        let start = damage.map_or(len.saturating_sub(WINDOW), |damage| damage.first_offset);
        let start = start.min(len - 1) / 8 * 8;
        let window = self.subject.read(start..len.min(start + WINDOW + 8))?;
        Ok(damage
            .or_else(|| pattern.verify(start, &window))
            .map(|damage| Finding {
                damage,
                first_mismatches: pattern
                    .mismatches(start, &window)
                    .take(MISMATCHES_KEPT)
                    .collect(),
            }))
    }
}

fn begin(rec: &mut Recorder, phase: &str) -> Instant {
    rec.meet();
    rec.resume();
    rec.phase(phase);
    Instant::now()
}

impl Finding {
    pub fn into_error(self, round: u64) -> Error {
        let Damage {
            wrong_bytes,
            zero_bytes,
            first_offset,
        } = self.damage;
        let bytes = match self.first_mismatches.first() {
            Some(Mismatch {
                expected, found, ..
            }) => {
                format!("expected {expected:#04x}, found {found:#04x}")
            }
            None => "right when read again".into(),
        };
        Error::wrong_data(format!(
            "wrong data in round {round}: first at offset {first_offset} ({bytes}); \
             wrong bytes: {wrong_bytes}, of which zero: {zero_bytes}"
        ))
    }
}
