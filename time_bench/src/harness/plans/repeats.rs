//! The plan of a run: one process in full, and then fresh ones.
//!
//! Processes of one program differ by several percent, for where their code and data lie. So each
//! fresh one goes through the whole suite again: briefly, unless `--processes` says how many.

use std::time::{Duration, Instant};

use crate::analysis::{analyse, calm_of};
use crate::harness::driver::{Benchmark, Launch, NEW, Plan, Programs, Step, Work};
use crate::model::{Kind, Record, Report, Samples, Series, Shards};
use crate::run::protocol::Measured;
use crate::schedule::Limits;
use crate::stats::median;

/// Twelve in all give an interval that two odd processes on each side do not move.
const REPEATS: usize = 11;
/// Six in all are the fewest that give a distribution-free interval.
const MIN_REPEATS: usize = 5;
/// A run gets fewer repeats if they would take longer than this many seconds, and none if each would.
const REPEATS_TIME: f64 = 1.0;

const SAMPLING_NS: f64 = 5e6;
/// Each process gives their verdict one value, and contended code needs many turns for that.
const CONCURRENT_ARMS_NS: f64 = 24e6;
const WARM_UP_NS: f64 = 1.5e6;
/// How long a repeat looks for a calm core: at first, and once only calm is wanted.
const SEEKING_NS: [u64; 2] = [1_000_000, 150_000_000];
/// A run goes on for calm processes until its repeats have taken this long, and for at least…
const CALM_DEADLINE: Duration = Duration::from_secs(12);
/// …this long. Spells of sharing last for seconds.
const MIN_CALM_TIME: Duration = Duration::from_secs(3);

/// Waiting for a calm core gets one part in this many of a timeout, so that it fails nothing.
const TIMEOUT_PARTS: u32 = 4;

pub(crate) struct Repeats {
    /// The user's count of processes, which all run in full.
    processes: Option<usize>,
    in_full: Limits,
    shards: Option<Shards>,
    /// For each benchmark, once the first process has run.
    wanted: Vec<Wanted>,
    /// Processes so far, this one's own pass among them.
    number: usize,
    began: Instant,
    /// When only calm was still wanted.
    calm_wanted_since: Option<Instant>,
}

#[derive(Default)]
struct Wanted {
    repeats: usize,
    /// Processes that should be calm in the end, and whether each so far was.
    calm: usize,
    were_calm: Vec<bool>,
    /// What the probe reads on a calm core, if calm samples are chosen.
    calm_width: Option<f64>,
    limits: Limits,
    /// Each process of an open loop warms up for this much longer than the last. Or a stall that comes
    /// after a fixed count would be in the few samples of all of them, or of none.
    further_warm_up_ns: f64,
}

impl Repeats {
    pub fn new(
        processes: Option<usize>,
        timeout: Option<Duration>,
        shards: Option<Shards>,
    ) -> Self {
        let patience_ns = timeout.map(|timeout| (timeout / TIMEOUT_PARTS).as_nanos() as f64);
        Self {
            processes,
            in_full: Limits {
                patience_ns,
                ..Limits::default()
            },
            shards,
            wanted: Vec::new(),
            number: 0,
            began: Instant::now(),
            calm_wanted_since: None,
        }
    }

    fn decide(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) {
        let start_up = programs[0][NEW].as_ref().map(|program| program.start_up);
        let share = start_up.unwrap_or_default() / benchmarks.len().max(1) as u32;
        for benchmark in benchmarks {
            let wanted = match (&benchmark.sides[NEW].first, self.processes) {
                (None, _) => Some(Wanted::default()),
                (Some(_), Some(processes)) => Some(Wanted {
                    repeats: processes - 1,
                    limits: self.in_full.clone(),
                    ..Wanted::default()
                }),
                (Some(first), None) => Wanted::after(first, share),
            };
            benchmark.is_dear = wanted.is_none();
            self.wanted.push(wanted.unwrap_or_default());
        }
        (self.number, self.began) = (1, Instant::now());
    }

    fn step(&self, benchmark: usize, limits: Limits) -> Step {
        Step {
            benchmark,
            launch: Launch {
                number: self.number,
                layout: None,
                is_muted: self.number > 0 && self.processes.is_none(),
            },
            work: Work::Alone(NEW, limits),
        }
    }
}

impl Plan for Repeats {
    fn next_round(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) -> Vec<Step> {
        let is_new = |one: &Benchmark| !one.is_closed && one.sides[NEW].first.is_none();
        if benchmarks.iter().any(is_new) {
            return Vec::from_iter(
                (0..benchmarks.len()).map(|at| self.step(at, self.in_full.clone())),
            );
        }
        if self.number == 0 {
            self.decide(benchmarks, programs);
        }
        let is_late = self.began.elapsed() > CALM_DEADLINE
            && (self.calm_wanted_since).is_some_and(|since| since.elapsed() > MIN_CALM_TIME);
        let (mut round, mut any_is_due) = (Vec::new(), false);
        for (place, benchmark) in benchmarks.iter().enumerate() {
            let wanted = &mut self.wanted[place];
            let is_due = benchmark.sides[NEW].further.len() < wanted.repeats;
            if !benchmark.is_closed && (is_due || !is_late && wanted.lacks_calm(benchmark)) {
                let mut limits = wanted.limits.clone();
                let further_ns = wanted.further_warm_up_ns * self.number as f64;
                limits.warm_up_ns = limits.warm_up_ns.map(|ns| ns + further_ns);
                limits.seek = (wanted.calm_width).map(|at| (at, SEEKING_NS[usize::from(!is_due)]));
                round.push(self.step(place, limits));
                any_is_due |= is_due;
            }
        }
        if !any_is_due {
            self.calm_wanted_since.get_or_insert_with(Instant::now);
        }
        self.number += 1;
        round
    }

    fn report(&self, benchmarks: &[Benchmark]) -> Report {
        let mut report = report_of(benchmarks);
        report.0.shards.clone_from(&self.shards);
        report
    }
}

impl Wanted {
    /// `None` if repeats would take too long. Each also costs `start_up`.
    fn after(first: &Measured, start_up: Duration) -> Option<Self> {
        let all = &first.samples.series;
        // Whoever fixes the number of samples gets just that many.
        let is_own = |series: &Series| {
            series.subject.settings.contains_key("samples") || series.raw.processes().count() != 1
        };
        if all.is_empty() || all.iter().any(is_own) {
            return Some(Self::default());
        }
        let most =
            |of: &dyn Fn(&Series) -> Option<f64>| all.iter().filter_map(of).fold(0.0, f64::max);
        let sample_ns = most(&|one| median(one.raw.records.iter().map(Record::span_ns)));
        let sampled_ns = most(&|one| Some(one.raw.records.iter().map(Record::span_ns).sum()));
        let is_contended = |one: &Series| one.subject.cpus.is_some() && one.subject.arm.is_some();
        let time_ns = SAMPLING_NS
            .max(most(&|one| is_contended(one).then_some(CONCURRENT_ARMS_NS)))
            .max(sampled_ns / 20.0);
        // What the first process needed to settle, the others will too.
        let arms = first.runs.iter().flat_map(|run| &run.arms);
        let settling_ns = arms.fold(0.0, |most, (_, arm)| {
            (arm.filling_ns + arm.settling_ns).max(most)
        });

        let set_up = (start_up + first.set_up()).as_secs_f64() / first.runs.len().max(1) as f64;
        let each = set_up + 6.0 * sample_ns / 1e9;
        let repeats = ((REPEATS_TIME / each) as usize).clamp(MIN_REPEATS, REPEATS);
        let mut calms = all.iter().filter_map(calm_of);
        (each <= REPEATS_TIME).then(|| Self {
            repeats,
            calm: (3 * (repeats + 1) / 4).max(MIN_REPEATS + 1),
            were_calm: vec![was_calm(&first.samples)],
            calm_width: (calms.find(|calm| calm.processes.is_some())).map(|calm| calm.width),
            further_warm_up_ns: most(&|one| one.subject.rate.and(Some(sample_ns))),
            limits: Limits {
                time_ns: Some(time_ns),
                warm_up_ns: Some(WARM_UP_NS + settling_ns),
                ..Limits::SAMPLES_ONLY
            },
        })
    }

    fn lacks_calm(&mut self, benchmark: &Benchmark) -> bool {
        if self.calm == 0 {
            return false;
        }
        let unseen = &benchmark.sides[NEW].further[self.were_calm.len() - 1..];
        self.were_calm.extend(unseen.iter().map(was_calm));
        self.were_calm.iter().filter(|&&was| was).count() < self.calm
    }
}

/// A process that could not tell is counted, since it gives no reason to go on.
fn was_calm(samples: &Samples) -> bool {
    let mut calms = samples.series.iter().filter_map(calm_of);
    calms.all(|calm| calm.processes != Some(0))
}

/// What one build's processes have measured.
pub(crate) fn report_of(benchmarks: &[Benchmark]) -> Report {
    let mut report = Report::new();
    for benchmark in benchmarks {
        let side = &benchmark.sides[NEW];
        let first = side.first.iter().map(|first| &first.samples);
        let mut own = analyse(first.chain(&side.further).cloned().collect());
        let dear = "its set-up or its operations take too long to repeat";
        let reason = (benchmark.unrepeatable.as_deref()).or(benchmark.is_dear.then_some(dear));
        if let Some(reason) = reason {
            let message = format!("the interval covers one process only, since {reason}");
            own.add_warnings(benchmark.about_each_row(Kind::OneProcess, &message));
        }
        own.add_warnings(side.notes.iter().cloned());
        report.append(own);
    }
    report
}
