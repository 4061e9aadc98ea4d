//! Reads listings through the cache, and maintains their versions.

use super::backend::values;
use super::listing_cache::{
    Edit, Listing, ListingCache, ListingKey, ListingVisitor, MAX_EDITS, Patch, VERSION_MODULUS,
};
use super::lock_tracker::Resource;
use super::txn_state::{ListingUpdate, ListingUpdates};
use super::{Error, Id, ReadTxn, Result, WriteTxn};
use crate::security::generate_random_bytes;

/// The number of version rows of a database. A writer locks its row until its commit is durable.
const DATABASE_SHARD_COUNT: u64 = 16;

impl ReadTxn<'_> {
    /// Visits each name and detail of the listing `key`. Calls `scan` on a cache miss.
    pub fn for_each_listing_entry<E: From<Error>>(
        &self,
        key: ListingKey,
        scan: impl FnOnce(&mut ListingVisitor<E>) -> Result<(), E>,
        mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(listings) = self.listings else { return scan(&mut visit) };
        let statement = "SELECT version FROM listing_versions WHERE owner_id = ?1";
        let shard_versions = self.query_all(statement, values![key.owner_id()], |row| row.get::<i64>(0))?;
        let version = shard_versions.into_iter().sum::<i64>() % VERSION_MODULUS;
        if self.is_dry_run() {
            return if listings.contains(key) { Ok(()) } else { scan(&mut |_, _| Ok(())) };
        }
        match listings.get(key, version) {
            Some(cached_listing) if cached_listing.is_too_large => scan(&mut visit),
            Some(cached_listing) => {
                // Debug builds verify each cache hit, so that every test detects a missing or wrong edit.
                if cfg!(debug_assertions) && self.get_coordinator().is_none() {
                    let current_listing = Listing::read(version, scan, |_, _| Ok(()))?;
                    assert!(current_listing == *cached_listing, "the cached listing {key:?} is stale");
                }
                cached_listing.for_each(visit)
            }
            None => match listings.build_lock.try_lock() {
                Some(_guard) => Listing::read(version, scan, visit).map(|listing| drop(listings.insert(key, listing))),
                None => scan(&mut visit),
            },
        }
    }
}

impl WriteTxn<'_> {
    /// Records that the database now lists the table `name` with `summary`.
    pub fn add_table_listing_entry(&self, database_id: Id, table_id: Id, name: &str, summary: &[u8]) {
        self.edit_listing(database_id, Some(table_id), Some((name, summary, 1)));
    }

    /// Records that the database no longer lists the table `name` with `summary`.
    pub fn remove_table_listing_entry(&self, database_id: Id, table_id: Id, name: &str, summary: &[u8]) {
        self.edit_listing(database_id, Some(table_id), Some((name, summary, -1)));
    }

    pub fn add_partition_listing_entry(&self, table_id: Id, name: &str) {
        self.edit_listing(table_id, None, Some((name, &[], 1)));
    }

    pub fn remove_partition_listing_entry(&self, table_id: Id, name: &str) {
        self.edit_listing(table_id, None, Some((name, &[], -1)));
    }

    pub(super) fn invalidate_partition_listing(&self, table_id: Id) {
        self.edit_listing(table_id, None, None);
    }

    fn edit_listing(&self, owner_id: Id, table_id: Option<Id>, edit: Option<(&str, &[u8], i32)>) {
        // Ids may be multiples of a block size, so they are mixed by Fibonacci hashing.
        let get_shard = |id: Id| (id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - DATABASE_SHARD_COUNT.ilog2());
        let mut updates = self.listing_updates.borrow_mut();
        let update = updates.0.entry(owner_id).or_insert_with(|| ListingUpdate {
            is_database: table_id.is_some(),
            shard: table_id.map_or(0, get_shard) as i64,
            patch: Some(Patch::default()),
        });
        match (&mut update.patch, edit) {
            (Some(patch), Some((name, detail, count))) if patch.edits.len() < MAX_EDITS => {
                patch.edits.push(Edit { name: name.into(), detail: detail.into(), count });
            }
            _ => update.patch = None,
        }
    }

    /// Updates the version rows in ascending order, so that concurrent writers cannot deadlock on them.
    pub(super) fn save_listing_versions(&self) -> Result<ListingUpdates> {
        let mut updates = self.listing_updates.take();
        for (owner_id, update) in &mut updates.0 {
            let increment = i64::from_ne_bytes(generate_random_bytes()).rem_euclid(VERSION_MODULUS);
            update.patch.iter_mut().for_each(|patch| patch.increment = increment);
            self.execute_deferred(
                Resource::Unlocked,
                "INSERT INTO listing_versions (owner_id, shard, version) VALUES (?1, ?2, ?3)
                 ON CONFLICT (owner_id, shard) DO UPDATE SET version = (listing_versions.version + ?3) % ?4",
                values![*owner_id, update.shard, increment, VERSION_MODULUS],
            )?;
        }
        Ok(updates)
    }
}

impl ListingCache {
    /// Patches the cached listings with the `updates` of a committed transaction.
    pub fn apply_updates(&self, updates: ListingUpdates) {
        for (id, ListingUpdate { is_database, patch, .. }) in updates.0 {
            let Some(patch) = patch else { continue };
            if is_database {
                let strip_detail =
                    |edit: &Edit| Edit { name: edit.name.clone(), detail: Vec::new(), count: edit.count };
                let edits = patch.edits.iter().map(strip_detail).collect();
                self.add_patch(ListingKey::TableNames(id), Patch { increment: patch.increment, edits });
                self.add_patch(ListingKey::TableSummaries(id), patch);
            } else {
                self.add_patch(ListingKey::PartitionNames(id), patch);
            }
        }
    }
}
