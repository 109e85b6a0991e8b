//! The calls of a [`CpuSet`] that depend on which CPUs this thread may use.

use std::str::FromStr;

use super::affinity::{self, Confinement};
use super::setting::read_setting;
use crate::model::{CpuSet, Error};

impl CpuSet {
    /// The CPUs that the calling thread may run on. Under [`main`](crate::main) with `--cpus`,
    /// these are the CPUs of that flag.
    pub fn allowed() -> Result<Self, Error> {
        let cpus = affinity::allowed()
            .map_err(|error| Error::usage(format!("cannot read the CPU mask: {error}")))?;
        Self::from_numbers(cpus).map_err(Error::usage)
    }

    /// The set of these CPUs. Fails if there are none, or if one comes twice or is 8192 or more.
    pub fn new(cpus: impl IntoIterator<Item = usize>) -> Result<Self, Error> {
        Self::from_numbers(cpus).map_err(with_allowed_set)
    }

    /// The kernel would let a thread pin itself outside `taskset`'s mask, so this is checked here.
    pub(crate) fn check_allowed(&self) -> Result<(), Error> {
        match self.first_refused(&Self::allowed()?, isolated().as_ref()) {
            Some(cpu) => Err(with_allowed_set(format!("CPU {cpu} is not available"))),
            None => Ok(()),
        }
    }

    /// Isolated CPUs are in no inherited mask. They are there to be asked for by name.
    fn first_refused(&self, allowed: &Self, isolated: Option<&Self>) -> Option<usize> {
        let is_isolated = |cpu| isolated.is_some_and(|isolated| isolated.contains(cpu));
        self.iter()
            .find(|&cpu| !allowed.contains(cpu) && !is_isolated(cpu))
    }

    /// Keeps the calling thread on these CPUs until the result is dropped.
    pub(crate) fn confine(&self) -> Result<Confinement, Error> {
        self.check_allowed()?;
        let cannot = |why: String| Error::usage(format!("cannot move to CPU {self}: {why}"));
        let confinement = Confinement::to(self.iter()).map_err(|e| cannot(e.to_string()))?;
        // The kernel silently drops the CPUs that a container's cpuset lacks.
        match Self::allowed()? {
            granted if granted == *self => Ok(confinement),
            granted => Err(cannot(format!("the cpuset has only {granted} of them"))),
        }
    }
}

/// The CPUs of the kernel's `isolcpus`.
fn isolated() -> Option<CpuSet> {
    CpuSet::from_list(&read_setting("/sys/devices/system/cpu/isolated")?).ok()
}

fn with_allowed_set(problem: String) -> Error {
    let isolated = isolated().map(|cpus| format!(", and the isolated ones {cpus}"));
    let isolated = isolated.unwrap_or_default();
    match CpuSet::allowed() {
        Ok(allowed) => Error::usage(format!(
            "{problem}; the allowed CPUs are {allowed}{isolated}"
        )),
        Err(error) => error.at(problem),
    }
}

impl FromStr for CpuSet {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        Self::from_list(list).map_err(|problem| {
            let start: String = list.chars().take(60).collect();
            with_allowed_set(format!("bad CPU list {start:?}: {problem}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_isolated_cpu_may_be_named_and_one_that_taskset_withholds_may_not() {
        let set = |list| CpuSet::from_list(list).unwrap();
        let refused = |asked| set(asked).first_refused(&set("0-1"), Some(&set("3")));
        assert_eq!(["3", "1,3", "1-3"].map(refused), [None, None, Some(2)]);
        assert_eq!(set("3").first_refused(&set("0-1"), None), Some(3));
    }
}
