//! One start of a benchmark program: what its command line asks for, before and after its suite.

use super::baseline::Baselines;
use super::keeper::Keeper;
use super::measuring::{self, has_own_pass};
use super::options::Options;
use super::results::{Deliver, Results};
use super::suite::{Census, Mode, Suite, failures};
use crate::format::{Format, plain, write_stderr, write_stdout};
use crate::model::Error;
use crate::run::protocol::Event;
use crate::run::{Parent, lock};
use crate::sys::panics;
use crate::sys::signal::{catch_interrupts, set_may_be_stuck};
use crate::sys::stdout::Diversion;

#[derive(Debug)]
pub(super) struct Invocation<'a> {
    options: &'a Options,
    pub suite: Suite<'a>,
    baselines: Option<Baselines<'a>>,
}

impl<'a> Invocation<'a> {
    pub fn begin(
        options: &'a Options,
        parent: Option<Parent>,
        deliver: Deliver,
    ) -> Result<Self, Error> {
        let mode = match () {
            () if options.list => Mode::List,
            () if parent.is_some() => Mode::Serve,
            () if options.bench && !options.test => Mode::Measure,
            () => Mode::Test,
        };
        if matches!(mode, Mode::Measure | Mode::Serve) {
            catch_interrupts();
        }
        if parent.is_none() {
            for note in &options.notes {
                write_stderr(format_args!("note: {note}"));
            }
        }
        // A `main` may have set a hook of its own. In a `#[test]`, other threads are other tests.
        if std::thread::current().name() == Some("main") {
            panics::watch_other_threads();
        }
        let (mut suite, mut baselines) = (Suite::new(options, mode), None);
        suite.parent = parent;
        // Before the suite runs, since a benchmark may change the folder or the environment.
        if mode == Mode::Measure {
            baselines = Baselines::open(options)?;
            let diverts = options.output != Format::Table;
            *lock(&suite.results) = Some(Results {
                benchmarks: Vec::new(),
                keeper: Keeper::new(options.save.as_deref())?,
                output: options.output,
                deliver,
                diversion: diverts.then(Diversion::begin).transpose()?,
            });
        }
        set_may_be_stuck(true);
        Ok(Self {
            options,
            suite,
            baselines,
        })
    }

    /// False if other processes do all the measuring.
    pub fn needs_suite(&self) -> bool {
        self.suite.mode != Mode::Measure || has_own_pass(self.options)
    }

    pub fn finish(self) -> Result<(), Error> {
        set_may_be_stuck(false);
        let (options, suite) = (self.options, self.suite);
        let (census, results) = (suite.census, lock(&suite.results).take());
        match (results, suite.parent) {
            (Some(results), _) => {
                return measuring::finish(options, self.baselines, results, &census);
            }
            (_, Some(parent)) => parent.send_last(&Event::End(census.runnable)),
            _ if suite.mode == Mode::List => print_list(&census.listed, options.terse)?,
            _ => print_test_summary(&census, options)?,
        }
        failures(census.failed)
    }
}

fn print_list(ids: &[String], terse: bool) -> Result<(), Error> {
    let mut text: String = ids.iter().map(|id| plain(id) + ": benchmark\n").collect();
    if !terse {
        text += &format!("\n0 tests, {} benchmarks\n", ids.len());
    }
    write_stdout(&text)
}

fn print_test_summary(census: &Census, options: &Options) -> Result<(), Error> {
    let Census {
        passed,
        failed,
        ignored,
        filtered_out,
        ..
    } = census;
    if census.listed.is_empty() && !options.selection.filters.is_empty() {
        write_stderr(options.selection.no_match());
    }
    if !options.test && !options.quiet && *passed > 0 {
        write_stderr("each benchmark ran once; to measure, use `cargo bench` or pass --bench");
    }
    let outcome = if *failed == 0 { "ok" } else { "FAILED" };
    write_stdout(&format!(
        "\ntest result: {outcome}. {passed} passed; {failed} failed; {ignored} ignored; \
         0 measured; {filtered_out} filtered out\n\n"
    ))
}
