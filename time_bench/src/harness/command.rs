//! Reports that other programs print.

use std::process::{Command, Stdio};

use super::driver::Child;
use crate::format::json::JSON_START;
use crate::model::{Error, Kind, Report};

impl Report {
    /// Runs a program that prints a report as JSON, and reads that report. Anything else on its
    /// stdout is ignored, and its stderr is left as `command` has it, or else passed on.
    ///
    /// With [`pool`](Self::pool), this repeats a measurement in fresh processes. If the program
    /// prints a report and then exits with an error, the report carries a `failed` warning.
    /// The program is killed if the calling process dies first.
    ///
    /// ```no_run
    /// use std::process::Command;
    /// use time_bench::Report;
    ///
    /// let mut command = Command::new("swap_bench");
    /// command.args(["run", "--output", "json"]);
    /// let runs: Result<Vec<_>, _> = (0..5).map(|_| Report::from_command(&mut command)).collect();
    /// Report::pool(runs?).save("swap.json")?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn from_command(command: &mut Command) -> Result<Self, Error> {
        let program = command.get_program().display().to_string();
        let mut child = Child::start(command.stdout(Stdio::piped()))?;
        let status = child
            .wait_within(None)?
            .expect("it has no limit to overrun");
        let stdout = String::from_utf8_lossy(&child.printed);
        let json = (stdout.rfind(JSON_START)).and_then(|start| stdout[start..].lines().next());
        let Some(json) = json else {
            let message = format!("{program} gave no report ({status})");
            return Err(match status.code() {
                _ if crate::sys::signal::interrupted() => Error::interrupted(),
                Some(0 | 2) => Error::usage(message),
                _ => Error::failed(message),
            });
        };
        let mut report = Self::from_json(json).map_err(|error| error.at(&program))?;
        if !status.success() && report.shortfall().is_none() {
            report.warn(
                None,
                Kind::Failed.name(),
                format!("{program} failed ({status})"),
            );
        }
        Ok(report)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pipes_that_the_caller_asked_for_do_not_block_the_program() {
        let mut command = Command::new("sh");
        let script = r#"cat; head -c 1000000 /dev/zero >&2; echo "$0""#;
        command.args(["-c", script, Report::new().to_json().trim_end()]);
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        assert_eq!(Report::from_command(&mut command).unwrap(), Report::new());
    }
}
