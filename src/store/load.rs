//! Loads a backup, row by row, into an empty store of either kind.
//!
//! The load is one transaction, and does not modify the backup file. The original store may still be in use, so the
//! loaded trash entries and file operations are suspended until an operator confirms them.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rusqlite::Connection;

use super::backend::{Sql, TxnOutcome, Workload, values};
use super::format::SCHEMA;
use super::lock_set::LockMode;
use super::{EntryKind, Error, FOREIGN_ORIGIN, LockSet, ReadTxn, Result, Store};

const SUSPENSION_CAUSE: &str = "the store was loaded from a backup, so the operation requires operator action";

/// The object counts of a loaded store.
pub struct LoadSummary {
    pub database_count: i64,
    pub table_count: i64,
    pub dropped_table_count: i64,
    pub trash_count: i64,
    pub file_operation_count: i64,
}

/// The names of a table of the schema and of its columns.
struct SchemaTable {
    name: String,
    columns: Vec<String>,
}

impl Store {
    /// Loads the SQLite file `backup` into the store at `target`, which must be unused.
    pub fn load_backup(backup: &Path, target: &str) -> Result<LoadSummary> {
        let build_error = |cause: String| Error::Open { store: backup.display().to_string(), cause };
        // Use mode 0700, because the snapshot contains connectors' passwords.
        let directory = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let directory =
            directory.map_err(|cause| build_error(format!("cannot create a temporary directory: {cause}")))?;
        let source = open_snapshot(backup, directory.path()).map_err(|error| build_error(error.into_cause()))?;
        let tables = list_schema_tables()?;
        let mut outcome = None;
        Self::open(target)?.backend.write(Workload::Write, &mut |sql| {
            let load_result = source.read(|source| load_tables(&tables, source, sql));
            if outcome.insert(load_result).is_ok() { TxnOutcome::Commit } else { TxnOutcome::Rollback }
        })?;
        outcome.expect("a successful backend call runs `work`")
    }
}

/// Opens a copy of `backup` in `directory`, because opening upgrades a store.
fn open_snapshot(backup: &Path, directory: &Path) -> Result<Store> {
    let build_error = |cause: io::Error| Error::Aborted(cause.to_string());
    let mut wal_path = fs::canonicalize(backup).map_err(build_error)?.into_os_string();
    wal_path.push("-wal");
    if fs::metadata(wal_path).is_ok_and(|wal| wal.len() > 0) {
        let cause =
            "its latest changes are in its -wal file: start a server on it, run `skep backup`, and load that backup";
        return Err(Error::Aborted(cause.into()));
    }
    let snapshot = directory.join("snapshot.db");
    // `fs::copy` would also copy a read-only mode.
    let copy_result = File::open(backup).and_then(|mut file| io::copy(&mut file, &mut File::create_new(&snapshot)?));
    copy_result.map_err(build_error)?;
    Store::open(snapshot.to_str().ok_or_else(|| Error::Aborted("TMPDIR is not UTF-8".into()))?)
}

fn list_schema_tables() -> Result<Vec<SchemaTable>> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(SCHEMA)?;
    let txn = ReadTxn::new(&connection);
    txn.query_all("SELECT name FROM sqlite_schema WHERE type = 'table'", &[], |row| {
        let name: String = row.get(0)?;
        let columns = txn.query_all("SELECT name FROM pragma_table_info(?1)", values![name], |row| row.get(0))?;
        Ok(SchemaTable { name, columns })
    })
}

fn load_tables(tables: &[SchemaTable], source: &ReadTxn, target: &dyn Sql) -> Result<LoadSummary> {
    // This lock prevents a starting server from initializing the store during the load.
    let mut locks = LockSet::default();
    locks.insert(EntryKind::Identity.as_str(), LockMode::Exclusive);
    let coordinator = target.get_coordinator();
    coordinator.map_or(Ok(()), |coordinator| coordinator.acquire_locks(&locks, 0))?;
    // A used store has an entry, because a server writes the default catalog on first startup.
    if ReadTxn::new(target).has_rows("SELECT 1 FROM entries LIMIT 1", &[])? {
        let cause = "a server has already used it: load into a new file, or an empty PostgreSQL database or schema";
        return Err(Error::Open { store: "that --load-into names".into(), cause: cause.into() });
    }
    target.execute_deferred("DELETE FROM counters", &[])?;
    for SchemaTable { name, columns } in tables {
        let parameters = Vec::from_iter((1..=columns.len()).map(|number| format!("?{number}"))).join(", ");
        let columns = columns.join(", ");
        let insert = format!("INSERT INTO {name} ({columns}) VALUES ({parameters})");
        source.dump_table(name, &columns, |row| target.execute_deferred(&insert, &row.values()?))?;
    }
    coordinator.map_or(Ok(()), |coordinator| coordinator.set_id_limit(source.get_counter("object")?))?;
    target.execute_deferred("UPDATE trash SET origin = ?1", values![FOREIGN_ORIGIN])?;
    target.execute_deferred("UPDATE intents SET origin = ?1, error = ?2", values![FOREIGN_ORIGIN, SUSPENSION_CAUSE])?;
    // Detach the locks: a new server could reuse a lock's `server_id`, and the lock would then never expire.
    target.execute_deferred("UPDATE locks SET server_id = NULL, connection = NULL", &[])?;

    let count_rows = |statement| {
        ReadTxn::new(target).query_optional(statement, &[], |row| row.get::<i64>(0)).map(Option::unwrap_or_default)
    };
    Ok(LoadSummary {
        database_count: count_rows("SELECT count(*) FROM databases WHERE dropped_at IS NULL")?,
        table_count: count_rows("SELECT count(*) FROM tables WHERE dropped_at IS NULL")?,
        dropped_table_count: count_rows("SELECT count(*) FROM tables WHERE dropped_at IS NOT NULL")?,
        trash_count: count_rows("SELECT count(*) FROM trash")?,
        file_operation_count: count_rows("SELECT count(*) FROM intents")?,
    })
}
