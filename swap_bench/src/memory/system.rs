//! What the kernel says about memory: page sizes, and what backs a range.

use std::ops::Range;
use std::sync::LazyLock;

use procfs::process::Process;
use procfs::{Current, Meminfo};
use time_bench::internal::read_setting;

use crate::error::{Error, Result};

// Page sizes are read once, so that timing an allocation does not time reading them.

pub fn reserved_huge_page_size() -> Result<usize> {
    static SIZE: LazyLock<Option<u64>> = LazyLock::new(|| Meminfo::current().ok()?.hugepagesize);
    SIZE.map(|size| size as usize)
        .ok_or_else(|| Error::environment("the kernel has none"))
}

pub fn transparent_huge_page_size() -> Result<usize> {
    static SIZE: LazyLock<Option<u64>> = LazyLock::new(|| {
        let read = |name| read_setting(&format!("/sys/kernel/mm/transparent_hugepage/{name}"));
        let enabled = !read("enabled")?.contains("[never]");
        read("hpage_pmd_size")?.parse().ok().filter(|_| enabled)
    });
    SIZE.map(|size| size as usize)
        .ok_or_else(|| Error::environment("they are turned off"))
}

pub fn huge_share(range: Range<u64>) -> Option<f64> {
    let mut huge_bytes = 0.0;
    for map in Process::myself().ok()?.smaps().ok()? {
        let (start, end) = map.address;
        let overlap = end.min(range.end).saturating_sub(start.max(range.start));
        let field = |name| map.extension.map.get(name).copied().unwrap_or(0);
        // The kernel merges like neighbours into one entry, of which we may be only a part.
        let ours = overlap as f64 / (end - start) as f64;
        huge_bytes += ours * (field("AnonHugePages") + field("Private_Hugetlb")) as f64;
    }
    Some(huge_bytes / (range.end - range.start) as f64)
}
