//! Sets of CPUs, and the kernel's list syntax for them.

use std::fmt;
use std::sync::Arc;

use super::listed;

/// A set of CPU numbers below 8192, never empty, in ascending order.
///
/// It parses from and prints as a list such as `0-3,8`. `0-7:2` takes every second CPU.
///
/// ```
/// use time_bench::CpuSet;
///
/// let cpus: CpuSet = "8, 0-3".parse()?;
/// assert_eq!(cpus.to_string(), "0-3,8");
/// assert_eq!(cpus.first(2).unwrap(), CpuSet::new([0, 1])?);
/// # Ok::<(), time_bench::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuSet(
    /// Shared, as each worker's row holds the whole set.
    Arc<[usize]>,
);

impl CpuSet {
    /// The most that Linux can be built for.
    pub(crate) const MAX_CPUS: usize = 8192;

    /// The lowest `count` CPUs, or `None` if the set has fewer or `count` is 0.
    pub fn first(&self, count: usize) -> Option<Self> {
        let cpus = self.0.get(..count).filter(|cpus| !cpus.is_empty())?;
        Some(Self(cpus.into()))
    }

    /// How many CPUs there are.
    #[expect(clippy::len_without_is_empty, reason = "a set is never empty")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether `cpu` is one of them.
    pub fn contains(&self, cpu: usize) -> bool {
        self.0.binary_search(&cpu).is_ok()
    }

    /// The CPUs, ascending.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().copied()
    }

    pub(crate) fn from_numbers(cpus: impl IntoIterator<Item = usize>) -> Result<Self, String> {
        let mut is_named = [false; Self::MAX_CPUS];
        for cpu in cpus {
            mark(&mut is_named, in_range(cpu)?)?;
        }
        Self::from_marks(&is_named)
    }

    fn from_marks(is_named: &[bool; Self::MAX_CPUS]) -> Result<Self, String> {
        let cpus = listed((0..Self::MAX_CPUS).filter(|&cpu| is_named[cpu]));
        if cpus.is_empty() {
            return Err("no CPU is named".into());
        }
        Ok(Self(cpus.into()))
    }

    pub(crate) fn from_list(list: &str) -> Result<Self, String> {
        let number = |text: &str| {
            let text = text.trim();
            if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err("a list looks like 0-3,8".to_owned());
            }
            in_range(text.parse().unwrap_or(usize::MAX))
        };
        let mut is_named = [false; Self::MAX_CPUS];
        for item in list.split(',') {
            let (range, stride) = item.split_once(':').unwrap_or((item, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last, stride) = (number(first)?, number(last)?, number(stride)?);
            if first > last || stride == 0 {
                return Err(format!("the range {} does not run upwards", item.trim()));
            }
            for cpu in (first..=last).step_by(stride) {
                mark(&mut is_named, cpu)?;
            }
        }
        Self::from_marks(&is_named)
    }
}

/// Whoever names a CPU twice wants two workers on it, and would get one.
fn mark(is_named: &mut [bool], cpu: usize) -> Result<(), String> {
    match std::mem::replace(&mut is_named[cpu], true) {
        true => Err(format!(
            "CPU {cpu} is named twice; for several workers on a CPU, use Bench::threads_per_cpu"
        )),
        false => Ok(()),
    }
}

fn in_range(cpu: usize) -> Result<usize, String> {
    match cpu {
        ..CpuSet::MAX_CPUS => Ok(cpu),
        _ => Err(format!("CPU numbers end at {}", CpuSet::MAX_CPUS - 1)),
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = self.0.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&ranges.collect::<Vec<_>>().join(","))
    }
}
