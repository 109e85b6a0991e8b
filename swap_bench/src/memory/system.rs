//! What the kernel says about memory: page sizes, what is available, and what backs a range.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use procfs::process::Process;
use procfs::{Current, Meminfo};
use rustix::process::{Resource, getrlimit};

use super::Method;
use crate::error::{Error, Result};
use crate::size::{MIB, rounded};

// Page sizes are read once, so that timing an allocation does not time reading them.

pub fn reserved_huge_page_size() -> Result<usize> {
    static SIZE: LazyLock<Option<u64>> = LazyLock::new(|| Meminfo::current().ok()?.hugepagesize);
    SIZE.map(|size| size as usize)
        .ok_or_else(|| Error::environment("the kernel has none"))
}

pub fn transparent_huge_page_size() -> Result<usize> {
    static SIZE: LazyLock<Option<u64>> = LazyLock::new(|| {
        let folder = Path::new("/sys/kernel/mm/transparent_hugepage");
        let enabled = !fs::read_to_string(folder.join("enabled"))
            .ok()?
            .contains("[never]");
        read_number(&folder.join("hpage_pmd_size")).filter(|_| enabled)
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

/// Kept free for threads' stacks, rounding up to huge pages, and allocations too small to check.
const HEADROOM: usize = 16 * MIB;
/// A page table entry takes 8 bytes for a page of 4 KiB or more.
const BYTES_PER_TABLE_BYTE: usize = 512;

/// Fails unless `chain` could find `bytes` of RAM. Linux grants more than it has, and kills the
/// process only when it touches them.
pub fn require(bytes: usize, chain: &[Method]) -> Result<()> {
    let info = Meminfo::current().ok();
    let info = info.as_ref();
    let reserved = info.and_then(|info| Some(info.hugepages_free? * info.hugepagesize?));
    // Reserved huge pages are set apart from the rest of RAM, but still need addresses.
    let from_ram = !(chain.contains(&Method::Huge) && reserved >= Some(bytes as u64));
    let available = info.map(|info| info.mem_available.unwrap_or(info.mem_free));
    let rooms = [
        (available.filter(|_| from_ram), "available"),
        (
            cgroup_room().filter(|_| from_ram),
            "left under this cgroup's limit",
        ),
        (
            address_room(),
            "left under the address space limit (ulimit -v)",
        ),
    ];
    let known = rooms
        .into_iter()
        .filter_map(|(room, limit)| Some((room? as usize, limit)));
    let needed = bytes + bytes / BYTES_PER_TABLE_BYTE + HEADROOM;
    match known.min() {
        Some((room, limit)) if room < needed => Err(Error::environment(format!(
            "not enough host memory: {} needed, {} {limit}",
            rounded(needed),
            rounded(room)
        ))),
        _ => Ok(()),
    }
}

fn address_room() -> Option<u64> {
    let limit = getrlimit(Resource::As).current?;
    Some(limit.saturating_sub(Process::myself().ok()?.stat().ok()?.vsize))
}

/// Where one version of cgroups keeps its figures.
struct CgroupFiles {
    root: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of memory.stat that count page cache, which the kernel would reclaim for us.
    cache: [&'static str; 2],
}

const V1: CgroupFiles = CgroupFiles {
    root: "/sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const V2: CgroupFiles = CgroupFiles {
    root: "/sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// The least room under any limit, from our own cgroup up.
fn cgroup_room() -> Option<u64> {
    let groups = Process::myself().ok()?.cgroups().ok()?;
    let rooms = groups.into_iter().filter_map(|group| {
        let files = match group.hierarchy {
            0 => V2,
            _ if group.controllers.iter().any(|name| name == "memory") => V1,
            _ => return None,
        };
        let folders = Path::new(group.pathname.trim_start_matches('/')).ancestors();
        folders
            .filter_map(|folder| files.room(&Path::new(files.root).join(folder)))
            .min()
    });
    rooms.min()
}

impl CgroupFiles {
    fn room(&self, folder: &Path) -> Option<u64> {
        let limit = read_number(&folder.join(self.limit))?;
        let usage = read_number(&folder.join(self.usage))?;
        let stat = fs::read_to_string(folder.join("memory.stat")).ok()?;
        let lines = stat.lines().filter_map(|line| line.split_once(' '));
        let cache: u64 = lines
            .filter(|(name, _)| self.cache.contains(name))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum();
        Some(limit.saturating_sub(usage.saturating_sub(cache)))
    }
}

fn read_number(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn page_cache_does_not_count_against_a_cgroup_limit() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
        write("memory.current", "900\n");
        write(
            "memory.stat",
            "anon 300\nfile 600\ninactive_file 400\nactive_file 100\n",
        );
        write("memory.max", "1000\n");
        assert_eq!(V2.room(folder.path()), Some(600));
        write("memory.max", "max\n");
        assert_eq!(V2.room(folder.path()), None);
    }
}
