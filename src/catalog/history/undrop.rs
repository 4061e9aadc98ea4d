//! Restores a dropped table: its tombstone, which still owns its partitions and statistics, and its directories.
//!
//! The restore is atomic, and never overwrites data. For each directory that a drop deletes, the tombstone has an entry
//! with the directory's trash path.

use super::rotation;
use super::tombstones::to_key;
use crate::catalog::attempt::{AttemptError, AttemptResult};
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::Depth;
use crate::catalog::record::{Action, Subject};
use crate::catalog::tables::{PAIMON_LOCATION, StoredTable};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Error, Result, TableFormat, TableName, functions};
use crate::store::{EntryKind, Id, ReadTxn, Workload};
use crate::table::iceberg::get_metadata_location;
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::hive::{ChangeDetail, Restoration, RevisionCause};

fn build_restore_error(table: &TableName, cause: impl std::fmt::Display) -> Error {
    Error::InvalidOperation(format!("cannot restore table {table}: {cause}"))
}

fn build_purged_error(table: &StoredTable, location: &Location) -> Error {
    let StoredTable { name, id, .. } = table;
    let hint = format!("`skep history {name} --id {id}` still shows its definition");
    build_restore_error(
        name,
        format!("its files at {location} were purged. {hint}, and `--dropped` lists others with the same name"),
    )
}

impl Catalog {
    /// Restores the most recently dropped table named `name`, and its database if the database was also dropped.
    pub fn undrop_table(&self, name: &TableName) -> Result<Restoration> {
        self.restore_dropped_table(name, None)
    }

    /// Restores the dropped table with `name` and `id`, and its database if the database was also dropped.
    pub fn undrop_table_by_id(&self, name: &TableName, id: Id) -> Result<Restoration> {
        self.restore_dropped_table(name, Some(id))
    }

    fn restore_dropped_table(&self, name: &TableName, id: Option<Id>) -> Result<Restoration> {
        // The successor lookup can be slow, so it runs outside the write transaction.
        let successor_id = self.read_log(Workload::Scan, |txn| {
            let table = self.find_tombstone(txn, name, id)?.filter(|stored| rotation::has_secrets(&stored.table));
            Ok(table.map(|stored| txn.find_successor(to_key(name), stored.id)).transpose()?.flatten())
        })?;
        self.run_operation(WriteAction::UndropTable, &[WriteObject::Table(name)], |attempt| {
            let mut table = self.find_restorable_table(attempt.txn, name, id)?;
            let mut restoration = Restoration::default();
            let database = match StoredDatabase::find(attempt.txn, name.database())? {
                Some(database) => database,
                None => {
                    restoration.with_database = true;
                    attempt.undrop_database(&table)?
                }
            };
            attempt.recover_directories(&table, &mut restoration)?;

            let dropped_table = table.table.clone();
            if let Some(row) = successor_id.map(|id| attempt.txn.get_table_or_tombstone(id)).transpose()?.flatten() {
                let successor = StoredTable::from_row(row)?.table;
                restoration.warnings.extend(rotation::adopt_successor_secrets(&mut table.table, &successor));
            }
            restoration.warnings.extend(rotation::describe_erased_secrets(&table.table));

            attempt.txn.undrop_table(table.id)?;
            table.database_id = database.id;
            table.save(attempt.txn)?;
            table.add_to_listing(attempt.txn);
            attempt.drop_stale_references(&table)?;
            attempt.record_table_event(WriteAction::CreateTable, &table, &ChangeDetail::default())?;
            restoration.version = attempt.begin_next_version(
                table.id,
                &dropped_table,
                attempt.build_version(RevisionCause::UNDROPPED),
            )?;
            restoration.partitions = attempt.txn.count_partitions(table.id)?;
            Ok(restoration)
        })
    }

    fn find_restorable_table(&self, txn: &ReadTxn, name: &TableName, id: Option<Id>) -> Result<StoredTable> {
        let cause = match (self.find_tombstone(txn, name, id)?, StoredTable::find_id(txn, name)?, id) {
            (Some(table), None, _) => return Ok(table),
            (Some(_), Some(_), _) => "another table has the same name; rename that table first".into(),
            (None, _, Some(id)) => {
                format!("no dropped table of that name has id {id}; `skep history --dropped` lists them")
            }
            (None, Some(_), None) => "the table is not dropped; to revert a change, specify --version".into(),
            (None, None, None) => {
                let retention = humantime::format_duration(self.settings().retention);
                format!("no table of that name was dropped in the last {retention}")
            }
        };
        Err(build_restore_error(name, cause))
    }
}

impl WriteAttempt<'_> {
    /// Restores the dropped database of `table`, including its functions but not its tables.
    fn undrop_database(&mut self, table: &StoredTable) -> AttemptResult<StoredDatabase> {
        let name = table.name.database();
        self.catalog.load_catalog(self.txn, name.catalog()).map_err(|cause| build_restore_error(&table.name, cause))?;
        self.txn.undrop_database(table.database_id)?;
        let database = StoredDatabase::load(self.txn, name)?;
        self.create_directory(self.get_status(&database.location, Depth::FileType)?)?;
        let detail = ChangeDetail { database: Some(database.database.clone()), ..Default::default() };
        self.record_change(Action::Event(WriteAction::CreateDatabase), Subject::Database(name), &detail)?;
        for function in functions::load_functions(self.txn, database.id)? {
            self.record_function(Action::Event(WriteAction::CreateFunction), name, function)?;
        }
        Ok(database)
    }

    /// Moves the directories of `table` out of the trash. If the drop deleted no directory, checks that the files still
    /// exist.
    fn recover_directories(&mut self, table: &StoredTable, restoration: &mut Restoration) -> AttemptResult<()> {
        let mut trashed_paths = Vec::new();
        for (path, trash_path) in self.txn.list_entries(table.id, EntryKind::Trashed, "")? {
            self.txn.delete_entry(table.id, EntryKind::Trashed, &path)?;
            let trash_path =
                (!trash_path.is_empty()).then(|| CanonicalPath::from_trusted(String::from_utf8_lossy(&trash_path)));
            let is_intact = trash_path.as_ref().map_or(Ok(false), |path| self.is_in_intact_trash(path))?;
            trashed_paths.push((CanonicalPath::from_trusted(path), trash_path.filter(|_| is_intact)));
        }
        if trashed_paths.is_empty() {
            return self.check_files_exist(table, restoration);
        }
        let locations = trashed_paths.iter().flat_map(|(path, trash_path)| trash_path.iter().chain([path]));
        self.get_statuses(locations.map(|path| (&**path, Depth::FileType)))?;
        for (path, trash_path) in &trashed_paths {
            let target_status = self.get_status(path, Depth::FileType)?;
            let source_status = trash_path.as_ref().map(|path| self.get_status(path, Depth::FileType)).transpose()?;
            match source_status.filter(|status| !status.is_missing()) {
                Some(source_status) => {
                    self.restore_directory(source_status, target_status, table.id).map_err(|error| match error {
                        AttemptError::Failed(Error::InvalidOperation(cause)) => {
                            build_restore_error(&table.name, cause).into()
                        }
                        other => other,
                    })?;
                    restoration.directories += 1;
                }
                // A Flink table's data is stored externally by its connector.
                None if table.format() == TableFormat::Flink => self.create_directory(target_status)?,
                None => return Err(build_purged_error(table, path).into()),
            }
        }
        Ok(())
    }

    /// Checks that the files of `table` still exist. The drop did not delete them, but an engine may have.
    fn check_files_exist(&mut self, table: &StoredTable, restoration: &mut Restoration) -> AttemptResult<()> {
        let declared_location =
            get_metadata_location(&table.table).or(table.table.parameters.get(PAIMON_LOCATION).map(String::as_str));
        let Some(location) = self.parse_optional_location(declared_location)?.or_else(|| table.location()) else {
            return Ok(());
        };
        let status = self.get_status(&location, Depth::FileType)?;
        self.use_path(status)?;
        match table.format() {
            TableFormat::Flink => {}
            format if format.is_self_describing() && status.is_missing() => {
                return Err(build_purged_error(table, &location).into());
            }
            _ if status.is_missing() => restoration
                .warnings
                .push(format!("its directory {location} no longer exists, although Skep did not delete it")),
            _ => {}
        }
        Ok(())
    }
}
