//! `Method::Device` needs a driver, so tests/suite/gpu.rs covers it.

use super::*;
use crate::size::MIB;

const ODD_LEN: usize = 1_234_557;

fn request(len: usize) -> Request<'static> {
    Request {
        len,
        ..Request::default()
    }
}

pub fn allocate(len: usize) -> HostMemory {
    request(len).by(Method::Mmap).unwrap()
}

#[test]
fn each_method_gives_at_least_what_was_asked() {
    for method in [Method::Huge, Method::Thp, Method::Mmap, Method::Heap] {
        for populate in [false, true] {
            let mut memory = match (Request {
                populate,
                ..request(ODD_LEN)
            })
            .by(method)
            {
                Err(why) if matches!(method, Method::Huge | Method::Thp) => {
                    // A machine may lack these, and must then be told so.
                    let reasons = ["vm.nr_hugepages", "has none", "turned off", "double it"];
                    assert!(
                        reasons.iter().any(|text| why.to_string().contains(text)),
                        "{why}"
                    );
                    continue;
                }
                outcome => outcome.unwrap(),
            };
            assert_eq!(memory.method(), method);
            assert!((ODD_LEN..2 * ODD_LEN).contains(&memory.len()));
            assert!(
                memory
                    .as_ptr()
                    .addr()
                    .is_multiple_of(rustix::param::page_size())
            );
            if populate {
                assert_eq!(memory.resident_bytes().unwrap(), memory.len());
            } else {
                assert_eq!(memory.resident_bytes().unwrap(), 0);
            }
            memory.fill(0xa5);
            assert_eq!(memory[ODD_LEN - 1], 0xa5);
        }
    }
}

#[test]
fn the_heap_hands_out_no_page_that_it_has_used_before() {
    for len in [1, 64 << 10, ODD_LEN, 16 * MIB] {
        for _ in 0..3 {
            drop(std::hint::black_box(vec![1_u8; len]));
            let mut memory = request(len).by(Method::Heap).unwrap();
            assert_eq!(memory.resident_bytes().unwrap(), 0, "{len}");
            assert_eq!((memory[0], memory[len - 1]), (0, 0));
            memory.fill(0xa5);
        }
    }
}

#[test]
fn the_chain_says_why_earlier_methods_did_not_serve() {
    let chain = [
        Method::Huge,
        Method::Thp,
        Method::Device,
        Method::Mmap,
        Method::Heap,
    ];
    let (memory, refusals) = request(1).first_of(&chain).unwrap();
    assert_eq!(memory.method(), Method::Mmap);
    assert!(refusals.0.iter().map(|(method, _)| method).eq(&chain[..3]));
    assert!(
        Origin::of(&memory, &refusals)
            .method
            .contains("device: no GPU")
    );

    let error = request(1).first_of(&chain[..3]).err().unwrap().to_string();
    assert!(error.starts_with("cannot allocate 1 B (huge: "), "{error}");
}

#[test]
fn huge_pages_are_skipped_where_rounding_would_double_the_length() {
    let refusal = |len| request(len).by(Method::Thp).err().unwrap().to_string();
    match system::transparent_huge_page_size() {
        Ok(page) => {
            assert!(refusal(page / 2).contains("double"));
            assert_eq!(request(page / 2 + 1).by(Method::Thp).unwrap().len(), page);
        }
        Err(_) => assert!(refusal(2 * MIB).contains("turned off")),
    }
}

#[test]
fn fixed_allocations_land_where_they_were_asked() {
    // Far from the heap and from where the kernel puts mappings, even in a 39-bit address space.
    let base = 0x20_0000_0000;
    let addresses = (0..101).map(|index| base + index * 2 * rustix::param::page_size());
    let chain = [
        Method::Huge,
        Method::Thp,
        Method::Device,
        Method::Heap,
        Method::Mmap,
    ];
    let at = |address| {
        Request {
            address: Some(address),
            ..request(1)
        }
        .first_of(&chain)
        .unwrap()
        .0
    };
    // The second pass succeeds only if the first one freed everything.
    for _ in 0..2 {
        let mut all: Vec<_> = addresses.clone().map(at).collect();
        all.iter_mut()
            .zip(1..)
            .for_each(|(memory, mark)| memory[0] = mark);
        assert!(
            all.iter()
                .map(|memory| memory.as_ptr().addr())
                .eq(addresses.clone())
        );
        assert!(all.iter().map(|memory| memory[0]).eq(1..=101));
    }
}

#[test]
fn a_fixed_allocation_never_replaces_a_mapping() {
    let mut first = allocate(1);
    first[0] = 42;
    let refusal = |address| {
        let request = Request {
            address: Some(address),
            ..request(1)
        };
        request.by(Method::Mmap).err().unwrap().to_string()
    };
    assert!(refusal(first.as_ptr().addr()).contains("already mapped"));
    assert!(refusal(first.as_ptr().addr() + 1).contains("not a multiple"));
    assert_eq!(first[0], 42);
}

#[test]
fn discarded_pages_leave_ram() {
    let mut memory = allocate(MIB);
    memory.fill(1);
    memory
        .pieces(MIB / 4)
        .skip(1)
        .try_for_each(Pages::discard)
        .unwrap();
    assert_eq!(memory.resident_bytes().unwrap(), MIB / 4);
    assert_eq!((memory[MIB / 4 - 1], memory[MIB / 4]), (1, 0));
}

/// Locked pages refuse the advice, as reserved huge pages do before Linux 5.18.
#[test]
#[allow(unsafe_code)]
fn memory_that_cannot_be_given_back_is_found_out_at_once() {
    let mut memory = allocate(1);
    memory.try_discarding().unwrap();
    // SAFETY: the page is ours, and locking changes no contents.
    unsafe { rustix::mm::mlock(memory.as_mut_ptr().cast(), memory.len()) }.unwrap();
    let error = memory.try_discarding().unwrap_err();
    assert!(error.to_string().contains("locked"), "{error}");
}
