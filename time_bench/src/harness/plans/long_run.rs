//! The end of a comparison: more stretches where those leave the turns in doubt, and then counts of
//! instructions where a change may be one of layout.

use std::time::{Duration, Instant};

use super::findings::{Scope, compared};
use super::pairing::layouts_of;
use crate::analysis::calm_of;
use crate::analysis::layout::is_worth_counting;
use crate::harness::driver::{Benchmark, Launch, NEW, Programs, Step, Work};
use crate::model::{Comparison, Key};
use crate::schedule::Limits;
use crate::schedule::stopping::is_settled;
use crate::stats::FAR_OVER;
use crate::stats::stretch::{BUDGET_NS, length_of_round, may_go_on};

/// The stretch is all that is wanted of such a process.
const SAMPLING_NS: f64 = 1e6;
/// How long it looks for a calm core to begin on.
const SEEKING_NS: u64 = 100_000_000;

pub(super) struct LongRun {
    budget: Duration,
    threshold: Option<f64>,
    rows: usize,
    /// The benchmark whose turn it is, and since when.
    place: usize,
    since: Instant,
}

impl LongRun {
    pub fn new(
        benchmarks: &mut [Benchmark],
        budget: Option<Duration>,
        threshold: Option<f64>,
        rows: usize,
    ) -> Self {
        for benchmark in benchmarks {
            benchmark.is_closed = benchmark.has_failed() || benchmark.firsts().is_none();
        }
        Self {
            budget: budget.unwrap_or(Duration::from_nanos(BUDGET_NS as u64)),
            threshold,
            rows,
            place: 0,
            since: Instant::now(),
        }
    }

    pub fn next_round(&mut self, benchmarks: &[Benchmark], programs: &[Programs]) -> Vec<Step> {
        while let Some(benchmark) = benchmarks.get(self.place) {
            let number = benchmark.sides[NEW].stretches.len() + 1;
            if let Some(work) = self.work_for(benchmark, number) {
                let layouts = layouts_of(&programs[benchmark.target]);
                let launch = Launch {
                    number,
                    layout: layouts.map(|count| number % count),
                    is_muted: true,
                };
                return vec![Step {
                    benchmark: self.place,
                    launch,
                    work,
                }];
            }
            (self.place, self.since) = (self.place + 1, Instant::now());
        }
        Vec::new()
    }

    /// `rounds` of stretches have been taken.
    fn work_for(&self, benchmark: &Benchmark, rounds: usize) -> Option<Work> {
        let own = &benchmark.sides[NEW];
        let first =
            (own.first.as_ref()).filter(|_| !benchmark.is_closed && own.counted.is_none())?;
        let report = compared(benchmark, self.rows, Scope::Stretches);
        // Stretches that were far from the turns would have overruled them by now.
        let fails_gate = |c: &Comparison| {
            let over = c
                .change
                .zip(self.threshold)
                .is_some_and(|(by, threshold)| by.low > threshold + FAR_OVER);
            over && !may_go_on(rounds, false)
        };
        let is_open = |c: &&Comparison| {
            c.needs_stretches && !fails_gate(c)
                || c.by_stretches && !is_settled(c, self.threshold)
                || c.p99().iter().any(|tail| tail.needs_stretches)
        };
        let open = report.comparisons().iter().filter(is_open);
        let labels = Vec::from_iter(open.map(|c| Key::of_comparison(c).run().label()));
        if may_go_on(rounds, self.since.elapsed() < self.budget) && !labels.is_empty() {
            let mut calms = first.samples.series.iter().filter_map(calm_of);
            let calm = calms.find(|calm| calm.processes.is_some());
            return Some(Work::Stretches(Limits {
                time_ns: Some(SAMPLING_NS),
                seek: calm.map(|calm| (calm.width, SEEKING_NS)),
                stretch_factor: Some(length_of_round(rounds)),
                stretch_only: labels,
                ..Limits::SAMPLES_ONLY
            }));
        }
        let is_on_our_clock = first
            .samples
            .series
            .iter()
            .any(|one| one.raw.is_on_our_clock());
        let wants_count = report.comparisons().iter().any(is_worth_counting);
        (benchmark.has_moved_code && is_on_our_clock && wants_count).then_some(Work::Count)
    }
}
