//! How much memory this process has needed, and how much there is for more.

use super::cgroup::cgroup_room;
use super::setting::read_setting;

/// The most that has been resident. `getrusage` would count the parent's from before the exec.
pub(crate) fn peak_bytes() -> Option<u64> {
    kibibytes(&read_setting("/proc/self/status")?, "VmHWM:")
}

/// What can still be had: the machine's available memory, or what a container's limit leaves.
pub(crate) fn available_bytes() -> Option<u64> {
    let available = kibibytes(&read_setting("/proc/meminfo")?, "MemAvailable:")?;
    Some(available.min(cgroup_room().unwrap_or(u64::MAX)))
}

fn kibibytes(text: &str, key: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(key))?;
    Some(value.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_found_by_its_key_and_given_in_bytes() {
        let text = "MemFree: 1 kB\nMemAvailable:  8 kB";
        assert_eq!(kibibytes(text, "MemAvailable:"), Some(8192));
        assert_eq!(kibibytes(text, "VmHWM:"), None);
    }
}
