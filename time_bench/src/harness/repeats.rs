//! The fresh processes that a default run adds to its own.
//!
//! Processes of one program differ by several percent, for where their code and data lie. So after
//! its own pass a run starts itself again, and each child goes briefly through the whole suite.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::program::{Launch, Program};
use super::progress::Progress;
use crate::analysis::analyse;
use crate::analysis::slow_path::time_for_slow_path;
use crate::format::write_stderr;
use crate::model::{Error, ErrorKind, Key, Kind, Report, Row, Warning};
use crate::run::protocol::{Manner, Outcome, Trim};
use crate::stats::median;

/// Twelve in all give an interval that two odd processes on each side do not move.
const REPEATS: usize = 11;
/// Six in all are the fewest that give a distribution-free interval.
const MIN_REPEATS: usize = 5;
/// A stage gets fewer repeats if they would take longer than this, and…
const REPEATS_TIME: f64 = 1.0;
/// …none if each would take longer than this.
const MAX_REPEAT_TIME: f64 = 1.0;

/// Neither a busy sibling nor a layout changes a cost by this factor.
const UNLIKE_RATIO: f64 = 3.0;

const SAMPLING_NS: f64 = 5e6;
/// Each process gives their verdict one value, and contended code needs many turns for that.
const CONCURRENT_ARMS_NS: f64 = 24e6;
const WARM_UP_NS: u64 = 1_500_000;
/// How long a repeat looks for a calm core: at first, and once only calm is wanted.
const SEEKING_NS: [u64; 2] = [1_000_000, 150_000_000];
/// A run goes on for calm processes until its repeats have taken this long, and for at least…
const CALM_DEADLINE: Duration = Duration::from_secs(12);
/// …this long. Spells of sharing last for seconds.
const MIN_CALM_TIME: Duration = Duration::from_secs(3);

/// A benchmark that this process has measured.
#[derive(Debug)]
pub(super) struct Original {
    pub id: String,
    pub report: Report,
    pub set_up: Duration,
    pub took: Duration,
}

struct Repeated {
    original: Original,
    trim: Trim,
    /// Repeats still to make, calm or not.
    due: usize,
    /// Processes that should be calm in the end.
    wanted: usize,
    repeats: Vec<Report>,
    is_unrepeatable: bool,
}

/// Returns each benchmark's report over all its processes. Also names the benchmarks that cannot be
/// repeated. `start_up` is what this process spent outside its benchmarks.
pub(super) fn run(
    program: Result<Program, Error>,
    originals: Vec<Original>,
    start_up: Duration,
    quiet: bool,
) -> (Vec<Report>, Vec<String>) {
    let mut benchmarks: Vec<Repeated> = originals.into_iter().map(Repeated::new).collect();
    let share = start_up.as_secs_f64() / benchmarks.len().max(1) as f64;
    for benchmark in &mut benchmarks {
        benchmark.plan(share);
    }
    let outcome =
        program.and_then(|mut program| passes(&mut program, &mut benchmarks, start_up, quiet));
    if let Some(error) = outcome
        .err()
        .filter(|error| error.kind() != ErrorKind::Interrupted)
    {
        for benchmark in &mut benchmarks {
            benchmark.give_up(&format!("another process cannot run it ({error})"));
        }
    }
    let mut unrepeatable = Vec::new();
    for benchmark in &mut benchmarks {
        if benchmark.are_unlike() {
            benchmark.keep_to_one("it costs over three times more or less in other processes");
        }
        if benchmark.is_unrepeatable {
            unrepeatable.push(benchmark.original.id.clone());
        }
    }
    (
        benchmarks.into_iter().map(Repeated::finish).collect(),
        unrepeatable,
    )
}

fn passes(
    program: &mut Program,
    benchmarks: &mut [Repeated],
    start_up: Duration,
    quiet: bool,
) -> Result<(), Error> {
    let (started, mut for_calm) = (Instant::now(), Duration::ZERO);
    for number in 1.. {
        let _progress = (!quiet).then(|| Progress::show(&format!("process {}", number + 1)));
        let launch = Launch {
            number,
            layout: None,
            is_repeat: true,
        };
        let (mut any, mut any_due) = (false, false);
        for benchmark in benchmarks.iter_mut() {
            let is_for_calm = benchmark.due == 0;
            let is_late = for_calm > MIN_CALM_TIME && started.elapsed() > CALM_DEADLINE;
            if is_for_calm && (is_late || !benchmark.wants_calm()) {
                continue;
            }
            let began = Instant::now();
            benchmark.repeat(program, launch, start_up)?;
            for_calm += if is_for_calm {
                began.elapsed()
            } else {
                Duration::ZERO
            };
            (any, any_due) = (true, any_due || !is_for_calm);
        }
        // The process still runs the rest of the suite's set-up.
        let began = Instant::now();
        program.release()?;
        if !any_due {
            for_calm += began.elapsed();
        }
        if !any {
            break;
        }
    }
    Ok(())
}

impl Repeated {
    fn new(original: Original) -> Self {
        Self {
            original,
            trim: Trim::default(),
            due: 0,
            wanted: 0,
            repeats: Vec::new(),
            is_unrepeatable: false,
        }
    }

    fn rows(&self) -> &[Row] {
        self.original.report.results()
    }

    /// Decides on the repeats, each of which also costs `start_up` seconds.
    fn plan(&mut self, start_up: f64) {
        // Whoever fixes the number of samples gets just that many.
        let is_own = |row: &Row| {
            row.subject.settings.contains_key("samples") || row.raw.processes().count() != 1
        };
        if self.rows().is_empty() || self.rows().iter().any(is_own) {
            return;
        }
        let most = |of: &dyn Fn(&Row) -> Option<f64>| {
            self.rows().iter().filter_map(of).fold(0.0, f64::max)
        };
        let sample_ns = most(&|row| median(row.raw.records.iter().map(|record| record.ns)));
        let sampled_ns = most(&|row| Some(row.raw.records.iter().map(|record| record.ns).sum()));
        let is_contest = |row: &Row| row.subject.cpus.is_some() && row.subject.arm.is_some();
        let time_ns = SAMPLING_NS
            .max(most(&|row| is_contest(row).then_some(CONCURRENT_ARMS_NS)))
            .max(most(&time_for_slow_path))
            .max(sampled_ns / 20.0);
        // What the first process needed beyond its planned warm-up, the others will too.
        let settling_ns =
            most(&|row| Some(row.raw.warm_up_ns? as f64)) - 6e6_f64.max(sampled_ns / 4.0);
        let warm_up_ns = WARM_UP_NS
            + if settling_ns > 0.0 {
                settling_ns as u64 + 4_000_000
            } else {
                0
            };

        let stages =
            HashSet::<Key>::from_iter(self.rows().iter().map(|row| Key::of_row(row).run())).len();
        let set_up = (start_up + self.original.set_up.as_secs_f64()) / stages as f64;
        let each = set_up + 6.0 * sample_ns / 1e9;
        self.due = ((REPEATS_TIME / each) as usize).clamp(MIN_REPEATS, REPEATS);
        self.wanted = (3 * (self.due + 1) / 4).max(MIN_REPEATS + 1);
        if each > MAX_REPEAT_TIME {
            return self.give_up("its set-up or its operations take too long to repeat");
        }
        self.trim = Trim {
            time_ns: Some(time_ns as u64),
            warm_up_ns: Some(warm_up_ns),
            ..Trim::default()
        };
    }

    fn wants_calm(&self) -> bool {
        // A process that could not tell is counted, since it gives no reason to go on.
        let is_calm = |report: &&Report| !report.results().iter().any(Row::lacks_calm);
        self.repeats
            .iter()
            .chain([&self.original.report])
            .filter(is_calm)
            .count()
            < self.wanted
    }

    fn repeat(
        &mut self,
        program: &mut Program,
        launch: Launch,
        start_up: Duration,
    ) -> Result<(), Error> {
        let choosing = self
            .rows()
            .iter()
            .filter_map(|row| row.figures.calm)
            .find(|calm| calm.processes.is_some());
        let seek = choosing.map(|calm| (calm.width, SEEKING_NS[usize::from(self.due == 0)]));
        let trim = Trim { seek, ..self.trim };
        self.due = self.due.saturating_sub(1);
        let patience = Duration::from_secs(3) + 10 * (self.original.took + start_up);
        program.patience = Some(patience).filter(|_| program.timeout.is_none());
        match program
            .run(&self.original.id, Manner::Trimmed(trim), launch)?
            .outcome
        {
            Outcome::Measured(contents) => self.keep(Report(*contents)),
            Outcome::Failed(cause) if !self.repeats.is_empty() => {
                self.note_failure(&cause, program.timeout.is_some());
                self.give_up("it failed in a later process");
            }
            Outcome::Failed(cause) | Outcome::Skipped(cause) => {
                self.give_up(&format!("another process cannot run it ({cause})"));
            }
            Outcome::NotFound => self.give_up("another process has no benchmark of this name"),
        }
        Ok(())
    }

    fn keep(&mut self, Report(mut repeat): Report) {
        let known: HashSet<Key> = self
            .original
            .report
            .results()
            .iter()
            .map(Key::of_row)
            .collect();
        repeat
            .results
            .retain(|row| known.contains(&Key::of_row(row)));
        // The first process has said the rest, from a run long enough to tell.
        repeat.warnings.retain(|warning| warning.kind.is_gap());
        for row in &mut repeat.results {
            row.raw.assign_to(self.repeats.len() as u32 + 1, None);
        }
        self.repeats.push(Report(repeat));
    }

    /// Other processes could run it, so this may be a race. But it may also be state that they left
    /// behind, which a program need not be ready for. So only under a timeout does it fail the run.
    fn note_failure(&mut self, cause: &str, fails_run: bool) {
        let process = self.repeats.len() + 2;
        let message = format!("it failed in process {process}, after others had run it: {cause}");
        let (kind, severity) = match fails_run {
            true => (Kind::Failed, "error"),
            false => (Kind::named("failed_repeat"), "warning"),
        };
        write_stderr(format_args!("{severity}: {}: {message}", self.original.id));
        let about =
            |row: &Row| Warning::about(&row.subject.name, row.subject.step, kind.clone(), &message);
        let warning = self.rows().first().map(about);
        self.original.report.add_warnings(warning);
    }

    fn give_up(&mut self, reason: &str) {
        let was_wanted = std::mem::take(&mut self.wanted) > 0;
        self.due = 0;
        if self.repeats.len() < MIN_REPEATS && was_wanted {
            self.keep_to_one(reason);
        }
    }

    fn keep_to_one(&mut self, reason: &str) {
        self.repeats.clear();
        self.is_unrepeatable = true;
        let message = format!("the interval covers one process only, since {reason}");
        let notes: Vec<_> = self
            .rows()
            .iter()
            .map(|row| {
                Warning::about(
                    &row.subject.name,
                    row.subject.step,
                    Kind::OneProcess,
                    &message,
                )
            })
            .collect();
        self.original.report.add_warnings(notes);
    }

    /// Whether the repeats measured something else, as when the first process leaves a file behind.
    fn are_unlike(&self) -> bool {
        self.rows().iter().any(|row| {
            let others = self.repeats.iter().flat_map(Report::results);
            let alike = others.filter(|other| Key::of_row(other) == Key::of_row(row));
            let theirs = median(alike.filter_map(|other| Some(other.figures.ns_per_op?.median)));
            let ratio = theirs
                .zip(row.figures.ns_per_op)
                .map_or(1.0, |(theirs, own)| theirs / own.median);
            // Contended code does move between regimes that far apart.
            row.subject.cpus.is_none() && ratio.max(1.0 / ratio) > UNLIKE_RATIO
        })
    }

    fn finish(self) -> Report {
        let reports = [self.original.report].into_iter().chain(self.repeats);
        analyse(reports.map(Into::into).collect())
    }
}
