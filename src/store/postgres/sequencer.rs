//! Numbers committed changes and events without gaps, and moves them to the change log.

use super::Connection;
use super::coordinator::derive_lock_key;
use crate::store::Result;
use crate::store::backend::{Sql, values};

/// A batch's id is reserved after its transaction's locks, so id order is commit order for transactions that conflict
/// or do not overlap in time. The statement has one snapshot, so it moves whole batches.
const NUMBER_CHANGES: &str = "
    WITH moved AS (DELETE FROM pending_changes WHERE batch_id > 0 RETURNING *),
    numbered AS (
        INSERT INTO changes
            (id, event_id, at, caller, address, action, catalog, database_name, table_name, table_id, body, request_id)
        SELECT (SELECT value FROM counters WHERE name = 'change') + count(*) OVER log,
            CASE is_event WHEN 1 THEN (SELECT value FROM counters WHERE name = 'event') + sum(is_event) OVER log END,
            at, caller, address, action, catalog, database_name, table_name, table_id, body, request_id
        FROM moved WINDOW log AS (ORDER BY batch_id, position ROWS UNBOUNDED PRECEDING))
    UPDATE counters SET value = value + (SELECT count(*) FROM moved WHERE name = 'change' OR is_event = 1)
    WHERE name IN ('change', 'event') AND EXISTS (SELECT 1 FROM moved)";

/// Queues the sequencer's transaction, so that it is durable before the next statement runs. The transaction is sent as
/// one message, so a hung server cannot hold the sequencer's lock.
pub fn queue_sequencer(connection: &Connection) -> Result<()> {
    connection.execute_deferred("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
    connection
        .execute_deferred("SELECT pg_advisory_xact_lock(?1)", values![derive_lock_key(connection, "sequencer")])?;
    connection.execute_deferred(NUMBER_CHANGES, &[])?;
    connection.execute_deferred("COMMIT", &[])
}
