//! Allocates object ids, and the numbers of changes and events.
//!
//! With a single writer, all three come from the `counters` table, which a transaction reads once and writes back
//! before it commits. Concurrent writers would contend for those rows, so their ids come from a sequence, in blocks. A
//! block is reserved after the transaction's locks, so conflicting transactions get ids in commit order.

use std::ops::Range;

use super::backend::values;
use super::lock_tracker::Resource;
use super::{Error, Id, ReadTxn, Result, WriteTxn};

/// The first id that a dry run allocates. No stored row has an id this high.
const FIRST_PREDICTED_ID: Id = Id::MAX / 2;

fn build_missing_error(counter: &str) -> Error {
    Error::Aborted(format!("the counter `{counter}` is missing"))
}

impl ReadTxn<'_> {
    /// Returns the committed value of `counter`.
    pub(super) fn get_counter(&self, counter: &str) -> Result<i64> {
        self.query_optional("SELECT value FROM counters WHERE name = ?1", values![counter], |row| row.get(0))?
            .or(self.is_dry_run().then_some(0))
            .ok_or_else(|| build_missing_error(counter))
    }
}

impl WriteTxn<'_> {
    /// Returns `count` new ids in ascending order. They need not be consecutive.
    pub fn allocate_ids(&self, count: usize) -> Result<impl Iterator<Item = Id> + use<>> {
        let mut ranges = Vec::new();
        let mut missing_count = count as i64;
        while missing_count > 0 {
            let range = self.take_ids(missing_count)?;
            missing_count -= range.end - range.start;
            self.locks.into_iter().for_each(|tracker| tracker.add_new_ids(range.clone()));
            ranges.push(range);
        }
        Ok(ranges.into_iter().flatten())
    }

    pub fn allocate_id(&self) -> Result<Id> {
        Ok(self.allocate_ids(1)?.next().expect("one id was allocated"))
    }

    /// Returns an id that is at least as high as any earlier transaction's, and lower than any later transaction's.
    pub(super) fn get_id_watermark(&self) -> Result<Id> {
        if self.is_dry_run() || self.get_coordinator().is_some() {
            return self.allocate_id();
        }
        self.increment_counter("object", 0)
    }

    /// Allocates between 1 and `max_count` consecutive ids.
    fn take_ids(&self, max_count: i64) -> Result<Range<Id>> {
        if self.is_dry_run() {
            let mut allocator = self.ids.borrow_mut();
            let start = FIRST_PREDICTED_ID + allocator.allocated_count as i64;
            allocator.allocated_count += max_count as usize;
            return Ok(start..start + max_count);
        }
        let Some(coordinator) = self.get_coordinator() else {
            let end = self.increment_counter("object", max_count)? + 1;
            return Ok(end - max_count..end);
        };
        let blocks = &mut self.ids.borrow_mut().reserved_blocks;
        if blocks.is_empty() {
            blocks.extend(coordinator.take_id_blocks(max_count as usize)?);
        }
        let block = blocks.pop_front().ok_or_else(|| build_missing_error("object"))?;
        let end = block.end.min(block.start + max_count);
        if end < block.end {
            blocks.push_front(end..block.end);
        }
        Ok(block.start..end)
    }

    /// Adds `delta` to `counter`, and returns the new value. Requires a single writer.
    pub(super) fn increment_counter(&self, counter: &str, delta: i64) -> Result<i64> {
        let counters = &mut self.ids.borrow_mut().counters;
        if counters.is_empty() {
            counters.extend(self.query_all("SELECT name, value FROM counters", values![], |row| {
                Ok((row.get(0)?, (row.get(1)?, row.get(1)?)))
            })?);
        }
        let (_, current_value) = counters.get_mut(counter).ok_or_else(|| build_missing_error(counter))?;
        *current_value += delta;
        Ok(*current_value)
    }

    pub(super) fn save_counters(&self) -> Result<()> {
        for (name, (stored_value, current_value)) in self.ids.take().counters {
            if stored_value != current_value {
                let statement = "UPDATE counters SET value = ?2 WHERE name = ?1";
                self.execute_deferred(Resource::Unlocked, statement, values![name, current_value])?;
            }
        }
        Ok(())
    }
}
