//! `time_bench versus`: from its flags to the builds that the library compares.

use time_bench::internal::{Arguments, Build, Effort, Target, Versus};
use time_bench::{Error, Report};

use crate::args::{VersusArgs, selecting};
use crate::base;

pub fn run(args: &VersusArgs) -> Result<(), Error> {
    let mut preface = Report::new();
    if let (None, Some(old), Some(new)) = (&args.base.base, &args.old, &args.new) {
        let builds = [Some(Build::at(old)?), Some(Build::at(new)?)];
        let layout =
            "not controlled, so a change of a few percent may be the linker's; --base controls it";
        preface.set_context("layout", layout);
        let name = String::new();
        return compare(
            args,
            vec![Target {
                name,
                builds,
                only: None,
            }],
            &args.filters,
            preface,
        );
    }

    args.save
        .as_ref()
        .map(Report::check_save_path)
        .transpose()?;
    time_bench::catch_interrupts();
    let (targets, _kept) = base::targets(&args.base, args.quiet, &mut preface)?;
    // With no executables to name, the first two words are filters too.
    let words = args
        .old
        .iter()
        .chain(&args.new)
        .map(|word| word.to_string_lossy().into_owned());
    compare(
        args,
        targets,
        &Vec::from_iter(words.chain(args.filters.clone())),
        preface,
    )
}

fn compare(
    args: &VersusArgs,
    mut targets: Vec<Target>,
    filters: &[String],
    preface: Report,
) -> Result<(), Error> {
    let mut arguments = Arguments {
        measuring: vec!["--bench".into()],
        selecting: selecting(args.exact, &args.skip, filters),
    };
    arguments.measuring.extend(args.measuring.flags());
    for build in targets.iter_mut().flat_map(|target| &mut target.builds) {
        *build = build.take().map(|build| build.with(&arguments));
    }
    let versus = Versus {
        effort: Effort {
            pairs: args.processes.map(usize::from),
            budget: args.budget,
            suspect_budget: None,
            no_turns: args.no_turns,
            gate: args.verdicts.gate(),
        },
        timeout: args.timeout,
        save: args.save.clone(),
        quiet: args.quiet,
        shard: args.shard,
        preface,
        attribution: args.explain.then_some(crate::explain::changed_functions),
    };
    versus.run(targets, args.verdicts.output)
}
