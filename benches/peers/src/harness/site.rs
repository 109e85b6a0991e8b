//! Where one round of one harness runs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::trial::{Change, Cost, Edit, Findings, Round};

pub struct Site<'a> {
    /// Without padding, and with the round's.
    pub programs: [PathBuf; 2],
    pub folder: &'a Path,
    pub round: Round,
}

pub struct Output {
    pub text: String,
    pub seconds: f64,
}

impl Site<'_> {
    /// The first build, or else the one with this edit. Their paths are equally long.
    pub fn program(&self, edit: Option<Edit>) -> Result<PathBuf> {
        let folder = self.folder.join(edit.map_or("old", |_| "new"));
        std::fs::create_dir_all(&folder)?;
        let percent = edit.map_or(100, Edit::percent);
        let copy = folder.join(format!("{}@{percent}", self.round.job));
        std::fs::copy(
            &self.programs[usize::from(edit == Some(Edit::Layout))],
            &copy,
        )?;
        Ok(copy)
    }

    /// The command that `cargo bench -- ARGS` would run.
    pub fn command(&self, edit: Option<Edit>, args: &[&str]) -> Result<Command> {
        let mut command = command(&self.program(edit)?, self.folder);
        command.args(args).arg("--bench");
        Ok(command)
    }

    pub fn bench(&self, edit: Option<Edit>, args: &[&str]) -> Result<Output> {
        run(&mut self.command(edit, args)?, &[0])
    }
}

/// No variable of the user's may change a harness's defaults, and all files stay in `folder`.
pub fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
    for home in [
        "HOME",
        "CRITERION_HOME",
        "GUNGRAUN_HOME",
        "GUNGRAUN_WORKSPACE_ROOT",
    ] {
        command.env(home, folder);
    }
    command
}

pub fn run(command: &mut Command, good_codes: &[i32]) -> Result<Output> {
    let began = Instant::now();
    let output = command.output()?;
    let seconds = began.elapsed().as_secs_f64();
    if !good_codes.contains(&output.status.code().unwrap_or(-1)) {
        let (program, errors) = (
            command.get_program(),
            String::from_utf8_lossy(&output.stderr),
        );
        bail!("{}: {}\n{errors}", program.display(), output.status);
    }
    let text = String::from_utf8(output.stdout)?;
    Ok(Output { text, seconds })
}

/// For a harness that measures each build alone. `judge` gets the estimated change.
pub fn by_separate_runs(
    site: &Site,
    measure: &dyn Fn(Option<Edit>) -> Result<Cost>,
    judge: fn(f64) -> Option<bool>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let old = measure(None)?;
    findings.costs.push(old);
    for &edit in site.round.edits {
        let new = measure(Some(edit))?;
        findings.costs.extend((edit == Edit::None).then_some(new));
        let estimate = new.figure / old.figure - 1.0;
        let change = Change {
            estimate,
            is_reported: judge(estimate),
            is_significant: None,
            seconds: old.seconds + new.seconds,
        };
        findings.changes.push((edit, change));
    }
    Ok(findings)
}

impl Output {
    pub fn json(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.text)?)
    }

    /// A cost in nanoseconds, which took this run to measure.
    pub fn cost(&self, ns: f64, interval: Option<[f64; 2]>) -> Cost {
        Cost {
            figure: ns,
            interval,
            ns: Some(ns),
            untrained_ns: None,
            seconds: self.seconds,
        }
    }
}

pub fn number(json: &Value, pointer: &str) -> Result<f64> {
    let number = json.pointer(pointer).and_then(Value::as_f64);
    number.with_context(|| format!("the output has no number at {pointer}"))
}

pub fn interval(json: &Value, [low, high]: [&str; 2]) -> Result<Option<[f64; 2]>> {
    Ok(Some([number(json, low)?, number(json, high)?]))
}

/// The one object in `list` that is called `name`.
pub fn named<'a>(list: &'a Value, name: &str) -> Result<&'a Value> {
    let items = list.as_array().into_iter().flatten();
    let found: Vec<_> = items.filter(|item| item["name"] == name).collect();
    ensure!(found.len() == 1, "{} results for {name}", found.len());
    Ok(found[0])
}
