//! Coordinates concurrent write transactions, with advisory locks and a sequence of ids.

use std::collections::BTreeMap;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::Connection;
use super::values::{Cell, emit_rows, to_arguments};
use crate::store::backend::{Coordinator, RowSink, Sql, Value, values};
use crate::store::lock_set::{LockMode, LockSet};
use crate::store::{Error, Id, ReadTxn, Result};

/// The increment of the sequence `object_ids`.
const ID_BLOCK_SIZE: usize = 64;

/// The `count` subquery acquires every lock before `nextval` reserves the first id.
const ACQUIRE_LOCKS: &str = "
    SELECT nextval('object_ids') FROM generate_series(1, ?3::int8) WHERE 0 <= (
        SELECT count(CASE is_exclusive WHEN 1 THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END)
        FROM unnest(?1::int8[], ?2::int8[]) AS request (key, is_exclusive))";

/// Returns the advisory lock for `name` in this store's schema. Keys of 64 bits are distinct from the pairs of 32 bits
/// that the liveness locks use.
pub fn derive_lock_key(connection: &Connection, name: &str) -> i64 {
    Sha256::digest(name)[..8].iter().fold(0, |key, byte| key << 8 | i64::from(*byte)) ^ connection.schema_id
}

fn count_blocks(id_count: usize) -> i64 {
    id_count.div_ceil(ID_BLOCK_SIZE) as i64
}

impl Coordinator for Connection {
    fn acquire_locks(&self, locks: &LockSet, id_count: usize) -> Result<()> {
        if locks.is_empty() {
            return Ok(());
        }
        let mut modes = BTreeMap::new();
        for (name, mode) in locks.iter() {
            modes.entry(derive_lock_key(self, name)).and_modify(|other| *other = mode.max(*other)).or_insert(mode);
        }
        let keys = modes.keys().map(|key| Cell::Integer(*key)).collect();
        let flags = modes.values().map(|mode| Cell::Integer((*mode == LockMode::Exclusive).into())).collect();
        // The transaction also needs an id for its batch of changes.
        let arguments = vec![Cell::Array(keys), Cell::Array(flags), Cell::Integer(count_blocks(id_count + 1))];
        self.query_deferred(ACQUIRE_LOCKS, arguments)
    }

    fn take_id_blocks(&self, count: usize) -> Result<Vec<Range<Id>>> {
        let mut rows = self.take_deferred_rows()?;
        if rows.is_empty() {
            let statement = "SELECT nextval('object_ids') FROM generate_series(1, ?1::int8)";
            rows = self.query_rows(statement, vec![Cell::Integer(count_blocks(count))])?;
        }
        Ok(rows.iter().map(|row| row.get::<_, Id>(0)).map(|start| start..start + ID_BLOCK_SIZE as i64).collect())
    }

    fn get_id_limit(&self) -> Result<Id> {
        let start =
            ReadTxn::new(self).query_optional("SELECT last_value FROM object_ids", &[], |row| row.get::<Id>(0))?;
        Ok(start.ok_or_else(|| Error::Aborted("the sequence `object_ids` has no value".into()))? + ID_BLOCK_SIZE as i64)
    }

    fn set_id_limit(&self, limit: Id) -> Result<()> {
        self.execute_deferred("SELECT setval('object_ids', ?1, false)", values![limit + 1])
    }

    fn skip_commit_flush(&self) -> Result<()> {
        self.execute_deferred("SET LOCAL synchronous_commit = off", &[])
    }

    fn query_and_commit(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()> {
        let rows = self.query_rows_and_commit(statement, to_arguments(parameters))?;
        emit_rows(&rows, sink).map(drop)
    }
}
