//! How much more memory this process's cgroups allow.

use std::path::Path;

use super::setting::read_setting;

/// Gives the text of a kernel file. Tests pass made-up ones.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The names that one version of cgroups gives its figures.
struct Names {
    limit: &'static str,
    usage: &'static str,
    /// The lines of memory.stat that count page cache, which the kernel would reclaim for us.
    cache: [&'static str; 2],
}

const V1: Names = Names {
    limit: "limit_in_bytes",
    usage: "usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const V2: Names = Names {
    limit: "max",
    usage: "current",
    cache: ["active_file", "inactive_file"],
};

/// The bytes of ordinary memory that are left under the tightest limit, if there is a limit.
pub fn cgroup_room() -> Option<u64> {
    least_room(&read_setting, "memory", "memory")
}

/// The same for reserved huge pages of this size, which have limits of their own.
pub fn cgroup_huge_room(page: u64) -> Option<u64> {
    least_room(&read_setting, "hugetlb", &huge_resource(page))
}

fn huge_resource(page: u64) -> String {
    match page.ilog2() {
        30.. => format!("hugetlb.{}GB", page >> 30),
        20.. => format!("hugetlb.{}MB", page >> 20),
        _ => format!("hugetlb.{}KB", page >> 10),
    }
}

/// Our own cgroup binds us, and so does each one above it. A resource's files start with its name.
fn least_room(read: Read, controller: &str, resource: &str) -> Option<u64> {
    let mut rooms = Vec::new();
    for line in read("/proc/self/cgroup")?.lines() {
        let (names, mount, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", own] => (&V2, "", own),
            [_, list, own] if list.split(',').any(|name| name == controller) => {
                (&V1, controller, own)
            }
            _ => continue,
        };
        for group in Path::new(own.trim_start_matches('/')).ancestors() {
            let folder = format!("/sys/fs/cgroup/{mount}/{}", group.display());
            let read_figure = |figure: &str| read(&format!("{folder}/{resource}.{figure}"));
            rooms.extend(room(&read_figure, names));
        }
    }
    rooms.into_iter().min()
}

/// A sandbox may show the limit and hide the usage. The limit still binds.
fn room(read_figure: Read, names: &Names) -> Option<u64> {
    let number = |figure| read_figure(figure)?.parse::<u64>().ok();
    let limit = number(names.limit)?;
    let mut used = number(names.usage).unwrap_or(0);
    for line in read_figure("stat").unwrap_or_default().lines() {
        if let Some((name, bytes)) = line.split_once(' ')
            && names.cache.contains(&name)
        {
            used = used.saturating_sub(bytes.parse().unwrap_or(0));
        }
    }
    Some(limit.saturating_sub(used))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paths of `files` start from /sys/fs/cgroup.
    fn room_with(groups: &str, resource: &str, files: &[(&str, &str)]) -> Option<u64> {
        let read = |path: &str| match Path::new(path).strip_prefix("/sys/fs/cgroup") {
            Ok(path) => {
                let file = files.iter().find(|file| Path::new(file.0) == path)?;
                Some(file.1.to_owned())
            }
            Err(_) => Some(groups.to_owned()),
        };
        least_room(&read, resource.split('.').next().unwrap(), resource)
    }

    #[test]
    fn the_tightest_limit_above_the_process_counts() {
        let unified = [
            ("a/b/c/memory.max", "max"),
            ("a/b/memory.max", "7000"),
            ("a/memory.max", "5000"),
        ];
        assert_eq!(room_with("0::/a/b/c", "memory", &unified), Some(5000));
        assert_eq!(room_with("0::/d", "memory", &unified), None);
        let legacy = [("memory/memory.limit_in_bytes", "300")];
        let groups = "5:cpu:/\n4:pids,memory:/docker/x";
        assert_eq!(room_with(groups, "memory", &legacy), Some(300));
    }

    #[test]
    fn what_is_in_use_counts_against_a_limit_and_page_cache_does_not() {
        let stat = "anon 300\nfile 600\ninactive_file 400\nactive_file 100";
        let files = [
            ("memory.max", "1000"),
            ("memory.current", "900"),
            ("memory.stat", stat),
        ];
        assert_eq!(room_with("0::/", "memory", &files), Some(600));
    }

    #[test]
    fn each_size_of_huge_page_has_its_own_limit() {
        let files = [
            ("hugetlb.2MB.max", "0"),
            ("hugetlb/hugetlb.1GB.limit_in_bytes", "4294967296"),
            ("hugetlb/hugetlb.1GB.usage_in_bytes", "1073741824"),
        ];
        let room = |groups, page| room_with(groups, &huge_resource(page), &files);
        assert_eq!(room("0::/", 2 << 20), Some(0));
        assert_eq!(room("0::/", 1 << 30), None);
        assert_eq!(room("3:hugetlb:/", 1 << 30), Some(3 << 30));
    }
}
