//! Builds and compares whatever the benchmarks' searches ask for, and notes it in the journal.

use std::collections::HashMap;
use std::time::Duration;

use time_bench::internal::{Arguments, Compared, Gate, interruption, write_stderr};
use time_bench::{Error, ErrorKind, Report};

use super::findings::Commit;
use super::journal::{Benchmark, Entry, Journal, Measured};
use super::walk::{Request, Walk, Wishes};
use crate::args::Comparing;
use crate::base::{Commits, Fault, FaultKind};

/// The search comes back to a part that stays in doubt, so no one comparison needs to settle it.
const BUDGET_OF_A_PART: Duration = Duration::from_secs(5);

pub struct Measurer<'a> {
    pub args: &'a Comparing,
    pub arguments: Arguments,
    pub range: &'a [Commit],
    pub commits: Commits<'a>,
    pub journal: Journal,
    /// The benchmarks of each build, by its commit and its target.
    pub listed: HashMap<(usize, String), Result<Vec<String>, Fault>>,
}

impl Measurer<'_> {
    /// The working tree's benchmarks.
    pub fn suite(&mut self) -> Result<Vec<Benchmark>, Error> {
        let sources = self.commits.digest_of_working_tree();
        for entry in &self.journal.entries {
            if let Entry::Suite(known, suite) = entry
                && *known == sources
            {
                return Ok(suite.clone());
            }
        }
        self.announce("building the working tree");
        let mut suite = Vec::new();
        for (target, build) in self.commits.working_tree()? {
            for id in build.with(&self.arguments).benchmarks(self.args.timeout)? {
                suite.push(Benchmark {
                    target: target.clone(),
                    id,
                });
            }
        }
        if suite.is_empty() {
            return Err(Error::usage("the working tree has no such benchmark"));
        }
        self.journal.add(Entry::Suite(sources, suite.clone()))?;
        Ok(suite)
    }

    /// Goes on until no benchmark of `suite` has a request.
    pub fn finish(&mut self, suite: &[Benchmark]) -> Result<(), Error> {
        let wishes = Wishes {
            threshold: self.args.verdicts.fail_above,
            explains: self.args.explain,
        };
        loop {
            let request_of = |one| {
                Some((
                    one,
                    Walk::of(one, self.range, &self.journal).next_request(wishes)?,
                ))
            };
            let mut requests = Vec::from_iter(suite.iter().filter_map(request_of));
            let Some(&(first, request)) = requests.first() else {
                return Ok(());
            };
            // Those that ask for the same share their processes.
            requests.retain(|(one, own)| one.target == first.target && *own == request);
            self.serve(
                request,
                Vec::from_iter(requests.into_iter().map(|(one, _)| one)),
            )?;
            self.commits.make_room()?;
        }
    }

    fn serve(&mut self, request: Request, mut benchmarks: Vec<&Benchmark>) -> Result<(), Error> {
        let target = benchmarks[0].target.clone();
        for place in request.pair.into_iter().rev() {
            self.keep_those_at(place, &mut benchmarks)?;
            if benchmarks.is_empty() {
                return Ok(());
            }
        }
        let [old, new] = request.pair.map(|place| self.range[place].hash.as_str());
        let verb = if request.explains {
            "explaining"
        } else {
            "comparing"
        };
        let what = match &benchmarks[..] {
            [one] => one.id.clone(),
            all => format!("{} benchmarks", all.len()),
        };
        self.announce(&format!("{verb} {old:.12} and {new:.12}: {what}"));

        let mut notes = Report::new();
        let mut builds = self
            .commits
            .pair([old, new], &target, &mut notes)?
            .with(&self.arguments);
        builds.only = Some(benchmarks.iter().map(|one| one.id.clone()).collect());
        let mut versus = self.args.versus(Report::new());
        let is_total = request.pair.into_iter().all(|place| self.is_end(place));
        versus.effort.suspect_budget = (!is_total).then_some(BUDGET_OF_A_PART);
        versus.effort.gate = Gate {
            threshold: request.threshold,
            p99_threshold: self.args.verdicts.fail_p99_above.filter(|_| is_total),
            ..Gate::default()
        };
        versus.attribution = versus.attribution.filter(|_| request.explains);
        let mut all = versus.measure_each(builds)?;
        for benchmark in benchmarks {
            let found = all.iter().position(|one| one.id == benchmark.id);
            let lost = || Error::usage(format!("{} was not measured", benchmark.id));
            let mut compared = all.swap_remove(found.ok_or_else(lost)?);
            compared.report.append(notes.clone());
            self.note(benchmark, request, &compared)?;
        }
        Ok(())
    }

    /// Leaves those of one target's `benchmarks` that the commit at `place` has, and notes the others.
    fn keep_those_at(
        &mut self,
        place: usize,
        benchmarks: &mut Vec<&Benchmark>,
    ) -> Result<(), Error> {
        let listed = self.list(place, &benchmarks[0].target)?;
        if let Err(fault) = &listed {
            self.announce(&format!(
                "stepping around {:.12}: {}",
                self.range[place].hash, fault.cause
            ));
        }
        for benchmark in std::mem::take(benchmarks) {
            match &listed {
                Ok(ids) if ids.contains(&benchmark.id) => benchmarks.push(benchmark),
                Ok(_) => {
                    let (kind, cause) = (FaultKind::Absent, "it has no such benchmark".into());
                    self.note_fault(benchmark, place, Fault { kind, cause })?;
                }
                Err(fault) => self.note_fault(benchmark, place, fault.clone())?,
            }
        }
        Ok(())
    }

    fn list(&mut self, place: usize, target: &str) -> Result<Result<Vec<String>, Fault>, Error> {
        let Commit { hash, subject, .. } = &self.range[place];
        if !self.commits.has_built(hash) {
            self.announce(&format!(
                "building {hash:.12} ({place} of {}): {subject}",
                self.range.len() - 1
            ));
        }
        let build = self.commits.build(hash, target)?;
        let key = (place, target.to_owned());
        if let Some(listed) = self.listed.get(&key) {
            return Ok(listed.clone());
        }
        let listed =
            match build.map(|build| build.with(&self.arguments).benchmarks(self.args.timeout)) {
                Ok(Ok(ids)) => Ok(ids),
                Ok(Err(error)) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Ok(Err(error)) => Err(Fault::of_run(error)),
                Err(fault) => Err(fault),
            };
        self.listed.insert(key, listed.clone());
        Ok(listed)
    }

    fn note(
        &mut self,
        benchmark: &Benchmark,
        request: Request,
        compared: &Compared,
    ) -> Result<(), Error> {
        let mut has_failed = false;
        for (place, failure) in request.pair.into_iter().zip(&compared.failures) {
            if let Some(cause) = failure {
                self.note_fault(benchmark, place, Fault::of_run(cause))?;
                has_failed = true;
            }
        }
        if has_failed {
            return Ok(());
        }
        let (report, rows) = self.journal.keep(&compared.report)?;
        self.journal.add(Entry::Measured(Measured {
            benchmark: benchmark.clone(),
            commits: request.pair.map(|place| self.range[place].hash.clone()),
            threshold: request.threshold,
            is_explained: request.explains,
            rows,
            report,
        }))
    }

    fn note_fault(
        &mut self,
        benchmark: &Benchmark,
        place: usize,
        fault: Fault,
    ) -> Result<(), Error> {
        // Ctrl-C reaches the benchmark's process too.
        if time_bench::interrupted() {
            return Err(interruption());
        }
        let is_lasting = match fault.kind {
            FaultKind::Absent | FaultKind::Code => true,
            FaultKind::Build => false,
            // The cause may lie outside the repository, and without an end no gate can pass.
            FaultKind::Run => !self.is_end(place),
        };
        let fault = Entry::Fault {
            benchmark: benchmark.clone(),
            commit: self.range[place].hash.clone(),
            fault,
        };
        if is_lasting {
            return self.journal.add(fault);
        }
        self.journal.entries.push(fault);
        Ok(())
    }

    fn is_end(&self, place: usize) -> bool {
        place == 0 || place == self.range.len() - 1
    }

    fn announce(&self, line: &str) {
        if !self.args.quiet {
            write_stderr(line);
        }
    }
}
