//! Whether memory will fit. Linux grants more than it has, and kills the process only when it
//! touches it.

use procfs::process::Process;
use procfs::{Current, Meminfo};
use rustix::process::{Resource, getrlimit};
use time_bench::internal::{cgroup_huge_room, cgroup_room};

use super::Method;
use crate::cuda::Gpu;
use crate::error::{Error, Result};
use crate::size::{MIB, rounded};

/// Kept free for threads' stacks, rounding up to huge pages, and allocations too small to check.
const HEADROOM: usize = 16 * MIB;
/// A page table entry takes 8 bytes for a page of 4 KiB or more.
const BYTES_PER_TABLE_BYTE: usize = 512;

/// Fails unless `chain` could find `bytes` of RAM.
pub fn require(bytes: usize, chain: &[Method]) -> Result<()> {
    require_both(bytes, chain, 0)
}

/// The same, with `other` bytes of ordinary memory too.
pub fn require_both(chained: usize, chain: &[Method], other: usize) -> Result<()> {
    let info = Meminfo::current().ok();
    // Reserved huge pages are set apart from the rest of RAM, but still need addresses.
    let is_set_apart = chain.first() == Some(&Method::Huge)
        && info.as_ref().and_then(huge_room) >= Some(chained as u64);
    let in_ram = if is_set_apart { other } else { chained + other };
    let available = info.map(|info| info.mem_available.unwrap_or(info.mem_free));
    let mut limits = [
        (available, in_ram, "available"),
        (cgroup_room(), in_ram, "left under this cgroup's limit"),
        (
            address_room(),
            chained + other,
            "left under the address space limit (ulimit -v)",
        ),
    ];
    limits.sort();
    for (room, bytes, limit) in limits {
        let needed = bytes + bytes / BYTES_PER_TABLE_BYTE + HEADROOM;
        if let Some(room) = room.filter(|&room| room < needed as u64) {
            return Err(Error::environment(format!(
                "not enough host memory: {} needed, {} {limit}",
                rounded(needed),
                rounded(room as usize)
            )));
        }
    }
    Ok(())
}

/// Fails unless a GPU has `on_device` bytes free. If its memory is the host's, the `on_host` bytes
/// that are still to be allocated there must fit beside them.
pub fn require_on(gpu: &Gpu, on_device: usize, on_host: usize) -> Result<()> {
    // The driver would count the page cache as used, though the kernel gives it up on demand.
    if gpu.features().is_integrated {
        return require(on_device + on_host, &[]);
    }
    let free = gpu.free_memory()?;
    if on_device > free {
        return Err(Error::out_of_memory(format!(
            "not enough device memory: {} needed, {} free",
            rounded(on_device),
            rounded(free)
        )));
    }
    Ok(())
}

/// The bytes of reserved huge pages that this process could take.
fn huge_room(info: &Meminfo) -> Option<u64> {
    let page = info.hugepagesize?;
    let unclaimed = unclaimed_huge_pages(info)? * page;
    Some(cgroup_huge_room(page).map_or(unclaimed, |allowed| allowed.min(unclaimed)))
}

/// Pages that another mapping has been promised count as free until it touches them.
fn unclaimed_huge_pages(info: &Meminfo) -> Option<u64> {
    Some(
        info.hugepages_free?
            .saturating_sub(info.hugepages_rsvd.unwrap_or(0)),
    )
}

fn address_room() -> Option<u64> {
    let limit = getrlimit(Resource::As).current?;
    Some(limit.saturating_sub(Process::myself().ok()?.stat().ok()?.vsize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_pages_that_are_promised_to_others_are_not_free() {
        let mut info = Meminfo::current().unwrap();
        (info.hugepages_free, info.hugepages_rsvd) = (Some(512), Some(500));
        assert_eq!(unclaimed_huge_pages(&info), Some(12));
    }
}
