//! The samples of one thread, gathered into a series for the whole and one for each phase.

use super::readings::Readings;
use super::recorder::Recorder;
use super::sampler::{Call, Purpose, Timing};
use crate::model::{
    Conditions, Error, LatencySample, LoopResult, Piece, Raw, Record, Series, SortedMap,
};
use crate::stats::stretch::PIECE_NS;
use crate::sys::affinity::any_thread_is_confined;

#[derive(Debug)]
pub(super) struct Collector {
    /// What every series starts from.
    template: Series,
    series: Vec<Series>,
    samples: u32,
    amounts_vary: bool,
    awaits: bool,
    samples_by_cpu: SortedMap<usize, usize>,
    windows: Vec<Vec<(u64, u64)>>,
    latencies: Vec<LatencySample>,
    latency_calls: u32,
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
            template,
            series: Vec::new(),
            samples: 0,
            amounts_vary: false,
            awaits: false,
            samples_by_cpu: SortedMap::new(),
            windows: Vec::new(),
            latencies: Vec::new(),
            latency_calls: 0,
        }
    }

    /// Makes one call, and keeps its readings unless it is a warm-up.
    pub fn call(
        &mut self,
        call: Call,
        recorder: &mut Recorder,
        function: &mut dyn FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Timing, Error> {
        let readings =
            recorder.call_with(call.loops, call.purpose == Purpose::Latency, function)?;
        let whole = &readings.entries[0].record;
        let timing = Timing {
            timed_ns: whole.ns,
            stolen_ns: whole.stolen_ns(),
            core_width: whole.core_width.filter(|_| !whole.has_helpers()),
            page_faults: whole.page_faults,
            ..Timing::default()
        };
        match call.purpose {
            Purpose::WarmUp => {}
            Purpose::Latency => self.push_latencies(readings),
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
            match stretches[number].last_mut() {
                // A fixed loop count may make calls very short.
                Some(last) if last.ns < PIECE_NS / 2.0 => last.add(&piece),
                _ => stretches[number].push(piece),
            }
        }
    }

    fn push_latencies(&mut self, taken: Readings) {
        for entry in taken.entries {
            self.latencies.push(LatencySample {
                call: self.latency_calls,
                phase: entry.phase,
                core_width: entry.record.core_width,
                stolen_ns: entry.record.stolen_ns(),
                histogram: entry.latencies,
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
        let conditions = Conditions {
            times_singly: !self.latencies.is_empty(),
            amounts_vary: self.amounts_vary,
            confines_threads: has_helpers && any_thread_is_confined(),
            ..recorder.conditions()
        };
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
