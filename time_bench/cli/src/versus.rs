//! `time_bench versus`: from its flags to the builds that the library compares.

use time_bench::internal::{Build, Target};
use time_bench::{Error, Report};

use crate::args::{Comparing, VersusArgs};
use crate::base;

pub fn run(args: &VersusArgs) -> Result<(), Error> {
    let (comparing, mut preface) = (&args.comparing, Report::new());
    let executables = args.old.iter().chain(&args.new);
    let Some(revision) = &args.base else {
        let mut target = Target::default();
        for (build, path) in target.builds.iter_mut().zip(executables) {
            *build = Some(Build::at(path)?);
        }
        let layout =
            "not controlled, so a change of a few percent may be the linker's; --base controls it";
        preface.set_context("layout", layout);
        return compare(comparing, vec![target], &args.filters, preface);
    };

    comparing
        .save
        .as_ref()
        .map(Report::check_save_path)
        .transpose()?;
    time_bench::catch_interrupts();
    let (targets, _kept) =
        base::targets(revision, &comparing.building, comparing.quiet, &mut preface)?;
    // With no executables to name, the first two words are filters too.
    let words = executables.map(|word| word.to_string_lossy().into_owned());
    compare(
        comparing,
        targets,
        &Vec::from_iter(words.chain(args.filters.clone())),
        preface,
    )
}

fn compare(
    args: &Comparing,
    targets: Vec<Target>,
    filters: &[String],
    preface: Report,
) -> Result<(), Error> {
    let arguments = args.arguments(filters);
    let targets = targets.into_iter().map(|target| target.with(&arguments));
    args.versus(preface)
        .run(targets.collect(), args.verdicts.output)
}
