//! Benchmarks' names.

use std::fmt;

use time_bench::Bench;

/// Names a benchmark by its function, its parameter or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BenchmarkId {
    function: Option<String>,
    parameter: Option<String>,
}

impl BenchmarkId {
    /// `function/parameter`. A parameter that is a whole number above 0 becomes the row's step,
    /// so that the rows of one function form a curve.
    pub fn new<S: Into<String>, P: fmt::Display>(function_name: S, parameter: P) -> Self {
        Self {
            function: Some(function_name.into()),
            parameter: Some(parameter.to_string()),
        }
    }

    /// The parameter alone, for a group that has one function.
    pub fn from_parameter<P: fmt::Display>(parameter: P) -> Self {
        Self {
            function: None,
            parameter: Some(parameter.to_string()),
        }
    }
}

/// A [`BenchmarkId`], or a string that names a function.
pub trait IntoBenchmarkId {
    /// The id.
    fn into_benchmark_id(self) -> BenchmarkId;
}

impl IntoBenchmarkId for BenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId {
        self
    }
}

impl<S: Into<String>> IntoBenchmarkId for S {
    fn into_benchmark_id(self) -> BenchmarkId {
        BenchmarkId {
            function: Some(self.into()),
            parameter: None,
        }
    }
}

/// Shows as `group/function/parameter`, without the parts that it lacks.
#[derive(Clone, Debug)]
pub(crate) struct FullName {
    name: String,
    step: u64,
    pub parts: Parts,
}

/// A name as criterion keeps it. A benchmark outside any group is a group of its own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parts {
    pub group: String,
    pub function: Option<String>,
    pub parameter: Option<String>,
}

impl Parts {
    fn new(group: Option<&str>, mut id: BenchmarkId) -> Self {
        let group = group.map(str::to_owned).or_else(|| id.function.take());
        Self {
            group: group.or_else(|| id.parameter.take()).unwrap_or_default(),
            function: id.function,
            parameter: id.parameter,
        }
    }

    pub fn each(&self) -> impl Iterator<Item = &str> {
        let rest = [self.function.as_deref(), self.parameter.as_deref()];
        std::iter::once(&*self.group).chain(rest.into_iter().flatten())
    }
}

impl FullName {
    pub fn new(group: Option<&str>, id: BenchmarkId) -> Self {
        let parts = Parts::new(group, id);
        let step = parts.parameter.as_deref().and_then(as_step);
        let mut in_name = Vec::from_iter(parts.each());
        if step.is_some() {
            in_name.pop();
        }
        Self {
            name: in_name.join("/"),
            step: step.unwrap_or(0),
            parts,
        }
    }

    pub fn numbered(&self, number: usize) -> Self {
        Self {
            name: format!("{self} #{number}"),
            step: 0,
            parts: self.parts.clone(),
        }
    }

    pub fn bench(self) -> Bench {
        Bench::new(self.name).step(self.step)
    }
}

/// Only if the step would be printed just as the parameter is.
fn as_step(parameter: &str) -> Option<u64> {
    let step: u64 = parameter.parse().ok()?;
    (step > 0 && step.to_string() == parameter).then_some(step)
}

impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            0 => f.write_str(&self.name),
            step => write!(f, "{}/{step}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_the_same_whether_or_not_its_parameter_is_a_step() {
        for (parameter, step) in [("64", 64), ("0", 0), ("064", 0), ("+1", 0), ("1 kB", 0)] {
            let name = FullName::new(Some("copy"), BenchmarkId::new("fast", parameter));
            assert_eq!(name.to_string(), format!("copy/fast/{parameter}"));
            assert_eq!(name.step, step);
        }
        let alone = FullName::new(None, BenchmarkId::from_parameter(8));
        assert_eq!(alone.to_string(), "8");
    }
}
