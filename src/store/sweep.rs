//! The sweeper's statements. Each method handles one batch of about `limit` rows, in a few round trips.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use super::backend::{Row, Value, values};
use super::cascade::{Cascade, Dependent};
use super::lock_tracker::{Resource, TOMBSTONES};
use super::txn::get_descendant_bounds;
use super::{Error, Id, Millis, ReadTxn, Result, WriteTxn};

/// A batch of changes or versions also ends at `limit` times this many bytes, because their size is unbounded.
const BYTES_PER_ROW: i64 = 4096;

/// Greater than every SHA-256 digest.
const END_OF_DIGESTS: &[u8] = &[0xff; 33];

const fn build_dependent(
    table: &'static str,
    owner_column: &'static str,
    key_columns: &'static [&'static str],
) -> Dependent {
    Dependent { table, owner_column, key_columns, flag_column: None }
}

const ENTRIES: Dependent = build_dependent("entries", "owner_id", &["kind", "name"]);
const GRANTS: Dependent = build_dependent("grants", "owner_id", &["name"]);
const LISTING_VERSIONS: (&str, &str) = ("listing_versions", "owner_id");

static TABLES: LazyLock<Cascade> = LazyLock::new(|| {
    let statistics_sets = build_dependent("statistics_sets", "table_id", &["column_name"]);
    let dependents = [
        build_dependent("partitions", "table_id", &["name"]),
        build_dependent("descriptors", "table_id", &["digest"]),
        build_dependent("table_paths", "table_id", &["holds_partitions", "location"]),
        build_dependent("versions", "table_id", &["number"]),
        build_dependent("table_references", "parent_id", &["child_id"]),
        Dependent { flag_column: Some("dropped"), ..statistics_sets },
        ENTRIES,
        GRANTS,
    ];
    Cascade::new(
        &dependents,
        &[("constraints", "table_id"), ("summaries", "table_id"), LISTING_VERSIONS, ("tables", "id")],
    )
});

static DATABASES: LazyLock<Cascade> =
    LazyLock::new(|| Cascade::new(&[ENTRIES, GRANTS], &[LISTING_VERSIONS, ("databases", "id")]));

static STATISTICS_SETS: LazyLock<Cascade> = LazyLock::new(|| {
    Cascade::new(&[build_dependent("statistics", "set_id", &["partition_name"])], &[("statistics_sets", "id")])
});

/// The size of a batch that is limited by rows and by bytes.
#[derive(Default)]
struct BatchSize {
    row_count: i64,
    byte_count: i64,
}

impl BatchSize {
    /// Counts a row of `byte_count` bytes, and returns `Break` if that fills the batch.
    fn add_row(&mut self, byte_count: i64, limit: i64) -> ControlFlow<()> {
        self.row_count += 1;
        self.byte_count += byte_count;
        if self.is_full(limit) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn is_full(&self, limit: i64) -> bool {
        self.row_count >= limit || self.byte_count >= limit * BYTES_PER_ROW
    }
}

impl ReadTxn<'_> {
    /// Returns the earliest timestamp and the last id of the changes with `id > after_id`, if there are any.
    pub fn summarize_changes(&self, after_id: i64) -> Result<Option<(Millis, i64)>> {
        let summary =
            self.query_optional("SELECT min(at), max(id) FROM changes WHERE id > ?1", values![after_id], |row| {
                Ok(row.get::<Option<Millis>>(0)?.zip(row.get::<Option<i64>>(1)?))
            });
        Ok(summary?.flatten())
    }

    /// Returns the ids of up to `limit` tables that were dropped before `cutoff`.
    pub fn list_expired_tables(&self, cutoff: Millis, limit: i64) -> Result<Vec<Id>> {
        self.lock_exclusive(TOMBSTONES)?;
        let statement = "SELECT id FROM tables WHERE dropped_at < ?1 ORDER BY dropped_at LIMIT ?2";
        self.query_all(statement, values![cutoff, limit], |row| row.get(0))
    }

    /// Returns the ids of up to `limit` databases that were dropped before `cutoff`.
    pub fn list_expired_databases(&self, cutoff: Millis, limit: i64) -> Result<Vec<Id>> {
        self.lock_exclusive(TOMBSTONES)?;
        let statement = "SELECT id FROM databases WHERE dropped_at < ?1 ORDER BY dropped_at LIMIT ?2";
        self.query_all(statement, values![cutoff, limit], |row| row.get(0))
    }

    /// Returns `(path, intent_id)` for at most one exclusive claim at each of `paths` and under each of `directories`.
    pub fn list_exclusive_claims(&self, paths: &[&str], directories: &[&str]) -> Result<Vec<(String, Id)>> {
        directories.iter().try_for_each(|directory| self.lock_exclusive(Resource::Path(directory)))?;
        let mut claims = Vec::new();
        let mut add_claim = |row: Row| {
            claims.push((row.get(0)?, row.get(1)?));
            Ok::<_, Error>(ControlFlow::Continue(()))
        };
        self.query_batch(
            "SELECT path, intent_id FROM claims WHERE path = ?1 AND exclusive > 0 LIMIT 1",
            paths.iter().map(|path| [Value::Text(path)]),
            &mut add_claim,
        )?;
        let bounds = Vec::from_iter(directories.iter().map(|directory| get_descendant_bounds(directory)));
        self.query_batch(
            "SELECT path, intent_id FROM claims WHERE path > ?1 AND path < ?2 AND exclusive > 0 LIMIT 1",
            bounds.iter().map(|(lower_bound, upper_bound)| [Value::Text(lower_bound), Value::Text(upper_bound)]),
            &mut add_claim,
        )?;
        Ok(claims)
    }

    /// Returns the `directories` that are or contain the path of a live database or table.
    pub fn list_occupied_directories(&self, directories: &[&str]) -> Result<Vec<String>> {
        directories.iter().try_for_each(|directory| self.lock_exclusive(Resource::Path(directory)))?;
        let bounds = Vec::from_iter(directories.iter().map(|directory| get_descendant_bounds(directory)));
        let mut occupied_directories = Vec::new();
        self.query_batch(
            "SELECT ?1 FROM databases WHERE path = ?1 AND dropped_at IS NULL
             UNION ALL SELECT ?1 FROM databases WHERE path > ?2 AND path < ?3 AND dropped_at IS NULL
             UNION ALL SELECT ?1 FROM table_paths WHERE path = ?1 AND dropped_after_id = 0
                 AND (SELECT dropped_at IS NULL FROM tables WHERE id = table_paths.table_id)
             UNION ALL SELECT ?1 FROM table_paths WHERE path > ?2 AND path < ?3 AND dropped_after_id = 0
                 AND (SELECT dropped_at IS NULL FROM tables WHERE id = table_paths.table_id) LIMIT 1",
            directories.iter().zip(&bounds).map(|(path, (lower, upper))| [*path, lower, upper].map(Value::Text)),
            |row| row.get(0).map(|directory| occupied_directories.push(directory)).map(ControlFlow::Continue),
        )?;
        Ok(occupied_directories)
    }
}

impl WriteTxn<'_> {
    /// Deletes rows of the tombstones `ids`, and returns whether some remain. Statistics are only marked as dropped.
    pub fn sweep_tables(&self, ids: &[Id], limit: i64) -> Result<bool> {
        let Some(id) = self.delete_owners(&TABLES, ids, limit)? else { return Ok(false) };
        // The table is partly deleted, so a longer retention period must not make it restorable.
        self.execute_deferred(Resource::Unlocked, "UPDATE tables SET dropped_at = 0 WHERE id = ?1", values![id])
            .map(|()| true)
    }

    /// Deletes rows of the dropped databases `ids`, and returns whether some remain.
    pub fn sweep_databases(&self, ids: &[Id], limit: i64) -> Result<bool> {
        Ok(self.delete_owners(&DATABASES, ids, limit)?.is_some())
    }

    /// Deletes rows of dropped statistics sets, and returns whether more may remain.
    pub fn sweep_statistics_sets(&self, limit: i64) -> Result<bool> {
        let statement = "SELECT id FROM statistics_sets WHERE dropped = 1 LIMIT ?1";
        let ids: Vec<Id> = self.query_all(statement, values![limit], |row| row.get(0))?;
        Ok(self.delete_owners(&STATISTICS_SETS, &ids, limit)?.is_some() || ids.len() as i64 == limit)
    }

    /// Deletes versions that were replaced before `cutoff`, and returns whether more may remain.
    pub fn sweep_versions(&self, cutoff: Millis, limit: i64) -> Result<bool> {
        let (mut size, mut versions) = (BatchSize::default(), Vec::<(Millis, Id, i64)>::new());
        let statement = "SELECT replaced_at, table_id, number, length(body) FROM versions WHERE replaced_at < ?1
             ORDER BY replaced_at LIMIT ?2";
        let _ = self.for_each_row(statement, values![cutoff, limit], |row| {
            versions.push((row.get(0)?, row.get(1)?, row.get(2)?));
            Ok::<_, Error>(size.add_row(row.get(3)?, limit))
        })?;
        let Some(&(last_time, ..)) = versions.last() else { return Ok(false) };
        self.execute_deferred(Resource::Unlocked, "DELETE FROM versions WHERE replaced_at < ?1", values![last_time])?;
        // Any number of versions may have `last_time`, as after a cascading drop, so these are deleted by key.
        for &(_, table_id, number) in versions.iter().filter(|(time, ..)| *time == last_time) {
            self.execute_deferred(
                Resource::Unlocked,
                "DELETE FROM versions WHERE table_id = ?1 AND number = ?2",
                values![table_id, number],
            )?;
        }
        Ok(size.is_full(limit))
    }

    /// Deletes changes older than `cutoff`, and returns whether more may remain. Only a prefix of the log is deleted, so
    /// that event ids have no gap.
    ///
    /// A timestamp after `horizon` is wrong, so such a change is deleted with the next expired change. `skipped_id` is
    /// the last id of the leading run of such changes, so that the next call does not read them again.
    pub fn sweep_changes(&self, cutoff: Millis, horizon: Millis, skipped_id: &mut i64, limit: i64) -> Result<bool> {
        let (mut size, mut last_expired_id) = (BatchSize::default(), None);
        let (statement, after_id) =
            ("SELECT id, at, length(body) FROM changes WHERE id > ?1 ORDER BY id LIMIT ?2", *skipped_id);
        let _ = self.for_each_row(statement, values![after_id, limit], |row| {
            let (id, timestamp): (i64, Millis) = (row.get(0)?, row.get(1)?);
            if timestamp < cutoff {
                last_expired_id = Some(id);
            } else if timestamp <= horizon {
                return Ok::<_, Error>(ControlFlow::Break(()));
            } else if last_expired_id.is_none() {
                *skipped_id = id;
            }
            Ok(size.add_row(row.get(2)?, limit))
        })?;
        let statement = "DELETE FROM changes WHERE id <=
             (SELECT max(id) FROM (SELECT id FROM changes WHERE id <= ?1 ORDER BY id LIMIT ?2) AS due)";
        let deleted_count =
            last_expired_id.map_or(Ok(0), |id| self.execute(Resource::Unlocked, statement, values![id, limit]))?;
        Ok(size.is_full(limit) || deleted_count as i64 == limit)
    }

    /// Scans up to `limit` idempotency keys after `after_digest`, deletes the keys older than `cutoff`, and sets
    /// timestamps after `horizon` to `now`. Returns the next `after_digest`, or `None` after the last key.
    pub fn sweep_idempotency_keys(
        &self,
        after_digest: &[u8],
        [cutoff, now, horizon]: [Millis; 3],
        limit: i64,
    ) -> Result<Option<Vec<u8>>> {
        let last_digest: Option<Vec<u8>> = self.query_optional(
            "SELECT digest FROM idempotency_keys WHERE digest > ?1 ORDER BY digest LIMIT 1 OFFSET ?2",
            values![after_digest, limit - 1],
            |row| row.get(0),
        )?;
        let upper_bound = last_digest.as_deref().unwrap_or(END_OF_DIGESTS);
        self.execute_deferred(
            Resource::Unlocked,
            "DELETE FROM idempotency_keys WHERE digest > ?1 AND digest <= ?2 AND at < ?3",
            values![after_digest, upper_bound, cutoff],
        )?;
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE idempotency_keys SET at = ?3 WHERE digest > ?1 AND digest <= ?2 AND at > ?4",
            values![after_digest, upper_bound, now, horizon],
        )?;
        Ok(last_digest)
    }

    /// Sets the timestamps after `horizon` to `now`, in tombstones, versions and the trash of `origin`. Returns whether
    /// more may remain.
    pub fn reset_future_timestamps(&self, origin: i64, now: Millis, horizon: Millis, limit: i64) -> Result<bool> {
        let mut max_count = self.execute(
            Resource::Unlocked,
            "UPDATE trash SET at = ?1 WHERE origin = ?4 AND at > ?2 AND at <=
             (SELECT max(at) FROM (SELECT at FROM trash WHERE origin = ?4 AND at > ?2 ORDER BY at LIMIT ?3) AS due)",
            values![now, horizon, limit, origin],
        )?;
        for statement in [
            "UPDATE tables SET dropped_at = ?1 WHERE dropped_at > ?2 AND dropped_at <= (SELECT max(dropped_at) FROM
             (SELECT dropped_at FROM tables WHERE dropped_at > ?2 ORDER BY dropped_at LIMIT ?3) AS due)",
            "UPDATE databases SET dropped_at = ?1 WHERE dropped_at > ?2 AND dropped_at <= (SELECT max(dropped_at) FROM
             (SELECT dropped_at FROM databases WHERE dropped_at > ?2 ORDER BY dropped_at LIMIT ?3) AS due)",
            "UPDATE versions SET replaced_at = ?1 WHERE replaced_at > ?2 AND replaced_at <= (SELECT max(replaced_at) FROM
             (SELECT replaced_at FROM versions WHERE replaced_at > ?2 ORDER BY replaced_at LIMIT ?3) AS due)",
        ] {
            max_count = max_count.max(self.execute(Resource::Unlocked, statement, values![now, horizon, limit])?);
        }
        Ok(max_count as i64 >= limit)
    }
}
