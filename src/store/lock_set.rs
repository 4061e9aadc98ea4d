//! A bounded set of hierarchical locks.
//!
//! A key is a path, such as `objects/hive/sales/orders`. A lock on a key implies a shared lock on each ancestor, so an
//! exclusive lock covers a whole subtree. The first component names a tree.

use std::collections::BTreeMap;

/// The maximum number of keys in one tree, including ancestors. PostgreSQL's shared memory has room for an average of
/// 64 locks per connection.
const MAX_TREE_KEYS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockMode {
    Shared,
    Exclusive,
}

#[derive(Clone, Debug, Default)]
pub struct LockSet(BTreeMap<String, LockMode>);

/// Iterates over the strict ancestors of `key`, from the root.
fn iter_ancestors(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('/').map(|(index, _)| &key[..index])
}

fn get_tree(key: &str) -> &str {
    iter_ancestors(key).next().unwrap_or(key)
}

impl LockSet {
    pub fn covers(&self, key: &str, mode: LockMode) -> bool {
        self.0.get(key).is_some_and(|held_mode| *held_mode >= mode)
            || iter_ancestors(key).any(|ancestor| self.0.get(ancestor) == Some(&LockMode::Exclusive))
    }

    /// Adds a lock on `key`. Returns false if the set already covers it.
    pub fn insert(&mut self, key: &str, mode: LockMode) -> bool {
        if self.covers(key, mode) {
            return false;
        }
        if let Some(ancestor) = iter_ancestors(key).nth(MAX_TREE_KEYS / 2) {
            return self.insert(ancestor, LockMode::Exclusive);
        }
        for ancestor in iter_ancestors(key) {
            if !self.0.contains_key(ancestor) {
                self.0.insert(ancestor.into(), LockMode::Shared);
            }
        }
        self.0.insert(key.into(), mode);
        if mode == LockMode::Exclusive {
            self.0.retain(|other, _| !other.strip_prefix(key).is_some_and(|suffix| suffix.starts_with('/')));
        }
        self.escalate(get_tree(key));
        true
    }

    /// Replaces the deepest keys of `tree` with exclusive locks on their parents, until `tree` is within its limit.
    fn escalate(&mut self, tree: &str) {
        while self.0.len() > MAX_TREE_KEYS {
            let keys = Vec::from_iter(self.0.keys().filter(|key| get_tree(key) == tree));
            if keys.len() <= MAX_TREE_KEYS {
                return;
            }
            let max_depth = keys.iter().map(|key| iter_ancestors(key).count()).max().unwrap_or_default();
            let deepest_keys = Vec::from_iter(keys.into_iter().filter(|key| iter_ancestors(key).count() == max_depth));
            for key in Vec::from_iter(deepest_keys.into_iter().cloned()) {
                self.0.remove(&key);
                self.0.extend(iter_ancestors(&key).last().map(|parent| (parent.into(), LockMode::Exclusive)));
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, LockMode)> {
        self.0.iter().map(|(key, mode)| (key.as_str(), *mode))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn generate_requests(max_count: usize) -> impl Strategy<Value = Vec<(String, LockMode)>> {
        let key = prop_oneof![20 => "[ab](/[a-e]){0,4}", 1 => "a(/a){15,60}"];
        vec((key, prop_oneof![4 => Just(LockMode::Shared), 1 => Just(LockMode::Exclusive)]), 0..max_count)
    }

    fn build_set(requests: &[(String, LockMode)]) -> LockSet {
        let mut locks = LockSet::default();
        requests.iter().for_each(|(key, mode)| _ = locks.insert(key, *mode));
        locks
    }

    /// Returns whether a lock manager without key hierarchy would make one set wait for the other.
    fn is_blocking(left: &LockSet, right: &LockSet) -> bool {
        left.iter().any(|(key, mode)| right.0.get(key).is_some_and(|other| mode.max(*other) == LockMode::Exclusive))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..Default::default() })]

        #[test]
        fn a_set_is_bounded_and_covers_every_request(requests in generate_requests(200)) {
            let locks = build_set(&requests);
            prop_assert!(requests.iter().all(|(key, mode)| locks.covers(key, *mode)));
            for tree in ["a", "b"] {
                prop_assert!(locks.iter().filter(|(key, _)| get_tree(key) == tree).count() <= MAX_TREE_KEYS);
            }
        }

        #[test]
        fn conflicting_requests_block_each_other(left in generate_requests(60), right in generate_requests(4)) {
            let excludes = |(outer, mode): &(String, LockMode), (inner, _): &(String, LockMode)| {
                *mode == LockMode::Exclusive && format!("{inner}/").starts_with(&format!("{outer}/"))
            };
            let has_conflict = left.iter().any(|a| right.iter().any(|b| excludes(a, b) || excludes(b, a)));
            prop_assert!(!has_conflict || is_blocking(&build_set(&left), &build_set(&right)));
        }
    }

    #[test]
    fn siblings_do_not_block_each_other() {
        let [left, right] = ["a/b/c", "a/b/cd"].map(|key| build_set(&[(key.into(), LockMode::Exclusive)]));
        assert!(!is_blocking(&left, &right));
    }
}
