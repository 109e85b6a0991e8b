//! CPU lists.

mod common;

use proptest::prelude::*;
use time_bench::CpuSet;

#[test]
fn lists_read_as_the_kernel_and_taskset_write_them() {
    for (list, cpus) in [
        ("0-3,8\n", "0-3,8"),
        (" 2 , 1", "1-2"),
        ("0-7:2", "0,2,4,6"),
        ("1023-1024,8191", "1023-1024,8191"),
    ] {
        assert_eq!(list.parse::<CpuSet>().unwrap().to_string(), cpus);
    }
}

#[test]
fn a_bad_list_shows_the_allowed_set() {
    let allowed = format!("the allowed CPUs are {}", CpuSet::allowed().unwrap());
    let huge = "0-99999999999999999999999";
    for list in [
        "", ",", "0,", "-1", "+1", "3-1", "1-2-3", "0 1", "a", "0-3:0", "8192", huge,
    ] {
        let message = list.parse::<CpuSet>().unwrap_err().to_string();
        assert!(message.contains(&allowed), "{list}: {message}");
    }
    assert!(CpuSet::new([]).is_err() && CpuSet::new(0..).is_err());
}

#[test]
fn a_cpu_that_is_named_twice_is_refused_with_the_way_to_get_two_workers() {
    for set in ["0,1,0,1".parse(), "0-3,2".parse(), CpuSet::new([0, 0])] {
        assert!(set.unwrap_err().to_string().contains("threads_per_cpu"));
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_set_reads_back_from_its_list(cpus in prop::collection::btree_set(0..8192_usize, 1..600)) {
        let read: CpuSet = CpuSet::new(cpus.clone()).unwrap().to_string().parse().unwrap();
        prop_assert!(read.iter().eq(cpus));
    }

    #[test]
    fn any_text_is_a_set_or_a_usage_error(list in "[-0-9,: é]{0,12}") {
        match list.parse::<CpuSet>() {
            Ok(cpus) => prop_assert!(cpus.len() > 0 && cpus.iter().all(|cpu| cpu < 8192)),
            Err(error) => prop_assert_eq!(error.exit_code(), 2),
        }
    }
}
