//! The in-memory state of a write transaction.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;

use super::Id;
use super::listing_cache::Patch;

#[derive(Default)]
pub(super) struct IdAllocator {
    /// The stored value and the current value of each counter. Empty before the first use.
    pub counters: HashMap<String, (i64, i64)>,
    pub reserved_blocks: VecDeque<Range<Id>>,
    /// The number of ids that a dry run has allocated.
    pub allocated_count: usize,
}

impl IdAllocator {
    pub fn roll_back(&mut self) {
        self.counters.values_mut().for_each(|(stored_value, current_value)| *current_value = *stored_value);
    }
}

/// The rows that one transaction has added to `pending_changes`.
#[derive(Default)]
pub(super) struct ChangeBatch {
    pub id: Option<Id>,
    pub row_count: i64,
}

/// The changes that one transaction has made to the listing of each database or table.
#[derive(Default)]
pub(super) struct ListingUpdates(pub BTreeMap<Id, ListingUpdate>);

pub(super) struct ListingUpdate {
    pub is_database: bool,
    pub shard: i64,
    /// `None` if the edits are unknown, or exceed `MAX_EDITS`.
    pub patch: Option<Patch>,
}
