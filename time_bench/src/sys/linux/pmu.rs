//! perf counters of the calling thread, hardware and software alike.

use std::io;
use std::num::NonZeroU64;
use std::sync::OnceLock;

use super::descriptors;
use super::event_group::EventGroup;
pub(crate) use super::event_group::counts_kernel;
use crate::model::sort_by;
pub(crate) use crate::sys::events::Count;
use crate::sys::events::Event;
use crate::sys::{arch, chain};

/// Why hardware events cannot be counted here, with the remedy. `None` if they can.
pub(crate) fn problem() -> Option<&'static str> {
    static PROBLEM: OnceLock<Option<String>> = OnceLock::new();
    let check = || count_a_known_loop().map_or_else(|e| Some(explain(&e)), |tries| judge(&tries));
    PROBLEM.get_or_init(check).as_deref()
}

fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => "perf_event_open is forbidden; set \
            kernel.perf_event_paranoid to 2 or less, or give the container CAP_PERFMON"
            .into(),
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP) => {
            "this machine exposes no PMU; turn on the VM's virtual PMU, or use bare metal".into()
        }
        Some(libc::ENOSYS) => {
            "this kernel or sandbox has no perf_event_open; run on one that has".into()
        }
        Some(libc::EMFILE) => "each event takes a file descriptor on each worker, and none is \
            left; raise the hard limit that `ulimit -Hn` shows"
            .into(),
        _ => format!("perf_event_open failed: {error}"),
    }
}

const KNOWN_ROUNDS: NonZeroU64 = NonZeroU64::new(10_000).unwrap();

/// Cycles and instructions of a chain of multiplies, until they are right or five tries are up.
fn count_a_known_loop() -> io::Result<Vec<[Count; 2]>> {
    let mut tries = Vec::new();
    // An interrupt or a move to another kind of core spoils a try.
    while tries.len() < 5 && !tries.iter().any(is_right) {
        let mut group = EventGroup::open(&Event::defaults())?;
        let (mut before, mut after) = ([Count::default(); 2], [Count::default(); 2]);
        group.read(&mut before)?;
        arch::multiply_chain(KNOWN_ROUNDS);
        group.read(&mut after)?;
        for (count, earlier) in after.iter_mut().zip(before) {
            count.value = count.value.wrapping_sub(earlier.value);
        }
        tries.push(after);
    }
    Ok(tries)
}

fn is_right([cycles, instructions]: &[Count; 2]) -> bool {
    let per_link = |count: &Count| count.value as f64 / (KNOWN_ROUNDS.get() * chain::LINKS) as f64;
    (1.9..8.0).contains(&per_link(cycles)) && (1.0..1.25).contains(&per_link(instructions))
}

/// What is wrong with a PMU that counted so. Some guests expose one that counts nonsense.
fn judge(tries: &[[Count; 2]]) -> Option<String> {
    if tries.iter().any(is_right) {
        None
    } else if tries.iter().all(|[cycles, _]| cycles.running_ns == 0) {
        let message = "the PMU gave this thread no counter; stop other programs that use it, and \
            on an Arm chip with several kinds of core use Linux 6.6 or later";
        Some(message.into())
    } else {
        Some("the PMU miscounts a known loop; use bare metal to count events".into())
    }
}

/// The counters of one thread. They follow the thread that opened them.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    groups: Vec<EventGroup>,
    /// In the order that [`Counters::read`] fills.
    pub names: Vec<String>,
    /// A message for each event that was asked for and cannot be counted.
    pub unavailable: Vec<String>,
}

impl Counters {
    /// Opens cycles and instructions where there is a PMU, and whichever of `asked` will open.
    pub fn open(asked: &[Event]) -> io::Result<Self> {
        let mut counters = Self::default();
        let mut usable = match problem() {
            None => Event::defaults(),
            Some(_) => Vec::new(),
        };
        for event in asked {
            match why_not(event) {
                Some(reason) => {
                    let message = format!("cannot count {}: {reason}", event.name);
                    counters.unavailable.push(message);
                }
                None if usable.contains(event) => {}
                None => usable.push(event.clone()),
            }
        }
        descriptors::make_room_for(usable.len());
        for members in partition(usable, EventGroup::fits) {
            let group = EventGroup::open(&members).map_err(|e| io::Error::other(explain(&e)))?;
            counters.groups.push(group);
            counters.names.extend(members.into_iter().map(|e| e.name));
        }
        Ok(counters)
    }

    pub fn read(&mut self, mut counts: &mut [Count]) -> io::Result<()> {
        for group in &mut self.groups {
            let (own, rest) = counts.split_at_mut(group.len());
            group.read(own)?;
            counts = rest;
        }
        Ok(())
    }
}

fn why_not(event: &Event) -> Option<String> {
    if let (false, Some(problem)) = (event.is_software(), problem()) {
        return Some(problem.into());
    }
    if event.needs_kernel_counting() && !counts_kernel() {
        return Some("it needs kernel.perf_event_paranoid at 1 or less".into());
    }
    let error = EventGroup::open(std::slice::from_ref(event)).err()?;
    Some(match error.raw_os_error() {
        Some(libc::ENOENT | libc::EINVAL | libc::EOPNOTSUPP) => {
            "this machine has no such event; `perf list` shows those that it has".into()
        }
        _ => explain(&error),
    })
}

/// Splits events into groups that fit the PMU; the kernel multiplexes between groups. Software
/// events get a group of their own, which then counts all the time.
fn partition(mut events: Vec<Event>, fits: impl Fn(&[Event]) -> bool) -> Vec<Vec<Event>> {
    sort_by(&mut events, &|a, b| a.is_software().cmp(&b.is_software()));
    let mut groups: Vec<Vec<Event>> = Vec::new();
    for event in events {
        if let Some(last) = groups.last_mut() {
            let joined = [last.as_slice(), std::slice::from_ref(&event)].concat();
            if last[0].is_software() == event.is_software() && fits(&joined) {
                *last = joined;
                continue;
            }
        }
        groups.push(vec![event]);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_split_where_the_pmu_is_full() {
        let list = "cycles,page-faults,instructions,branches,task-clock";
        let groups = partition(Event::parse_list(list).unwrap(), |group| group.len() <= 2);
        let names: Vec<Vec<_>> = (groups.iter())
            .map(|group| group.iter().map(|event| event.name.as_str()).collect())
            .collect();
        let expected = [
            vec!["cycles", "instructions"],
            vec!["branches"],
            vec!["page-faults", "task-clock"],
        ];
        assert_eq!(names, expected);
    }

    #[test]
    fn each_refusal_names_its_remedy() {
        let explained = |errno| explain(&io::Error::from_raw_os_error(errno));
        assert!(explained(libc::EACCES).contains("perf_event_paranoid"));
        assert!(explained(libc::ENOENT).contains("virtual PMU"));
        assert!(explained(libc::EMFILE).contains("ulimit"));
    }

    #[test]
    fn a_pmu_that_never_ran_is_told_from_one_that_miscounts() {
        let links = KNOWN_ROUNDS.get() * chain::LINKS;
        let counted = |cycles, instructions, running_ns| {
            [cycles, instructions].map(|value| Count {
                value,
                enabled_ns: 1000,
                running_ns,
            })
        };
        let (idle, right) = (counted(0, 0, 0), counted(3 * links, links + 20_000, 1000));
        assert_eq!(judge(&[idle, right]), None);
        assert!(judge(&[idle; 5]).unwrap().contains("no counter"));
        assert!(judge(&[counted(0, 0, 1000)]).unwrap().contains("miscounts"));
    }
}
