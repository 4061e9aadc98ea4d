//! The rows of the trash's directories.

use std::ops::Range;

use super::backend::{Row, values};
use super::lock_tracker::Resource;
use super::txn::get_descendant_bounds;
use super::{Millis, ReadTxn, Result, WriteTxn};

pub struct TrashRow {
    pub location: String,
    /// The instance id of the store that wrote this row.
    pub origin: i64,
    /// The error of the last failed attempt to delete the directory.
    pub error: Option<String>,
}

fn read_trash(row: Row) -> Result<TrashRow> {
    Ok(TrashRow { location: row.get(0)?, origin: row.get(1)?, error: row.get(2)? })
}

impl ReadTxn<'_> {
    /// Returns up to `limit` directories of `origin` that are older than `cutoff`, and whose `retry_at` is outside
    /// `pending_retries`.
    pub fn list_due_trash(
        &self,
        origin: i64,
        cutoff: Millis,
        pending_retries: Range<Millis>,
        limit: i64,
    ) -> Result<Vec<String>> {
        self.query_all(
            "SELECT location FROM trash WHERE origin = ?1 AND at < ?2 AND (retry_at < ?3 OR retry_at >= ?4)
             ORDER BY at LIMIT ?5",
            values![origin, cutoff, pending_retries.start, pending_retries.end, limit],
            |row| row.get(0),
        )
    }

    /// Whether `location` is a directory of the trash whose deletion has not begun.
    pub fn has_intact_trash(&self, location: &str) -> Result<bool> {
        self.lock_shared(Resource::Path(location))?;
        self.has_rows("SELECT 1 FROM trash WHERE location = ?1 AND at + 0 > 0", values![location])
    }

    /// Counts the directories of `origin` whose deletion failed, and the directories of other origins.
    pub fn count_pending_trash(&self, origin: i64) -> Result<(i64, i64)> {
        let counts = self.query_optional(
            "SELECT (SELECT count(*) FROM trash WHERE error IS NOT NULL AND origin + 0 = ?1),
                    (SELECT count(*) FROM trash WHERE origin < ?1) + (SELECT count(*) FROM trash WHERE origin > ?1)",
            values![origin],
            |row| Ok((row.get(0)?, row.get(1)?)),
        );
        Ok(counts?.unwrap_or_default())
    }

    /// Returns up to `limit` of the directories that `count_pending_trash` counts.
    pub fn list_pending_trash(&self, origin: i64, limit: i64) -> Result<Vec<TrashRow>> {
        self.query_all(
            "SELECT location, origin, error FROM trash WHERE error IS NOT NULL AND origin + 0 = ?1
             UNION ALL SELECT location, origin, error FROM trash WHERE origin < ?1
             UNION ALL SELECT location, origin, error FROM trash WHERE origin > ?1 LIMIT ?2",
            values![origin, limit],
            read_trash,
        )
    }
}

impl WriteTxn<'_> {
    pub fn add_trash(&self, location: &str, trashed_at: Millis, origin: i64) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "INSERT INTO trash (location, at, origin) VALUES (?1, ?2, ?3) ON CONFLICT (location) DO UPDATE SET at = ?2",
            values![location, trashed_at, origin],
        )
    }

    /// Sets the directory's timestamp to 0, which records that its deletion may have begun.
    pub fn expire_trash(&self, location: &str) -> Result<()> {
        self.execute_deferred(
            Resource::Path(location),
            "UPDATE trash SET at = 0 WHERE location = ?1",
            values![location],
        )
    }

    pub fn set_trash_error(&self, location: &str, error: &str, retry_at: Millis) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE trash SET error = ?2, retry_at = ?3 WHERE location = ?1",
            values![location, error, retry_at],
        )
    }

    /// Updates the directories under `source`, which has been renamed to `target`.
    pub fn move_trash(&self, source: &str, target: &str) -> Result<()> {
        let (lower_bound, upper_bound) = get_descendant_bounds(source);
        self.execute_deferred(
            Resource::Path(source),
            "UPDATE trash SET location = ?3 || substr(location, length(?1)) WHERE location > ?1 AND location < ?2",
            values![lower_bound, upper_bound, target],
        )
    }

    pub fn delete_trash(&self, location: &str) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "DELETE FROM trash WHERE location = ?1", values![location])
    }

    pub fn adopt_trash(&self, origin: i64) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "UPDATE trash SET origin = ?1 WHERE origin != ?1", values![origin])
    }

    pub fn delete_foreign_trash(&self, origin: i64) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "DELETE FROM trash WHERE origin != ?1", values![origin])
    }

    /// Sets `origin` on the trash rows and intents that have none after an upgrade.
    pub fn set_missing_origins(&self, origin: i64) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "UPDATE trash SET origin = ?1 WHERE origin = 0", values![origin])?;
        self.execute_deferred(Resource::Unlocked, "UPDATE intents SET origin = ?1 WHERE origin = 0", values![origin])
    }
}
