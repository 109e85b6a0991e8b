//! From criterion's command line to ours.

use std::ffi::OsString;

use lexopt::prelude::*;
use time_bench::Error;
use time_bench::internal::Dialect;

use crate::filter;
use crate::tools::{self, Lines, Request};

const HELP: &str = "
This program was written for criterion, so a FILTER is a regular expression. It also takes:
  -s NAME, -b NAME           --save-baseline, --baseline
      --baseline-lenient NAME  --baseline, if there is one of that name
      --discard-baseline     --no-baseline
      --measurement-time SECONDS   --time
      --output-format FORMAT   criterion or bencher: its lines, with its names
These are accepted, and change nothing:
      --warm-up-time --sample-size --nresamples --noise-threshold
      --confidence-level --significance-level --quick --noplot --plotting-backend --verbose
";

pub(crate) struct Translation {
    pub args: Vec<OsString>,
    pub dialect: Dialect,
    pub request: Request,
    /// About flags that do not do what they do in criterion.
    pub notes: Vec<String>,
}

pub(crate) fn translate(mut args: Vec<OsString>) -> Result<Translation, Error> {
    let end_of_flags = args.iter().position(|arg| arg == "--");
    let filters = args.split_off(end_of_flags.unwrap_or(args.len()));
    let mut translation = Translation {
        args: Vec::new(),
        dialect: Dialect {
            help: HELP,
            matches: filter::matches,
            may_lack_baseline: false,
            deliver: tools::deliver,
        },
        request: Request::default(),
        notes: Vec::new(),
    };
    (translation.read(lexopt::Parser::from_args(args)))
        .map_err(|error| Error::usage(format!("{error} (--help lists the flags)")))?;
    translation.args.extend(filters);
    Ok(translation)
}

impl Translation {
    fn read(&mut self, mut parser: lexopt::Parser) -> Result<(), lexopt::Error> {
        while let Some(argument) = parser.next()? {
            let flag = match argument {
                Value(value) => {
                    self.args.push(value);
                    continue;
                }
                Short(letter) => format!("-{letter}"),
                Long(name) => format!("--{name}"),
            };
            self.read_flag(&flag, &mut parser)?;
        }
        Ok(())
    }

    fn read_flag(&mut self, flag: &str, parser: &mut lexopt::Parser) -> Result<(), lexopt::Error> {
        match flag {
            "-s" | "--save-baseline" => {
                let name = parser.value()?.string()?;
                self.pass_on("--save-baseline", name.as_str().into());
                self.request.save_as = Some(name);
            }
            "-b" | "--baseline" | "--baseline-lenient" => {
                self.dialect.may_lack_baseline |= flag == "--baseline-lenient";
                self.request.compares = true;
                self.pass_on("--baseline", parser.value()?);
            }
            "--discard-baseline" | "--no-baseline" => {
                self.request.discards = true;
                self.args.push("--no-baseline".into());
            }
            "--load-baseline" => {
                return Err(
                    "--load-baseline needs saved figures, and a baseline here is a copy \
                    of a build; use --save FILE, and `time_bench compare OLD NEW`"
                        .into(),
                );
            }
            "--output-format" => match parser.value()?.string()?.as_str() {
                "criterion" => self.request.lines = Some(Lines::Criterion),
                "bencher" => {
                    self.request.lines = Some(Lines::Bencher);
                    self.pass_on("--output", "bencher".into());
                }
                _ => return Err("--output-format is criterion or bencher; see --output".into()),
            },

            "--measurement-time" => {
                let seconds: f64 = parser.value()?.parse()?;
                self.pass_on("--time", format!("{}us", (seconds * 1e6).round()).into());
            }
            "--warm-up-time" => self.pass_over(flag, parser, Some("--warm-up"))?,
            "--sample-size" => self.pass_over(flag, parser, Some("--samples"))?,
            "--noise-threshold" => self.pass_over(flag, parser, Some("--fail-above"))?,
            "--nresamples" | "--confidence-level" | "--significance-level" => {
                self.pass_over(flag, parser, None)?
            }
            "-c" | "--colour" | "--plotting-backend" => drop(parser.value()?),
            "-n" | "--noplot" | "-v" | "--verbose" | "--quick" => {}

            // Their values may look like flags.
            "-Z" | "--skip" => self.pass_on(flag, parser.value()?),
            _ => match flag.starts_with("--").then(|| parser.optional_value()) {
                Some(Some(value)) => self.pass_on(flag, value),
                _ => self.args.push(flag.into()),
            },
        }
        Ok(())
    }

    fn pass_on(&mut self, flag: &str, value: OsString) {
        let mut joined = OsString::from(flag);
        joined.push("=");
        joined.push(value);
        self.args.push(joined);
    }

    /// Takes a number that has no effect here.
    fn pass_over(
        &mut self,
        flag: &str,
        parser: &mut lexopt::Parser,
        nearest: Option<&str>,
    ) -> Result<(), lexopt::Error> {
        let text = parser.value()?.string()?;
        if !text.parse::<f64>().is_ok_and(|number| number >= 0.0) {
            return Err(format!("{flag}: {text:?} is not a number of 0 or more").into());
        }
        let remedy = nearest.map(|ours| format!("; the nearest flag that has one is {ours}"));
        let remedy = remedy.unwrap_or_default();
        self.notes
            .push(format!("{flag} has no effect here{remedy}"));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> Result<String, Error> {
        let translation = translate(line.split(' ').map(OsString::from).collect())?;
        Ok(translation.args.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn criterions_flags_become_ours_and_ours_pass_through() {
        for (line, expected) in [
            ("-s main -bold x", "--save-baseline=main --baseline=old x"),
            ("--noplot -nv --sample-size=10 --quick a", "a"),
            ("--measurement-time 2.5", "--time=2500000us"),
            ("--output-format bencher", "--output=bencher"),
            ("--time 5ms --cpus=0 -q", "--time 5ms --cpus=0 -q"),
            ("--skip -n -Zodd -- -v", "--skip=-n -Z=odd -- -v"),
        ] {
            assert_eq!(translated(line).unwrap(), expected);
        }
    }

    #[test]
    fn what_cannot_be_honoured_or_read_names_its_flag() {
        for line in [
            "--load-baseline main",
            "--output-format xml",
            "--sample-size many",
            "--measurement-time",
            "--quick=yes",
        ] {
            let error = translated(line).unwrap_err();
            let flag = line.split([' ', '=']).next().unwrap();
            assert!(error.to_string().contains(flag), "{error}");
            assert_eq!(error.exit_code(), 2);
        }
    }
}
