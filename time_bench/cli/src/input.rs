//! Saved runs and kernel logs, as files.

use std::path::Path;
use std::rc::Rc;

use time_bench::internal::{KernelLog, holds_a_saved_run, read_limited, read_stdin_limited};
use time_bench::{Error, Report};

const WHAT_IS_READ: &str = "it holds no result that can be read. This command reads the JSON that \
    time_bench writes with --save FILE or --output json, and logs of the Linux kernel's time_bench";

enum Input {
    Run(Box<Report>),
    Log(Rc<KernelLog>),
}

/// A report for each file; `-` is standard input. Of a kernel log, what it still holds from
/// another one is left out, whichever of them was taken first.
pub fn reports(paths: &[impl AsRef<Path>]) -> Result<Vec<Report>, Error> {
    let (mut inputs, mut logs) = (Vec::new(), Vec::new());
    for path in paths {
        let input = read(path.as_ref())?;
        if let Input::Log(log) = &input {
            logs.push(Rc::clone(log));
        }
        inputs.push((input, path.as_ref()));
    }
    let mut reports = Vec::new();
    for (input, path) in inputs {
        reports.push(match input {
            Input::Run(report) => *report,
            Input::Log(log) => log
                .report(logs.iter().map(Rc::as_ref))
                .map_err(about(path))?,
        });
    }
    Ok(reports)
}

fn read(path: &Path) -> Result<Input, Error> {
    let bytes = match path == Path::new("-") {
        true => read_stdin_limited()?,
        false => read_limited(path)?,
    };
    // This follows a byte-order mark, so what PowerShell or Notepad saved reads the same.
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let not_a_run = match Report::from_json(&text) {
        Ok(report) => return Ok(Input::Run(Box::new(report))),
        Err(error) => error,
    };
    let log = KernelLog::scan(&text);
    // The JSON reader knows best what is wrong with a saved run, or what is around it.
    let is_meant_as_run = holds_a_saved_run(&text) || text.trim().is_empty();
    let is_json = text.trim_start().starts_with('{');
    if is_meant_as_run && (is_json || log.report([]).is_err()) {
        return Err(about(path)(not_a_run));
    }
    if is_json || log.is_empty() {
        return Err(about(path)(Error::usage(WHAT_IS_READ)));
    }
    Ok(Input::Log(Rc::new(log)))
}

fn about(path: &Path) -> impl Fn(Error) -> Error {
    move |error| Error::usage(format!("{}: {error}", path.display()))
}
