//! Running each harness as its users do, and reading what it says.

mod criterion;
mod divan;
mod tango;
mod time_bench;
mod zenbench;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use work::{Job, LADDER};

use crate::target;
use crate::trial::{BENCHMARKS, Change, Costs};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Harness {
    TimeBench,
    /// `time_bench versus`, which compares two builds
    Versus,
    Criterion,
    Divan,
    Tango,
    Zenbench,
}

impl Harness {
    pub fn package(self) -> &'static str {
        match self {
            Self::TimeBench | Self::Versus => "with_time_bench",
            Self::Criterion => "with_criterion",
            Self::Divan => "with_divan",
            Self::Tango => "with_tango",
            Self::Zenbench => "with_zenbench",
        }
    }

    /// Its benchmark program, and any other that it runs.
    pub fn programs(self) -> Vec<PathBuf> {
        let mut names = vec![self.package()];
        names.extend((self == Self::Versus).then_some("time_bench"));
        let release = target().join("release");
        names.iter().map(|name| release.join(name)).collect()
    }

    pub fn costs(self, folder: &Path) -> Result<Costs> {
        let site = Site(self, folder);
        match self {
            Self::TimeBench | Self::Versus => time_bench::costs(site),
            Self::Criterion => criterion::costs(site),
            Self::Divan => divan::costs(site),
            Self::Tango => tango::costs(site),
            Self::Zenbench => zenbench::costs(site),
        }
    }

    pub fn changes(self, folder: &Path) -> Result<Vec<Change>> {
        let site = Site(self, folder);
        let each_step = |change: fn(Site, usize) -> Result<Change>| {
            (1..LADDER.len()).map(|rung| change(site, rung)).collect()
        };
        match self {
            Self::TimeBench => each_step(time_bench::paired_change),
            Self::Versus => each_step(time_bench::versus_change),
            Self::Criterion => criterion::changes(site),
            Self::Divan => each_step(divan::change),
            Self::Tango => each_step(tango::change),
            Self::Zenbench => each_step(zenbench::change),
        }
    }

    pub fn skew_ns(self, folder: &Path) -> Result<f64> {
        let output = Site(self, folder).bench(Job::Skew, &[])?;
        let skew = (output.text.lines()).find_map(|line| line.strip_prefix("skew_ns "));
        Ok(skew
            .context("no skew was printed; it needs 2 CPUs")?
            .parse()?)
    }
}

/// A harness, and the folder that it runs in.
#[derive(Clone, Copy)]
struct Site<'a>(Harness, &'a Path);

struct Output {
    text: String,
    seconds: f64,
}

impl Site<'_> {
    /// A copy of the harness's program that does `job`.
    fn program(self, job: Job) -> Result<PathBuf> {
        let copy = self.1.join(job.file_name());
        std::fs::copy(&self.0.programs()[0], &copy)?;
        Ok(copy)
    }

    /// Runs a job as `cargo bench -- ARGS` would.
    fn bench(self, job: Job, args: &[&str]) -> Result<Output> {
        self.run(&self.program(job)?, args.iter().chain(&["--bench"]))
    }

    fn run(self, program: &Path, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        let began = Instant::now();
        // No variable of the user's may change a harness's defaults, and all files stay here.
        let output = (Command::new(program).args(args).current_dir(self.1))
            .env_clear()
            .env("HOME", self.1)
            .env("CRITERION_HOME", self.1)
            .output()?;
        let seconds = began.elapsed().as_secs_f64();
        // tango exits with 1 when it finds a regression.
        let is_verdict = self.0 == Harness::Tango && output.status.code() == Some(1);
        if !output.status.success() && (!is_verdict || output.stdout.is_empty()) {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!("{}: {}\n{errors}", program.display(), output.status);
        }
        let text = String::from_utf8(output.stdout)?;
        Ok(Output { text, seconds })
    }
}

impl Output {
    fn json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.text)?)
    }

    fn costs(&self, ns: impl Fn(&str) -> Result<f64>) -> Result<Costs> {
        Ok(Costs {
            ns: BENCHMARKS.into_iter().map(ns).collect::<Result<_>>()?,
            cycles: None,
            seconds: self.seconds,
        })
    }
}

fn number(json: &Value, pointer: &str) -> Result<f64> {
    let number = json.pointer(pointer).and_then(Value::as_f64);
    number.with_context(|| format!("the output has no number at {pointer}"))
}

/// The one object in `list` that is called `name`.
fn named<'a>(list: &'a Value, name: &str) -> Result<&'a Value> {
    let items = list.as_array().into_iter().flatten();
    let found: Vec<_> = items.filter(|item| item["name"] == name).collect();
    ensure!(
        found.len() == 1,
        "the output has {} results for {name}",
        found.len()
    );
    Ok(found[0])
}
