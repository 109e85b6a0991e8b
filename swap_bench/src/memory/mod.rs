//! One allocator of page-aligned host memory, which tries a chain of methods in order.

mod allocation;
mod registered;
mod room;
mod system;

use std::fmt;

use time_bench::internal::cgroup_huge_room;

pub use allocation::{HostMemory, Pages, is_first_page_cached};
pub use registered::Registered;
pub use room::{require, require_both, require_on};

use crate::cuda::Gpu;
use crate::error::{Error, Result};
use crate::size::rounded;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Huge pages reserved in vm.nr_hugepages
    Huge,
    /// Transparent huge pages
    Thp,
    /// The CUDA driver's pinned allocator
    Device,
    /// An anonymous mapping
    Mmap,
    /// The C library's allocator
    Heap,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Huge => "huge",
            Self::Thp => "thp",
            Self::Device => "device",
            Self::Mmap => "mmap",
            Self::Heap => "heap",
        })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub len: usize,
    /// Touch every page now, and not at its first use.
    pub populate: bool,
    /// Its pages will be given back to the OS while it lives.
    pub discards: bool,
    /// Exactly here, provided that nothing else is.
    pub address: Option<usize>,
    /// For `Method::Device`.
    pub gpu: Option<&'a Gpu>,
}

/// The methods of a chain that did not serve, each with its reason.
#[derive(Debug, Default)]
pub struct Refusals(Vec<(Method, Error)>);

impl fmt::Display for Refusals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<_> = self
            .0
            .iter()
            .map(|(method, why)| format!("{method}: {why}"))
            .collect();
        f.write_str(&each.join("; "))
    }
}

impl Request<'_> {
    /// Allocates by the first method of `chain` that can.
    pub fn first_of(&self, chain: &[Method]) -> Result<(HostMemory, Refusals)> {
        let mut refusals = Refusals::default();
        for &method in chain {
            match self.checked(method) {
                Ok(memory) => return Ok((memory, refusals)),
                Err(why) => refusals.0.push((method, why)),
            }
        }
        Err(Error::environment(format!(
            "cannot allocate {} ({refusals})",
            rounded(self.len)
        )))
    }

    /// As `by`, but it also refuses memory that would fail later, when it is used.
    pub fn checked(&self, method: Method) -> Result<HostMemory> {
        let lazy = Request {
            populate: false,
            ..*self
        };
        let mut memory = lazy.by(method)?;
        if self.discards {
            memory.try_discarding()?;
        }
        if method == Method::Huge {
            claim_huge_pages(&mut memory)?;
        }
        if self.populate {
            touch(&mut memory);
        }
        Ok(memory)
    }

    pub fn by(&self, method: Method) -> Result<HostMemory> {
        let page = match method {
            Method::Huge => system::reserved_huge_page_size()?,
            Method::Thp => system::transparent_huge_page_size()?,
            Method::Device | Method::Mmap | Method::Heap => rustix::param::page_size(),
        };
        let len = self.len.max(1).next_multiple_of(page);
        if matches!(method, Method::Huge | Method::Thp) && len >= 2 * self.len {
            let why = format!("rounding up to {} pages would double it", rounded(page));
            return Err(Error::environment(why));
        }
        if self
            .address
            .is_some_and(|address| !address.is_multiple_of(page))
        {
            let why = format!("the address is not a multiple of {}", rounded(page));
            return Err(Error::environment(why));
        }
        let mut memory = match (method, self.address, self.gpu) {
            (Method::Device | Method::Heap, Some(_), _) => {
                Err(Error::environment("it cannot choose its address"))
            }
            (Method::Device, None, Some(gpu)) => HostMemory::pinned(gpu, len, page),
            (Method::Device, None, None) => Err(Error::environment("no GPU is in use for it")),
            (Method::Heap, None, _) => HostMemory::heap(len, page),
            (_, address, _) => HostMemory::mapped(method, address, len, page),
        }?;
        if self.populate {
            touch(&mut memory);
        }
        Ok(memory)
    }
}

/// A cgroup's limit on huge pages lets them be mapped, and sends SIGBUS when they are first touched.
fn claim_huge_pages(memory: &mut HostMemory) -> Result<()> {
    let (len, page) = (memory.len(), system::reserved_huge_page_size()?);
    if cgroup_huge_room(page as u64).is_some_and(|room| room < len as u64) {
        return Err(Error::environment(
            "this cgroup's hugetlb limit allows too few",
        ));
    }
    memory
        .pieces(len)
        .try_for_each(|mut pages| pages.fault_in())
}

pub fn pinned(gpu: &Gpu, len: usize) -> Result<HostMemory> {
    Request {
        len,
        gpu: Some(gpu),
        ..Request::default()
    }
    .by(Method::Device)
}

/// Writes to every page of memory whose contents do not matter, so that the OS backs it.
pub fn touch(bytes: &mut [u8]) {
    bytes
        .iter_mut()
        .step_by(rustix::param::page_size())
        .for_each(|byte| *byte = 0);
    std::hint::black_box(bytes);
}

/// How an allocation was served, for the report.
#[derive(Clone)]
pub struct Origin {
    /// Such as "thp (huge: too few are reserved in vm.nr_hugepages)".
    pub method: String,
    pub huge_percent: Option<f64>,
}

impl Origin {
    pub fn of(memory: &HostMemory, refusals: &Refusals) -> Self {
        let mut method = memory.method().to_string();
        if !refusals.0.is_empty() {
            method += &format!(" ({refusals})");
        }
        Self {
            method,
            huge_percent: huge_percent(memory),
        }
    }
}

/// How much of it huge pages back right now, if the kernel will say.
pub fn huge_percent(memory: &HostMemory) -> Option<f64> {
    let start = memory.as_ptr() as u64;
    system::huge_share(start..start + memory.len() as u64).map(|share| share * 100.0)
}

#[cfg(test)]
pub mod tests;
