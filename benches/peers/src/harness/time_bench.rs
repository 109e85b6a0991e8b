//! time_bench's figures are its medians, in cycles.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::site::{Output, Site, command, interval, named, number, run};
use crate::trial::{Change, Cost, Edit, Findings};
use crate::{our_command, root, target};

const JSON: &str = "--output=json";
const PROGRAM: &str = include_str!("../../programs/time_bench/main.rs");

pub fn findings(site: &Site) -> Result<Findings> {
    let (mut findings, job) = (Findings::default(), site.round.job);
    // As with the other harnesses, a cost comes from each run of the job as it is.
    let has_same = site.round.edits.contains(&Edit::None);
    for edit in [None, Some(Edit::None)].into_iter().filter(|_| has_same) {
        let output = site.bench(edit, &[JSON, "--exact", job])?;
        let json = output.json()?;
        let row = named(&json["results"], job)?;
        findings.costs.push(Cost {
            figure: number(row, "/cycles_per_op/median")?,
            interval: interval(&row["cycles_per_op"], ["/low", "/high"])?,
            untrained_ns: number(row, "/untrained_ns_per_op/median").ok(),
            ..output.cost(number(row, "/ns_per_op/median")?, None)
        });
    }
    for &edit in site.round.edits {
        let mut versus = command(&our_command(), site.folder);
        versus.arg("versus").arg(site.program(None)?);
        versus
            .arg(site.program(Some(edit))?)
            .args([JSON, "--exact", job]);
        findings
            .changes
            .push((edit, change(&run(&mut versus, &[0])?, job)?));
    }
    Ok(findings)
}

/// Each edit is made in the working tree. As for the other harnesses, compiling is not timed: a
/// first, brief comparison does that. Linking the layouts is.
pub fn findings_with_base(site: &Site) -> Result<Findings> {
    let (mut findings, job, folder) = (Findings::default(), site.round.job, repository()?);
    let versus = |more: &[&str]| {
        let mut versus = Command::new(our_command());
        versus
            .args(["versus", "--base=HEAD", JSON, "--exact", job])
            .args(more);
        run(
            versus.current_dir(&folder).env_remove("CARGO_TARGET_DIR"),
            &[0],
        )
    };
    for &edit in site.round.edits {
        let padded = format!("work::pad!(\"{}\");", site.round.padding);
        let source = match edit {
            Edit::Layout => PROGRAM.replace("work::pad!();", &padded),
            _ => PROGRAM.to_owned(),
        };
        fs::write(folder.join("main.rs"), source)?;
        fs::write(folder.join("percent"), edit.percent().to_string())?;
        versus(&["--processes=1", "--time=1ms"])?;
        findings.changes.push((edit, change(&versus(&[])?, job)?));
    }
    Ok(findings)
}

/// A git repository with our program as its bench target. It is kept, for its build cache.
fn repository() -> Result<PathBuf> {
    let folder = target().join("repository");
    let git = |args: &[&str]| run(Command::new("git").args(args).current_dir(&folder), &[0]);
    fs::create_dir_all(&folder)?;
    let [ours, work] = ["../../time_bench", "work"].map(|path| root().join(path));
    let manifest = format!(
        "[package]\nname = \"jobs\"\nedition = \"2024\"\n[workspace]\n\
         [[bench]]\nname = \"jobs\"\npath = \"main.rs\"\nharness = false\n\
         [dependencies]\ntime_bench.path = {}\nwork.path = {}\n",
        serde_json::to_string(&ours.canonicalize()?)?,
        serde_json::to_string(&work)?
    );
    let files = [
        ("Cargo.toml", &*manifest),
        ("main.rs", PROGRAM),
        ("percent", "100"),
    ];
    git(&["init", "--quiet"])?;
    for (name, text) in files {
        fs::write(folder.join(name), text)?;
        git(&["add", name])?;
    }
    if !git(&["diff", "--cached"])?.text.is_empty() {
        git(&[
            "-c",
            "user.name=peers",
            "-c",
            "user.email=none",
            "commit",
            "-m",
            "base",
        ])?;
    }
    Ok(folder)
}

fn change(output: &Output, job: &str) -> Result<Change> {
    let json = output.json()?;
    let comparison = named(&json["comparisons"], job)?;
    let verdict = comparison["verdict"].as_str();
    let is_reported = Some(matches!(verdict, Some("slower" | "faster")));
    Ok(Change {
        estimate: number(comparison, "/change/median")?,
        is_reported,
        is_significant: is_reported,
        seconds: output.seconds,
    })
}
