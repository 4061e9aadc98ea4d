//! An LRU cache of the listings of a database's tables and of a table's partitions.
//!
//! Each transaction that changes a listing adds a random number to its stored version, so a version identifies a set of
//! transactions. A cached listing is used only if its version matches. It is therefore never stale, whichever server
//! wrote, even after a restore of the store.
//!
//! This server's own transactions record patches. The next read applies them if the cached version plus their
//! increments equals the stored version.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::{Id, Result};

/// The capacity of the cache. Each name has eight bytes of overhead.
const MAX_CACHE_BYTES: usize = 32 << 20;
/// The approximate size of an empty cached listing.
const OVERHEAD_BYTES: usize = 256;

/// The number of edits above which a listing is read again instead of patched.
pub(super) const MAX_EDITS: usize = 1024;
/// Versions are added modulo this number, so that the sum of a listing's version rows cannot overflow.
pub(super) const VERSION_MODULUS: i64 = 1 << 56;

pub(super) type ListingVersion = i64;

/// The insertion (`count` is 1) or removal (-1) of one entry. Edits commute, so their order is irrelevant.
#[derive(Clone)]
pub(super) struct Edit {
    pub name: String,
    pub detail: Vec<u8>,
    pub count: i32,
}

/// The edits of one or more transactions, and the number that they added to the version.
#[derive(Default)]
pub(super) struct Patch {
    pub increment: ListingVersion,
    pub edits: Vec<Edit>,
}

impl Patch {
    fn size(&self) -> usize {
        self.edits.iter().map(|edit| size_of::<Edit>() + edit.name.len() + edit.detail.len()).sum()
    }
}

pub type ListingVisitor<'a, E> = dyn FnMut(&str, &[u8]) -> Result<(), E> + 'a;

/// The kind of a listing, and the id of its database or table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListingKey {
    TableNames(Id),
    TableSummaries(Id),
    PartitionNames(Id),
}

impl ListingKey {
    pub(super) fn owner_id(self) -> Id {
        let (Self::TableNames(id) | Self::TableSummaries(id) | Self::PartitionNames(id)) = self;
        id
    }
}

/// A list of names in ascending order, each with an opaque detail value.
#[derive(Default, PartialEq)]
pub(super) struct Listing {
    version: ListingVersion,
    /// Whether the listing exceeds `MAX_CACHE_BYTES`. Such a listing is cached without entries, to avoid rebuilding it.
    pub is_too_large: bool,
    names: String,
    details: Vec<u8>,
    /// The lengths of each name and its detail.
    lengths: Vec<[u32; 2]>,
}

impl Listing {
    /// Passes each entry from `scan` to `visit`, and returns the collected listing.
    pub fn read<E>(
        version: ListingVersion,
        scan: impl FnOnce(&mut ListingVisitor<E>) -> Result<(), E>,
        mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut listing = Self { version, ..Self::default() };
        scan(&mut |name, detail| {
            listing.push(name, detail);
            visit(name, detail)
        })?;
        Ok(listing)
    }

    /// Returns this listing with `patch` applied.
    fn apply_patch(&self, patch: &Patch) -> Self {
        let mut counts = BTreeMap::<_, i32>::new();
        patch.edits.iter().for_each(|edit| *counts.entry((&*edit.name, &*edit.detail)).or_default() += edit.count);
        let mut edits = counts.into_iter().filter(|(_, count)| *count != 0).peekable();
        let mut listing = Self { version: (self.version + patch.increment) % VERSION_MODULUS, ..Self::default() };
        listing.names.reserve(self.names.len() + patch.size());
        listing.lengths.reserve(self.lengths.len() + patch.edits.len());
        let Ok(()) = self.for_each::<Infallible>(|name, detail| {
            while let Some(((name, detail), _)) = edits.next_if(|(entry, _)| *entry < (name, detail)) {
                listing.push(name, detail);
            }
            if edits.next_if(|(entry, _)| *entry == (name, detail)).is_none() {
                listing.push(name, detail);
            }
            Ok(())
        });
        edits.for_each(|((name, detail), _)| listing.push(name, detail));
        listing
    }

    fn size(&self) -> usize {
        OVERHEAD_BYTES + self.names.len() + self.details.len() + size_of_val(&self.lengths[..])
    }

    fn push(&mut self, name: &str, detail: &[u8]) {
        if self.is_too_large || self.size() + name.len() + detail.len() >= MAX_CACHE_BYTES {
            *self = Self { version: self.version, is_too_large: true, ..Self::default() };
            return;
        }
        self.names.push_str(name);
        self.details.extend_from_slice(detail);
        self.lengths.push([name.len() as u32, detail.len() as u32]);
    }

    pub fn for_each<E>(&self, mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let (mut names, mut details) = (self.names.as_str(), self.details.as_slice());
        self.lengths.iter().try_for_each(|lengths| {
            let (name, detail);
            (name, names) = names.split_at(lengths[0] as usize);
            (detail, details) = details.split_at(lengths[1] as usize);
            visit(name, detail)
        })
    }
}

#[derive(Default)]
pub(super) struct ListingCache {
    state: Mutex<CacheState>,
    /// One listing is built at a time, which bounds the memory used outside the cache.
    pub build_lock: Mutex<()>,
}

struct CacheState {
    listings: LruCache<ListingKey, CacheEntry>,
    size: usize,
}

struct CacheEntry {
    listing: Arc<Listing>,
    patch: Patch,
    size: usize,
}

impl CacheState {
    fn remove(&mut self, key: ListingKey) -> Option<CacheEntry> {
        self.listings.pop(&key).inspect(|entry| self.size -= entry.size)
    }

    fn evict_excess(&mut self) {
        while self.size > MAX_CACHE_BYTES
            && let Some((_, entry)) = self.listings.pop_lru()
        {
            self.size -= entry.size;
        }
    }
}

impl Default for CacheState {
    fn default() -> Self {
        Self { listings: LruCache::unbounded(), size: 0 }
    }
}

impl ListingCache {
    pub fn contains(&self, key: ListingKey) -> bool {
        self.state.lock().listings.contains(&key)
    }

    /// Returns the listing for `key` at `version`. A stale listing is evicted to free its memory.
    pub fn get(&self, key: ListingKey, version: ListingVersion) -> Option<Arc<Listing>> {
        let mut state = self.state.lock();
        if let Some(entry) = state.listings.get(&key).filter(|entry| entry.listing.version == version) {
            return Some(entry.listing.clone());
        }
        let CacheEntry { listing, patch, .. } = state.remove(key)?;
        drop(state);
        let is_patchable = !listing.is_too_large && (listing.version + patch.increment) % VERSION_MODULUS == version;
        is_patchable.then(|| self.insert(key, listing.apply_patch(&patch)))
    }

    pub fn insert(&self, key: ListingKey, mut listing: Listing) -> Arc<Listing> {
        listing.names.shrink_to_fit();
        listing.details.shrink_to_fit();
        listing.lengths.shrink_to_fit();
        let (size, listing, mut state) = (listing.size(), Arc::new(listing), self.state.lock());
        state.remove(key);
        state.size += size;
        state.listings.put(key, CacheEntry { listing: listing.clone(), patch: Patch::default(), size });
        state.evict_excess();
        listing
    }

    /// Records a committed `patch`, if the listing is cached.
    pub fn add_patch(&self, key: ListingKey, mut patch: Patch) {
        let state = &mut *self.state.lock();
        let Some(entry) = state.listings.peek_mut(&key) else { return };
        let size = patch.size();
        (entry.size, state.size) = (entry.size + size, state.size + size);
        entry.patch.increment = (entry.patch.increment + patch.increment) % VERSION_MODULUS;
        entry.patch.edits.append(&mut patch.edits);
        if entry.patch.edits.len() > MAX_EDITS {
            state.remove(key);
        }
        state.evict_excess();
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn build_listing(version: ListingVersion, byte_count: usize) -> Listing {
        Listing::read::<()>(version, |visit| visit("name", &vec![0; byte_count]), |_, _| Ok(())).unwrap()
    }

    #[test]
    fn cache_is_bounded_and_evicts_least_recently_used() {
        let oversized_listing = build_listing(0, MAX_CACHE_BYTES);
        assert!(oversized_listing.is_too_large && oversized_listing.size() == OVERHEAD_BYTES);
        let listings = ListingCache::default();
        for id in [1, 2, 2, 1, 3] {
            listings.insert(ListingKey::TableNames(id), build_listing(id, MAX_CACHE_BYTES / 3));
        }
        assert_eq!([1, 2, 3].map(|id| listings.get(ListingKey::TableNames(id), id).is_some()), [true, false, true]);
        assert!([1, 3].iter().all(|id| listings.get(ListingKey::TableNames(*id), 0).is_none()));
        assert_eq!(listings.state.lock().size, 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

        /// Each step replaces or removes an entry. The patches arrive in a random order.
        #[test]
        fn patches_commute(steps in vec(("[a-e]", option::of(0..2_u8), any::<u32>()), 0..20), split in 0..20_usize) {
            let (key, cache, mut model) = (ListingKey::TableSummaries(1), ListingCache::default(), BTreeMap::new());
            let read_model = |model: &BTreeMap<String, u8>, version| {
                let scan = |visit: &mut ListingVisitor<()>| model.iter().try_for_each(|(name, byte)| visit(name, &[*byte]));
                Listing::read(version, scan, |_, _| Ok(())).unwrap()
            };
            let mut patches = Vec::new();
            for (index, (name, new_detail, order)) in steps.into_iter().enumerate() {
                if index <= split {
                    cache.insert(key, read_model(&model, 0));
                    patches.clear();
                }
                let old_detail = model.remove(&name);
                model.extend(new_detail.map(|detail| (name.clone(), detail)));
                let edits = [(old_detail, -1), (new_detail, 1)].into_iter().filter_map(|(detail, count)| {
                    Some(Edit { name: name.clone(), detail: vec![detail?], count })
                });
                patches.push((order, Patch { increment: 1, edits: edits.collect() }));
            }
            patches.sort_by_key(|(order, _)| *order);
            let version = patches.len() as i64;
            patches.into_iter().for_each(|(_, patch)| cache.add_patch(key, patch));
            prop_assert!(version == 0 || *cache.get(key, version).unwrap() == read_model(&model, version));
        }
    }
}
