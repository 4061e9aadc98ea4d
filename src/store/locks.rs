//! The rows of the clients' locks.

use super::backend::{Row, values};
use super::lock_tracker::Resource;
use super::types::NAME_UPPER_BOUND;
use super::{Id, Millis, ReadTxn, Result, ServerId, WriteTxn};

/// A client connection, identified by its server id and that server's connection number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LockHolder {
    pub server: ServerId,
    pub connection: i64,
}

/// The columns of a lock that change. The times are only displayed, and compared for equality.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LockStatus {
    pub id: Id,
    /// The connection that acquired the lock, or `None` after that connection closes.
    pub holder: Option<LockHolder>,
    pub granted_at: Option<Millis>,
    pub renewed_at: Millis,
    /// Whether the holder has disconnected or stopped polling since the lock was last renewed.
    pub is_idle: bool,
}

pub struct LockRow {
    pub status: LockStatus,
    pub body: Vec<u8>,
}

/// A table, or a whole database if `table` is empty.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LockScope<'a> {
    pub database: &'a str,
    pub table: &'a str,
}

impl LockScope<'_> {
    /// Returns the inclusive range of the table names within this scope.
    fn get_table_range(&self) -> (&str, &str) {
        (self.table, if self.table.is_empty() { NAME_UPPER_BOUND } else { self.table })
    }

    fn list_components(&self) -> Vec<&str> {
        [self.database].into_iter().chain(Some(self.table).filter(|table| !table.is_empty())).collect()
    }
}

/// Builds a `SELECT` of the columns that `read_status` decodes, followed by `$suffix`.
macro_rules! select_status {
    ($suffix:literal) => {
        concat!("SELECT id, server_id, connection, granted_at, renewed_at, is_idle", $suffix)
    };
}

fn read_status(row: Row) -> Result<LockStatus> {
    let holder = Option::zip(row.get(1)?, row.get(2)?).map(|(server, connection)| LockHolder { server, connection });
    Ok(LockStatus { id: row.get(0)?, holder, granted_at: row.get(3)?, renewed_at: row.get(4)?, is_idle: row.get(5)? })
}

fn read_lock(row: Row) -> Result<LockRow> {
    Ok(LockRow { status: read_status(row)?, body: row.get(6)? })
}

impl ReadTxn<'_> {
    pub fn get_lock(&self, id: Id) -> Result<Option<LockRow>> {
        self.query_optional(select_status!(", body FROM locks WHERE id = ?1"), values![id], read_lock)
    }

    pub fn list_locks(&self) -> Result<Vec<LockRow>> {
        self.query_all(select_status!(", body FROM locks ORDER BY id"), values![], read_lock)
    }

    pub fn list_lock_statuses(&self) -> Result<Vec<LockStatus>> {
        self.query_all(select_status!(" FROM locks ORDER BY id"), values![], read_status)
    }

    /// Returns up to `limit` of the locks within `scope`, and up to `limit` of the locks on all of `scope.database`.
    pub fn list_overlapping_locks(&self, scope: LockScope, limit: i64) -> Result<Vec<LockRow>> {
        self.lock_exclusive(Resource::ClientLocks(&scope.list_components()))?;
        let mut rows = Vec::new();
        for (first_table, last_table) in
            [scope.get_table_range()].into_iter().chain((!scope.table.is_empty()).then_some(("", "")))
        {
            rows.extend(self.query_all(
                select_status!(
                    ", body FROM locks WHERE id IN (SELECT lock_id FROM lock_scopes
                     WHERE database_name = ?1 AND table_name >= ?2 AND table_name <= ?3 LIMIT ?4)"
                ),
                values![scope.database, first_table, last_table, limit],
                read_lock,
            )?);
        }
        Ok(rows)
    }
}

impl WriteTxn<'_> {
    pub fn add_lock(&self, LockRow { status, body }: &LockRow, scopes: &[LockScope]) -> Result<()> {
        let (server, connection) = status.holder.map(|holder| (holder.server, holder.connection)).unzip();
        self.execute_deferred(
            Resource::Unlocked,
            "INSERT INTO locks (id, server_id, connection, granted_at, renewed_at, is_idle, body)
             VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6)",
            values![status.id, server, connection, status.granted_at, status.renewed_at, *body],
        )?;
        scopes.iter().try_for_each(|scope| {
            self.execute_deferred(
                Resource::ClientLocks(&scope.list_components()),
                "INSERT INTO lock_scopes (database_name, table_name, lock_id) VALUES (?1, ?2, ?3)",
                values![scope.database, scope.table, status.id],
            )
        })
    }

    /// Adds a lock and commits, in one round trip. The lock is granted if no other lock overlaps `scope`. Returns its
    /// id and whether it was granted. Requires `Store::has_concurrent_writers`.
    pub fn add_lock_and_commit(
        &self,
        scope: LockScope,
        holder: Option<LockHolder>,
        body: &[u8],
        now: Millis,
    ) -> Result<Option<(Id, bool)>> {
        let (server, connection) = holder.map(|holder| (holder.server, holder.connection)).unzip();
        let components = scope.list_components();
        let resource = Resource::ClientLocks(&components);
        // `currval` is the first id that was reserved with the transaction's locks.
        self.execute_deferred(
            resource,
            "INSERT INTO lock_scopes (database_name, table_name, lock_id) VALUES (?1, ?2, currval('object_ids'))",
            values![scope.database, scope.table],
        )?;
        self.execute_last(
            resource,
            "INSERT INTO locks (id, server_id, connection, renewed_at, is_idle, body, granted_at)
             VALUES (currval('object_ids'), ?1, ?2, ?3, 0, ?4, (SELECT ?3::int8 WHERE NOT EXISTS (
                 SELECT 1 FROM lock_scopes WHERE database_name = ?5 AND table_name >= ?6 AND table_name <= ?7
                     AND lock_id != currval('object_ids')
                 UNION ALL SELECT 1 FROM lock_scopes WHERE database_name = ?5 AND table_name = ''
                     AND lock_id != currval('object_ids'))))
             RETURNING id, granted_at",
            values![server, connection, now, body, scope.database, scope.table, scope.get_table_range().1],
            |row| Ok((row.get(0)?, row.get::<Option<Millis>>(1)?.is_some())),
        )
    }

    /// Renews the lock `id`, and grants it if `should_grant`. Returns whether it exists. Must be the transaction's last
    /// statement.
    pub fn renew_lock(&self, id: Id, now: Millis, should_grant: bool) -> Result<bool> {
        let statement = "UPDATE locks SET renewed_at = ?2, is_idle = 0, granted_at = coalesce(granted_at, ?3)
            WHERE id = ?1 RETURNING id";
        // A crash of the store restarts every lock's timer, so a lost renewal has no effect.
        self.get_coordinator()
            .filter(|_| !should_grant)
            .map_or(Ok(()), |coordinator| coordinator.skip_commit_flush())?;
        let granted_at = should_grant.then_some(now);
        let parameters = values![id, now, granted_at];
        Ok(self.execute_last(Resource::Unlocked, statement, parameters, |_| Ok(()))?.is_some())
    }

    pub fn delete_lock(&self, id: Id) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "DELETE FROM locks WHERE id = ?1", values![id])?;
        self.execute_deferred(Resource::Unlocked, "DELETE FROM lock_scopes WHERE lock_id = ?1", values![id])
    }

    /// Deletes a lock, unless it has been renewed since `status` was read.
    pub fn delete_unrenewed_lock(&self, status: &LockStatus) -> Result<()> {
        let statement = "DELETE FROM locks WHERE id = ?1 AND renewed_at = ?2";
        self.execute_deferred(Resource::Unlocked, statement, values![status.id, status.renewed_at])?;
        self.execute_deferred(
            Resource::Unlocked,
            "DELETE FROM lock_scopes WHERE lock_id = ?1 AND NOT EXISTS (SELECT 1 FROM locks WHERE id = ?1)",
            values![status.id],
        )
    }

    /// Marks a lock as idle, unless it has been renewed since `status` was read.
    pub fn mark_lock_idle(&self, status: &LockStatus) -> Result<()> {
        let statement = "UPDATE locks SET is_idle = 1 WHERE id = ?1 AND renewed_at = ?2";
        self.execute_deferred(Resource::Unlocked, statement, values![status.id, status.renewed_at])
    }

    /// Detaches the locks of `holder`, whose connection has closed, and restarts their timeout.
    pub fn detach_locks(&self, holder: LockHolder, now: Millis) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE locks SET server_id = NULL, connection = NULL, is_idle = 1, renewed_at = ?3
             WHERE server_id = ?1 AND connection = ?2",
            values![holder.server, holder.connection, now],
        )
    }

    /// Detaches the locks of `server`, which has stopped, and restarts their timeout.
    pub fn orphan_locks(&self, server: ServerId, now: Millis) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE locks SET server_id = NULL, connection = NULL, renewed_at = ?2 WHERE server_id = ?1",
            values![server, now],
        )
    }
}
