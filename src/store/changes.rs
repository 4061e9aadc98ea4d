//! The change log, and the idempotency keys of conditional alters.
//!
//! Changes and events are numbered without gaps. Concurrent writers would contend for the counters, so they append to
//! `pending_changes`, and the backend numbers those rows after their commit. One transaction's events stay adjacent.

use std::ops::ControlFlow;

use super::backend::{Row, values};
use super::lock_tracker::Resource;
use super::txn_state::ChangeBatch;
use super::{Error, Id, Millis, ReadTxn, Result, WriteTxn};

pub struct ChangeRow<'a> {
    pub timestamp: Millis,
    pub caller: &'a str,
    pub address: Option<&'a str>,
    pub action: &'a str,
    pub catalog: Option<&'a str>,
    pub database: Option<&'a str>,
    pub table: Option<&'a str>,
    pub table_id: Option<Id>,
    pub body: &'a [u8],
    /// Identifies the call that made the change, if that call returns its event ids.
    pub request_id: Option<Id>,
}

/// The columns that `read_change` decodes.
macro_rules! change_columns {
    () => {
        "at, caller, address, action, catalog, database_name, table_name, table_id, body, request_id"
    };
}

fn read_change(row: Row) -> Result<ChangeRow> {
    Ok(ChangeRow {
        timestamp: row.get(0)?,
        caller: row.get(1)?,
        address: row.get(2)?,
        action: row.get(3)?,
        catalog: row.get(4)?,
        database: row.get(5)?,
        table: row.get(6)?,
        table_id: row.get(7)?,
        body: row.get(8)?,
        request_id: row.get(9)?,
    })
}

pub struct ChangeBody {
    pub id: i64,
    pub table_id: Option<Id>,
    pub body: Vec<u8>,
}

impl ReadTxn<'_> {
    pub fn get_last_change_id(&self) -> Result<i64> {
        self.get_counter("change")
    }

    /// Counts the changes with `id > after_id` by table id. Changes without a table are counted under `None`.
    pub fn count_changes_by_table(&self, after_id: i64) -> Result<Vec<(Option<Id>, i64)>> {
        self.query_all(
            "SELECT table_id, count(*) FROM changes WHERE id > ?1 GROUP BY table_id",
            values![after_id],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// Returns up to `limit` changes with `id > after_id`, in id order.
    pub fn list_change_bodies(&self, after_id: i64, limit: i64) -> Result<Vec<ChangeBody>> {
        self.query_all(
            "SELECT id, table_id, body FROM changes WHERE id > ?1 ORDER BY id LIMIT ?2",
            values![after_id, limit],
            |row| Ok(ChangeBody { id: row.get(0)?, table_id: row.get(1)?, body: row.get(2)? }),
        )
    }

    /// Returns the id of the last table that reused the name of the dropped table `dropped_id`. Scans all changes since
    /// the drop.
    pub fn find_successor(&self, [catalog, database, name]: [&str; 3], dropped_id: Id) -> Result<Option<Id>> {
        self.query_optional(
            "SELECT table_id FROM changes
             WHERE id > (SELECT id FROM changes WHERE table_id = ?4 AND action = 'DROP_TABLE' ORDER BY id DESC LIMIT 1)
                 AND catalog = ?1 AND database_name = ?2 AND table_name = ?3 AND coalesce(event_id, 0) > 0
             ORDER BY id DESC LIMIT 1",
            values![catalog, database, name, dropped_id],
            |row| row.get(0),
        )
    }

    pub fn get_last_event_id(&self) -> Result<i64> {
        self.get_counter("event")
    }

    pub fn get_event_body(&self, event_id: i64) -> Result<Option<Vec<u8>>> {
        self.query_optional("SELECT body FROM changes WHERE event_id = ?1", values![event_id], |row| row.get(0))
    }

    /// Visits the events with `event_id > after_event_id`, in order.
    pub fn for_each_event<E: From<Error>>(
        &self,
        after_event_id: i64,
        mut visit: impl FnMut(i64, ChangeRow) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        self.for_each_row(
            concat!("SELECT ", change_columns!(), ", event_id FROM changes WHERE event_id > ?1 ORDER BY event_id"),
            values![after_event_id],
            |row| visit(row.get(10)?, read_change(row)?),
        )
        .map(drop)
    }

    /// Returns the ids of the events of `request_id`, all of which exceed `after_event_id`.
    pub fn list_request_events(&self, request_id: Id, after_event_id: i64) -> Result<Vec<i64>> {
        let statement = "SELECT event_id FROM changes WHERE event_id > ?1 AND request_id = ?2 ORDER BY event_id";
        self.query_all(statement, values![after_event_id, request_id], |row| row.get(0))
    }

    /// Adds the changes that have not been numbered to the log of `target`.
    pub(super) fn copy_pending_changes(&self, target: &WriteTxn) -> Result<()> {
        self.for_each_row(
            concat!("SELECT ", change_columns!(), ", is_event FROM pending_changes ORDER BY batch_id, position"),
            values![],
            |row| target.add_change(&read_change(row)?, row.get(10)?).map(ControlFlow::Continue),
        )
        .map(drop)
    }

    pub fn has_idempotency_key(&self, digest: &[u8], min_timestamp: Millis) -> Result<bool> {
        // A parameter that depends on the clock would differ between the dry run and the real run, so `min_timestamp`
        // is compared here.
        let timestamp =
            self.query_optional("SELECT at FROM idempotency_keys WHERE digest = ?1", values![digest], |row| {
                row.get(0)
            })?;
        Ok(timestamp >= Some(min_timestamp))
    }
}

impl WriteTxn<'_> {
    /// Appends `change` to the change log, and also to the notification log if `is_event`.
    pub fn add_change(&self, change: &ChangeRow, is_event: bool) -> Result<()> {
        let ChangeRow { timestamp, caller, address, action, catalog, database, table, table_id, body, request_id } =
            *change;
        let column_values =
            values![timestamp, caller, address, action, catalog, database, table, table_id, body, request_id];
        if self.is_dry_run() {
            Ok(())
        } else if self.get_coordinator().is_some() {
            let mut batch = self.changes.borrow_mut();
            let batch_id = batch.id.map_or_else(|| self.allocate_id(), Ok)?;
            *batch = ChangeBatch { id: Some(batch_id), row_count: batch.row_count + 1 };
            self.execute_deferred(
                Resource::Unlocked,
                concat!(
                    "INSERT INTO pending_changes (",
                    change_columns!(),
                    ", batch_id, position, is_event) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
                ),
                &[&column_values[..], values![batch_id, batch.row_count, is_event]].concat(),
            )
        } else {
            let id = self.increment_counter("change", 1)?;
            let event_id = is_event.then(|| self.increment_counter("event", 1)).transpose()?;
            self.execute_deferred(
                Resource::Unlocked,
                concat!(
                    "INSERT INTO changes (",
                    change_columns!(),
                    ", id, event_id) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
                ),
                &[&column_values[..], values![id, event_id]].concat(),
            )
        }
    }

    /// Replaces the body of the change `id`. Does nothing if the change has been deleted.
    pub fn update_change_body(&self, id: i64, body: &[u8]) -> Result<()> {
        self.execute_deferred(Resource::Unlocked, "UPDATE changes SET body = ?2 WHERE id = ?1", values![id, body])
    }

    pub fn add_idempotency_key(&self, digest: &[u8], timestamp: Millis) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "INSERT INTO idempotency_keys (digest, at) VALUES (?1, ?2) ON CONFLICT (digest) DO UPDATE SET at = ?2",
            values![digest, timestamp],
        )
    }
}
