//! Removes deleted row versions from PostgreSQL's data files, but not from its WAL, archives or backups.

use std::thread;
use std::time::{Duration, Instant};

use super::Connection;
use crate::store::backend::values;
use crate::store::{Error, ReadTxn, Result};

/// The SQL tables that contain current or historical properties of databases and tables.
const PROPERTY_TABLES: [&str; 6] = ["versions", "changes", "pending_changes", "tables", "summaries", "databases"];
const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const REWRITE_TIMEOUT: Duration = Duration::from_secs(3600);

/// A plain `VACUUM` only marks space as free, so each table is rewritten. Calls that use a table block during its
/// rewrite.
pub fn erase_freed_space(mut connection: Connection) -> Result<()> {
    wait_for_older_snapshots(&connection)?;
    connection.set_reply_timeout(REWRITE_TIMEOUT);
    // Set `lock_timeout`, because all other calls block behind a pending request for the table lock.
    connection.execute_batch("SET lock_timeout = '10s'; SET statement_timeout = 0")?;
    // `ANALYZE` replaces the planner's statistics, which contain sampled values.
    PROPERTY_TABLES.iter().try_for_each(|table| connection.execute_batch(&format!("VACUUM (FULL, ANALYZE) {table}")))
}

/// Waits for older snapshots to close, because `VACUUM FULL` retains the row versions visible to them.
fn wait_for_older_snapshots(connection: &Connection) -> Result<()> {
    let (txn, deadline) = (ReadTxn::new(connection), Instant::now() + SNAPSHOT_TIMEOUT);
    let transaction_id: Option<String> =
        txn.query_optional("SELECT pg_current_xact_id()::xid::text", &[], |row| row.get(0))?;
    // Autovacuum, which has no user, does not prevent the removal of row versions.
    let statement = "SELECT 1 FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
        AND greatest(age(backend_xmin), age(backend_xid)) > age(?1::text::xid) LIMIT 1";
    while txn.has_rows(statement, values![transaction_id])? {
        if Instant::now() > deadline {
            let cause = "deleted rows remain in PostgreSQL's files, because a transaction holds an old snapshot";
            return Err(Error::Aborted(cause.into()));
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
