//! A suite for a program whose `main` is not ours, and that adds benchmarks as it comes to them.

use std::ffi::OsString;

use super::baseline::Baselines;
use super::invocation::Invocation;
use super::options::Options;
use super::results::Deliver;
use super::selection::Matcher;
use super::suite::{Mode, Suite};
use crate::format::{write_stderr, write_stdout};
use crate::model::Error;
use crate::run::Parent;
use crate::sys::signal::{interrupt, interrupted};

/// How another harness's command line differs from ours, once its flags are translated.
#[derive(Debug)]
pub struct Dialect {
    /// Follows our own help.
    pub help: &'static str,
    /// Takes the place of looking for a filter in a name.
    pub matches: Matcher,
    /// Whether to go on without a comparison if the baseline that was named is missing.
    pub may_lack_baseline: bool,
    /// Takes the place of printing the results.
    pub deliver: Deliver,
}

/// The two halves of [`main`](crate::main). A process has one, which lasts until its end.
#[derive(Debug)]
pub struct OpenSuite {
    options: &'static Options,
    invocation: Invocation<'static>,
}

impl OpenSuite {
    /// Does what comes before the benchmarks. `None` if that was all, as for `--help`.
    pub fn begin(args: Vec<OsString>, dialect: &Dialect) -> Result<Option<Self>, Error> {
        let mut options = Options::parse(args)?;
        options.selection.match_by(dialect.matches)?;
        if options.help {
            options.print_help()?;
            return write_stdout(dialect.help).map(|()| None);
        }
        if let Some(name) = options.baseline.as_ref()
            && dialect.may_lack_baseline
            && !Baselines::has(&options, name)
        {
            if options.gate.has_threshold() {
                let message = format!("the gate cannot judge: there is no baseline called {name}");
                return Err(Error::usage(message));
            }
            write_stderr(format_args!("note: there is no baseline called {name}"));
            options.baseline = None;
        }
        let options: &Options = Box::leak(Box::new(options));
        let parent = Parent::connect();
        if let Some(cpus) = &options.cpus {
            std::mem::forget(cpus.confine()?);
        }
        let invocation = Invocation::begin(options, parent, dialect.deliver)?;
        if !invocation.needs_suite() {
            return invocation.finish().map(|()| None);
        }
        Ok(Some(Self {
            options,
            invocation,
        }))
    }

    /// Where the benchmarks go.
    pub fn suite(&mut self) -> &mut Suite<'static> {
        &mut self.invocation.suite
    }

    /// Whether each benchmark is only to run once, as under `cargo test`.
    pub fn only_tests(&self) -> bool {
        self.invocation.suite.mode == Mode::Test
    }

    /// Whether this is the process that the user started to measure with, and so the one to talk.
    pub fn leads(&self) -> bool {
        self.invocation.suite.mode == Mode::Measure
    }

    /// Whether the command line has a filter.
    pub fn has_filter(&self) -> bool {
        !self.options.selection.filters.is_empty()
    }

    /// Whether the loops run for a profiler.
    pub fn is_profiled(&self) -> bool {
        self.options.settings.profile_time.is_some()
    }

    /// Whether the user has pressed Ctrl-C. A child that is no longer needed runs on to its end,
    /// so that it cleans up.
    pub fn is_given_up(&self) -> bool {
        self.leads() && interrupted()
    }

    /// Fails the run for a panic outside every benchmark. Some may be missing because of it.
    pub fn note_panic(&mut self, place: &str, payload: &(dyn std::any::Any + Send)) {
        (self.invocation.suite).note_failure(place, 0, Error::panicked(payload).to_string());
    }

    /// Does what comes after the benchmarks: further processes, the baseline and the results.
    pub fn finish(self) -> Result<(), Error> {
        self.invocation.finish()
    }

    /// Prints and saves what has been measured, as a run that was cut short.
    pub fn abandon(self) {
        if self.leads() {
            interrupt();
            // The program is failing already, and has its own exit code.
            let _ = self.finish();
        }
    }
}
