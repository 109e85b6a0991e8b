//! Sorting items into groups.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

/// Items with equal keys together, in the order of first appearance.
pub fn grouped<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    // By hash and not by key, so that one table's code serves every kind of key.
    let mut places: HashMap<u64, usize> = HashMap::new();
    let mut keys: Vec<K> = Vec::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let key = key(&item);
        let hash = places.hasher().hash_one(&key);
        let place = place_of(&mut places, hash, &|place| keys[place] == key);
        if place == groups.len() {
            keys.push(key);
            groups.push(Vec::new());
        }
        groups[place].push(item);
    }
    groups
}

/// The place that has the key, or else the next free one. Keys of one hash take the hashes after it.
fn place_of(
    places: &mut HashMap<u64, usize>,
    mut hash: u64,
    has_key: &dyn Fn(usize) -> bool,
) -> usize {
    let free = places.len();
    loop {
        let place = *places.entry(hash).or_insert(free);
        if place == free || has_key(place) {
            return place;
        }
        hash = hash.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_one_hash_stay_apart() {
        #[derive(PartialEq, Eq)]
        struct Colliding(u8);

        impl Hash for Colliding {
            fn hash<H>(&self, _: &mut H) {}
        }

        let groups = grouped([1, 2, 11, 3, 12], |item| Colliding(item % 10));
        assert_eq!(groups, [vec![1, 11], vec![2, 12], vec![3]]);
    }
}
