//! The samples of one thread, gathered into a series for the whole and one for each phase.

use super::pacer::Pacer;
use super::readings::Readings;
use super::recorder::Recorder;
use super::sampler::{Call, Purpose, Timing};
use crate::model::{
    Conditions, Error, LatencySample, LoopResult, Piece, Raw, Record, Series, SortedMap,
};
use crate::stats::clock_pace::MIN_STOLEN_NS;
use crate::stats::stretch::{PIECE_NS, SHORT_PIECE_NS};
use crate::sys::affinity::any_thread_is_confined;

#[derive(Debug)]
pub(super) struct Collector {
    /// What every series starts from.
    template: Series,
    series: Vec<Series>,
    samples: u32,
    amounts_vary: bool,
    awaits: bool,
    /// In a stretch.
    was_preempted: bool,
    samples_by_cpu: SortedMap<usize, usize>,
    windows: Vec<Vec<(u64, u64)>>,
    latencies: Vec<LatencySample>,
    latency_calls: u32,
    pub pacer: Option<Pacer>,
    /// What other tasks took of the last call, waits included.
    pub absent_ns: f64,
}

/// The series of one worker or arm, and the conditions that they were measured under.
#[derive(Debug)]
pub(crate) struct Harvest {
    pub series: Vec<Series>,
    pub conditions: Conditions,
    pub latencies: Vec<LatencySample>,
    /// For each sample, a worker's timed spans.
    pub(super) windows: Vec<Vec<(u64, u64)>>,
}

impl Collector {
    pub fn new(template: Series) -> Self {
        Self {
            pacer: Pacer::of(&template.subject),
            template,
            series: Vec::new(),
            samples: 0,
            amounts_vary: false,
            awaits: false,
            was_preempted: false,
            samples_by_cpu: SortedMap::new(),
            windows: Vec::new(),
            latencies: Vec::new(),
            latency_calls: 0,
            absent_ns: 0.0,
        }
    }

    /// Makes one call, and keeps its readings unless it is a warm-up.
    pub fn call(
        &mut self,
        call: Call,
        recorder: &mut Recorder,
        function: &mut dyn FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Timing, Error> {
        let is_kept = !matches!(call.purpose, Purpose::FirstRound | Purpose::WarmUp);
        let scheduled_ns =
            |pacer: &Option<Pacer>| pacer.as_ref().map_or(0.0, |own| own.scheduled_ns);
        let before_ns = scheduled_ns(&self.pacer);
        recorder.pacing.pacer = self.pacer.take();
        if let Some(pacer) = &mut recorder.pacing.pacer {
            pacer.begin_call(is_kept);
        }
        let readings = recorder.call_with(call.loops, call.purpose == Purpose::Latency, function);
        self.pacer = recorder.pacing.pacer.take();
        let mut readings = readings?;

        let whole = &readings.entries[0].record;
        let mut timing = Timing {
            timed_ns: whole.ns,
            stolen_ns: whole.stolen_ns(),
            core_width: whole
                .core_width
                .filter(|_| !whole.has_helpers() && self.pacer.is_none()),
            page_faults: whole.page_faults,
            ..Timing::default()
        };
        // The scheduler plans by how long a call lasts with no backlog to work off.
        let (waits_ns, is_open_loop) = (
            scheduled_ns(&self.pacer) - before_ns,
            self.template.subject.rate.is_some(),
        );
        if is_open_loop && waits_ns > whole.ns {
            (timing.timed_ns, timing.stolen_ns) = (waits_ns, 0.0);
        } else if !is_open_loop {
            timing.timed_ns += waits_ns;
        }
        self.absent_ns = whole.stolen_ns() + whole.idle_off_cpu_ns as f64;

        if call.purpose == Purpose::Latency || is_open_loop && is_kept {
            self.push_latencies(&mut readings);
        }
        match call.purpose {
            Purpose::WarmUp | Purpose::Latency => {}
            Purpose::Stretch(number) => self.push_piece(number as usize, readings),
            Purpose::FirstRound | Purpose::Measure => self.push(call, readings),
        }
        Ok(Timing {
            parts: self.series.len(),
            ..timing
        })
    }

    /// Drops the first `samples`, and numbers the rest from 0.
    pub fn discard(&mut self, samples: u32) {
        for series in &mut self.series {
            series.raw.records.retain(|record| record.sample >= samples);
            series
                .raw
                .records
                .iter_mut()
                .for_each(|record| record.sample -= samples);
        }
        self.windows.drain(..samples as usize);
        self.samples -= samples;
    }

    /// What is kept of the whole, and not of a phase.
    pub fn whole(&mut self) -> &mut Raw {
        let index = self.place_of(None);
        &mut self.series[index].raw
    }

    fn push_piece(&mut self, number: usize, taken: Readings) {
        for entry in taken.entries {
            let index = self.place_of(entry.phase);
            let stretches = &mut self.series[index].raw.stretches;
            stretches.resize_with(stretches.len().max(number + 1), Vec::new);
            let piece = Piece::of(&entry.record);
            self.was_preempted |= piece.stolen_ns > MIN_STOLEN_NS;
            let least_ns = if self.was_preempted {
                SHORT_PIECE_NS
            } else {
                PIECE_NS
            } / 2.0;
            match stretches[number].last_mut() {
                // A fixed loop count may make calls very short.
                Some(last) if last.ns + last.idle_ns < least_ns => last.add(&piece),
                _ => stretches[number].push(piece),
            }
        }
    }

    fn push_latencies(&mut self, taken: &mut Readings) {
        for entry in &mut taken.entries {
            self.latencies.push(LatencySample {
                call: self.latency_calls,
                phase: entry.phase.clone(),
                core_width: entry.record.core_width,
                stolen_ns: entry.record.stolen_ns(),
                histogram: std::mem::take(&mut entry.latencies),
            });
        }
        self.latency_calls += 1;
    }

    fn push(&mut self, call: Call, taken: Readings) {
        let sample = self.samples;
        self.awaits |= taken.awaits;
        for entry in taken.entries {
            let index = self.place_of(entry.phase);
            let series = &mut self.series[index];
            let amount = |set: Option<u64>, usual| set.or(usual).filter(|&amount| amount > 0);
            let amounts = (
                amount(entry.bytes, self.template.subject.bytes),
                amount(entry.elements, self.template.subject.elements),
            );
            if series.raw.records.is_empty() {
                (series.subject.bytes, series.subject.elements) = amounts;
            } else if (series.subject.bytes, series.subject.elements) != amounts {
                (
                    series.subject.bytes,
                    series.subject.elements,
                    self.amounts_vary,
                ) = (None, None, true);
            }
            match call.purpose {
                Purpose::Measure => series.raw.records.push(Record {
                    sample,
                    turn: call.turn,
                    missing_ops: match series.subject.phase {
                        None => call.loops.saturating_sub(taken.ops),
                        Some(_) => 0,
                    },
                    ..entry.record
                }),
                _ => series.raw.first_round = Some(entry.record),
            }
        }
        if call.purpose == Purpose::Measure {
            self.samples += 1;
            self.windows.push(taken.windows);
            *self.samples_by_cpu.or_insert(taken.cpu, 0) += 1;
        }
    }

    pub fn finish(mut self, recorder: &Recorder) -> Harvest {
        // A phase that no sample met is still in the cost of the whole.
        (self.series).retain(|one| !one.raw.records.is_empty() || one.raw.first_round.is_some());
        let usual_cpu = self
            .samples_by_cpu
            .iter()
            .max_by_key(|(_, samples)| *samples);
        for series in &mut self.series {
            series.subject.cpu = series.subject.cpu.or(usual_cpu.map(|(cpu, _)| *cpu));
            series.subject.waits |= self.awaits && often_slept(&series.raw.records);
        }
        let has_helpers = self
            .series
            .iter()
            .flat_map(|series| &series.raw.records)
            .any(Record::has_helpers);
        let mut conditions = Conditions {
            overloaded_rate: self.pacer.as_ref().and_then(Pacer::overloaded_rate),
            times_singly: !self.latencies.is_empty(),
            amounts_vary: self.amounts_vary,
            confines_threads: has_helpers && recorder.barrier.is_none() && any_thread_is_confined(),
            ..recorder.conditions()
        };
        if self.pacer.is_some() {
            conditions.opened_events.clear();
            // Each operation is timed on its own, which is less exact than a loop of them.
            conditions.floor_ns = conditions.floor_ns.max(recorder.laps.floor_ns / 4.0);
        }
        Harvest {
            series: self.series,
            conditions,
            latencies: self.latencies,
            windows: self.windows,
        }
    }

    fn place_of(&mut self, phase: Option<String>) -> usize {
        (self
            .series
            .iter()
            .position(|series| series.subject.phase == phase))
        .unwrap_or_else(|| {
            let mut series = self.template.clone();
            series.subject.phase = phase;
            self.series.push(series);
            self.series.len() - 1
        })
    }
}

/// Whether the thread slept in a fair part of the samples, or of their time.
fn often_slept(records: &[Record]) -> bool {
    let (mut samples, mut asleep_ns, mut all_ns) = (0, 0.0, 0.0);
    for record in records {
        all_ns += record.ns;
        if record.slept() {
            samples += 1;
        }
        // Where sleeps are not counted, one preemption would pass for a long one.
        if record.slept() && record.counts_switches() {
            asleep_ns += record.off_cpu_ns as f64;
        }
    }
    samples > 0 && (4 * samples >= records.len() || 4.0 * asleep_ns >= all_ns)
}
