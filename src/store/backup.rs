//! Copies one snapshot of any store, row by row, into a SQLite file.

use std::env::temp_dir;
use std::fs::File;
use std::io;

use rusqlite::Connection;
use tempfile::NamedTempFile;

use super::backend::{Consistency, Sql, Workload, values};
use super::format::SCHEMA;
use super::{Error, FOREIGN_ORIGIN, ReadTxn, Result, Store, WriteTxn, sqlite};

/// The origin of a backup's intents. It matches no instance id, so recovery suspends intents that move or delete files.
const BACKUP_ORIGIN: i64 = -2;

impl Store {
    /// Returns the backup as an unlinked file, so no temporary file remains after a crash.
    pub fn back_up(&self) -> Result<File> {
        self.copy_snapshot().map_err(|error| {
            Error::Aborted(format!("a backup could not be built in {}: {}", temp_dir().display(), error.into_cause()))
        })
    }

    fn copy_snapshot(&self) -> Result<File> {
        let build_error = |cause: io::Error| Error::Aborted(cause.to_string());
        let (file, path) = NamedTempFile::new().map_err(build_error)?.into_parts();
        let copy = Connection::open(&path)?;
        copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
        path.close().map_err(build_error)?;
        sqlite::install(&copy, SCHEMA)?;
        copy.execute_batch("BEGIN; DELETE FROM counters")?;
        let target = ReadTxn::new(&copy);
        let tables: Vec<String> =
            target.query_all("SELECT name FROM sqlite_schema WHERE type = 'table'", &[], |row| row.get(0))?;
        self.read_with(Workload::Scan, Consistency::Log, |source| {
            tables.iter().try_for_each(|table| copy_table(table, source, &copy))?;
            let Some(coordinator) = source.get_coordinator() else { return Ok(()) };
            let statement = "UPDATE counters SET value = ?1 WHERE name = 'object'";
            copy.execute_deferred(statement, values![coordinator.get_id_limit()?])?;
            let target = WriteTxn::new(target);
            source.copy_pending_changes(&target).and_then(|()| target.save_counters())
        })?;
        // Reset the origins: a backup restored over the original file would have the original's instance id.
        copy.execute_batch(&format!(
            "UPDATE trash SET origin = {FOREIGN_ORIGIN};
             UPDATE intents SET origin = {BACKUP_ORIGIN} WHERE origin != {FOREIGN_ORIGIN}; COMMIT"
        ))?;
        Ok(file)
    }
}

fn copy_table(table: &str, source: &ReadTxn, target: &dyn Sql) -> Result<()> {
    let columns: Vec<String> =
        ReadTxn::new(target).query_all("SELECT name FROM pragma_table_info(?1)", values![table], |row| row.get(0))?;
    let (placeholders, columns) = (vec!["?"; columns.len()].join(", "), columns.join(", "));
    let insert = format!("INSERT INTO {table} ({columns}) VALUES ({placeholders})");
    source.dump_table(table, &columns, |row| target.execute_deferred(&insert, &row.values()?))
}
