//! Small ordered collections, and a sort, that cost an importer's build little.
//!
//! std compiles a B-tree or a sort anew for each type, at up to ten times the code of these.
//! Together those copies were a sixth of the library.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;

/// A map in the order of its keys. For few entries, or for keys that come in ascending order.
#[derive(Clone, PartialEq)]
pub(crate) struct SortedMap<K, V>(Vec<(K, V)>);

pub(crate) type Named<V> = SortedMap<String, V>;

impl<K: Ord, V> SortedMap<K, V> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    fn place_of<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|entry| entry.0.borrow().cmp(key))
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.0[self.place_of(key).ok()?].1)
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.place_of(key).is_ok()
    }

    /// Replaces any value that the key has.
    pub fn insert(&mut self, key: K, value: V) {
        match self.place_of(&key) {
            Ok(place) => self.0[place].1 = value,
            Err(place) => self.0.insert(place, (key, value)),
        }
    }

    /// The key's value, which is `value` if it had none.
    pub fn or_insert(&mut self, key: K, value: V) -> &mut V {
        let found = self.place_of(&key);
        if let Err(place) = found {
            self.0.insert(place, (key, value));
        }
        let (Ok(place) | Err(place)) = found;
        &mut self.0[place].1
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.iter().map(|entry| &entry.0)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|entry| &entry.1)
    }
}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// Its entries, in order.
impl<K, V> std::ops::Deref for SortedMap<K, V> {
    type Target = [(K, V)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> IntoIterator for SortedMap<K, V> {
    type Item = (K, V);
    type IntoIter = std::vec::IntoIter<(K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<K: Ord, V> Extend<(K, V)> for SortedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SortedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for SortedMap<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        Self::from_iter(entries)
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for SortedMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (key, value) in &self.0 {
            map.entry(key, value);
        }
        map.finish()
    }
}

/// As `collect`, which compiles several ways to fill a vector for each kind of iterator.
pub(crate) fn listed<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        list.push(item);
    }
    list
}

/// Each item once, in ascending order.
pub(crate) fn ascending<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    fn sorted_once_each<T: Ord>(mut list: Vec<T>) -> Vec<T> {
        sort_by(&mut list, &T::cmp);
        list.dedup();
        list
    }
    sorted_once_each(listed(items))
}

/// A stable sort. All types share one copy of std's, which sorts their places.
pub(crate) fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    for (a, b) in swaps_that_sort(items.len(), &|a, b| compare(&items[a], &items[b])) {
        items.swap(a, b);
    }
}

fn swaps_that_sort(
    count: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<(usize, usize)> {
    // For each place, where the item that belongs there was at first.
    let mut sources = listed(0..count);
    sources.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    let mut swaps = Vec::new();
    for start in 0..count {
        // The item at the start of a cycle moves along it, and leaves each place settled.
        let mut place = start;
        while sources[place] != start {
            let source = std::mem::replace(&mut sources[place], place);
            swaps.push((place, source));
            place = source;
        }
        sources[place] = place;
    }
    swaps
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn they_agree_with_std(entries in prop::collection::vec((0..20_u8, any::<u8>()), 0..60)) {
            let (mut ours, mut expected) = (entries.clone(), entries.clone());
            sort_by(&mut ours, &|a, b| a.0.cmp(&b.0));
            expected.sort_by_key(|entry| entry.0);
            prop_assert_eq!(ours, expected);
            prop_assert!(ascending(&entries).into_iter().eq(BTreeSet::from_iter(&entries)));

            let mut ours = SortedMap::from_iter(entries.clone());
            let mut expected = BTreeMap::from_iter(entries);
            prop_assert_eq!(ours.or_insert(4, 9), expected.entry(4).or_insert(9));
            prop_assert_eq!(ours.get(&5), expected.get(&5));
            prop_assert_eq!(format!("{ours:?}"), format!("{expected:?}"));
        }
    }
}
