//! Erases secrets from all historical data: tombstones, versions and the change log.
//!
//! Rows are rewritten, never deleted, so event ids stay gapless and dropped tables stay restorable. A live object that
//! contains the secret is reported, not modified. Objects are scanned before versions and changes, so a concurrent
//! alter or drop cannot copy an unreported secret to a row that was already scanned.
//!
//! An erasure runs in small transactions, and can be retried after a failure.

use super::redactor::Redactor;
use super::tombstones::to_key;
use super::trashed::redact_trashed_paths;
use crate::catalog::record::{Subject, decode_detail};
use crate::catalog::tables::{StoredTable, build_not_found_error};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Catalog, CatalogName, Error, Result, Selection, TableName, functions};
use crate::store::EntryKind;
use crate::store::{Id, ReadTxn, TablePathKind, Workload, WriteTxn};
use crate::wire::hive::{Database, Erasure, Partition, Revision, StorageDescriptor};
use crate::wire::{Codec, Fragment};

/// The maximum number of rows that one transaction reads or rewrites.
const ROW_BATCH_SIZE: i64 = 100;

/// Whether a scan writes the redacted objects to the store.
#[derive(Clone, Copy)]
enum Mode<'a> {
    ReadOnly,
    Write(&'a WriteTxn<'a>),
}

impl<'a> Mode<'a> {
    fn write_if(condition: bool, txn: &'a WriteTxn<'a>) -> Self {
        if condition { Self::Write(txn) } else { Self::ReadOnly }
    }
}

impl Catalog {
    /// Erases `secret` from the history of every object.
    pub fn erase_secret(&self, secret: &str) -> Result<Erasure> {
        if secret.is_empty() {
            return Err(Error::InvalidOperation("the secret to erase is empty".into()));
        }
        self.run_operation(WriteAction::EraseSecrets, &[WriteObject::Server], |attempt| {
            Ok(attempt.record_names(WriteAction::EraseSecrets, Subject::Server, Vec::new())?)
        })?;
        let (redactor, mut erasure) = (Redactor::for_value(secret), Erasure::default());
        for name in self.list_catalog_names()? {
            if redactor.redact(&mut self.get_catalog(&CatalogName::new(&name))?) {
                erasure.live_objects.push(format!("catalog {name}"));
            }
        }
        for id in self.read(|txn| Ok(txn.list_all_database_ids()?))? {
            self.erase_in_database(id, &redactor, &mut erasure)?;
        }
        let table_ids = self.read(|txn| Ok(txn.list_all_table_ids()?))?;
        self.erase_in_tables(&table_ids, &redactor, &mut erasure)?;
        self.erase_in_changes(|_| true, &redactor, &mut erasure)?;
        self.shared.store.erase_freed_space()?;
        Ok(erasure)
    }

    /// Erases each secret that the live table `name` does not contain from the history of all tables with that name,
    /// live and dropped.
    pub fn erase_replaced_secrets(&self, name: &TableName) -> Result<Erasure> {
        let (table_ids, redactor) =
            self.run_operation(WriteAction::EraseSecrets, &[WriteObject::Table(name)], |attempt| {
                let live_table = StoredTable::find(attempt.txn, name)?;
                // Include expired tombstones, which the sweeper may not have deleted yet.
                let tombstones = attempt.txn.list_named_tombstones(to_key(name), 0, None, i64::MAX)?;
                let mut ids = Vec::from_iter(tombstones.iter().map(|row| row.id));
                ids.extend(live_table.as_ref().map(|table| table.id));
                let row = ids.last().map(|id| attempt.txn.get_table_or_tombstone(*id)).transpose()?.flatten();
                let subject = StoredTable::from_row(row.ok_or_else(|| build_not_found_error(name))?)?;
                attempt.record_names(WriteAction::EraseSecrets, Subject::Table(&subject), Vec::new())?;
                Ok((ids, Redactor::for_all_except(live_table.map(|stored| stored.table))))
            })?;
        let mut erasure = Erasure::default();
        self.erase_in_tables(&table_ids, &redactor, &mut erasure)?;
        self.erase_in_changes(|id| id.is_some_and(|id| table_ids.contains(&id)), &redactor, &mut erasure)?;
        self.shared.store.erase_freed_space()?;
        Ok(erasure)
    }

    fn erase_in_database(&self, id: Id, redactor: &Redactor, erasure: &mut Erasure) -> Result<()> {
        if self.read(|txn| redact_database(txn, id, redactor, Mode::ReadOnly))?.is_none() {
            return Ok(());
        }
        let (is_dropped, description) = self.write(WriteAction::EraseSecrets, &[WriteObject::Id(id)], |txn| {
            let is_dropped = txn.is_database_dropped(id)?;
            redact_database(txn, id, redactor, Mode::write_if(is_dropped, txn))
                .map(|description| (is_dropped, description))
        })?;
        erasure.add_object(is_dropped, description);
        Ok(())
    }

    fn erase_in_tables(&self, ids: &[Id], redactor: &Redactor, erasure: &mut Erasure) -> Result<()> {
        for &id in ids {
            if self.read(|txn| redact_table(txn, id, redactor, Mode::ReadOnly))?.is_some() {
                let (is_dropped, description) =
                    self.write(WriteAction::EraseSecrets, &[WriteObject::Id(id)], |txn| {
                        let is_dropped = txn.get_table_by_id(id)?.is_none();
                        redact_table(txn, id, redactor, Mode::write_if(is_dropped, txn))
                            .map(|description| (is_dropped, description))
                    })?;
                erasure.add_object(is_dropped, description);
            }
            erasure.version_count += self.erase_in_versions(id, redactor)?;
        }
        Ok(())
    }

    /// Redacts the versions of `table_id`, and returns the number rewritten. Only closed versions contain a table, so
    /// no concurrent write modifies them.
    fn erase_in_versions(&self, table_id: Id, redactor: &Redactor) -> Result<i64> {
        let (mut cursor, mut rewritten_count) = (None, 0);
        loop {
            let mut versions = self.read(|txn| super::load_versions(txn, table_id, cursor, ROW_BATCH_SIZE as usize))?;
            let Some(last_version) = versions.last() else { return Ok(rewritten_count) };
            cursor = Some(last_version.number);
            versions.retain_mut(|version| redactor.redact(version));
            if !versions.is_empty() {
                let update_version = |txn: &WriteTxn, version: &Revision| {
                    txn.update_version_body(table_id, version.number, &version.encode())
                };
                self.write(WriteAction::EraseSecrets, &[WriteObject::Id(table_id)], |txn| {
                    versions.iter().try_for_each(|version| update_version(txn, version))
                })?;
                rewritten_count += versions.len() as i64;
            }
        }
    }

    /// Redacts the change log entries whose table id satisfies `is_in_scope`.
    fn erase_in_changes(
        &self,
        is_in_scope: impl Fn(Option<Id>) -> bool,
        redactor: &Redactor,
        erasure: &mut Erasure,
    ) -> Result<()> {
        let (mut cursor, last_id) = (0, self.read_log(Workload::Lookup, |txn| Ok(txn.get_last_change_id()?))?);
        while cursor < last_id {
            let rows = self.read(|txn| Ok(txn.list_change_bodies(cursor, ROW_BATCH_SIZE)?))?;
            cursor = rows.last().map_or(last_id, |row| row.id);
            let mut updates = Vec::new();
            for row in rows.iter().filter(|row| is_in_scope(row.table_id)) {
                let mut detail = decode_detail(&row.body)?;
                if redactor.redact(&mut detail) {
                    updates.push((row.id, self.compress_detail(&detail.encode())?));
                }
            }
            if !updates.is_empty() {
                self.write(WriteAction::EraseSecrets, &[WriteObject::Server], |txn| {
                    updates.iter().try_for_each(|(id, body)| txn.update_change_body(*id, body))
                })?;
                erasure.change_count += updates.len() as i64;
            }
        }
        Ok(())
    }
}

impl Erasure {
    /// Counts `object_description` as an erased tombstone if it `is_dropped`, or else adds it to `live_objects`.
    fn add_object(&mut self, is_dropped: bool, object_description: Option<String>) {
        match is_dropped {
            true => self.tombstone_count += i64::from(object_description.is_some()),
            false => self.live_objects.extend(object_description),
        }
    }
}

/// Redacts a database and its functions. Returns a description of the object that contains a secret, if any.
fn redact_database(txn: &ReadTxn, id: Id, redactor: &Redactor, mode: Mode) -> Result<Option<String>> {
    let Some(mut row) = txn.get_database_or_tombstone(id)? else { return Ok(None) };
    let mut database = Database::decode(&row.body)?;
    let name = CatalogName::or_default(database.cat_name.as_deref()).database(&database.name);
    let mut object_description = None;
    for mut function in functions::load_functions(txn, id)? {
        if redactor.redact(&mut function) {
            object_description = Some(format!("function {name}.{}", function.function_name));
            if let Mode::Write(txn) = mode {
                txn.put_entry(id, EntryKind::Function, &function.function_name, &function.encode())?;
            }
        }
    }
    if redactor.redact(&mut database) | redactor.redact(&mut row.location) | redactor.redact(&mut row.path) {
        object_description = Some(format!("database {name}"));
        if let Mode::Write(txn) = mode {
            row.body = database.encode();
            txn.put_database(name.catalog().as_str(), name.name(), &row)?;
        }
    }
    Ok(object_description)
}

/// Redacts a table and its partitions. Returns a description of the object that contains a secret, if any.
fn redact_table(txn: &ReadTxn, id: Id, redactor: &Redactor, mode: Mode) -> Result<Option<String>> {
    let Some(row) = txn.get_table_or_tombstone(id)? else { return Ok(None) };
    let mut table = StoredTable::from_row(row)?;
    let is_in_partitions =
        redact_partitions(txn, &table, redactor, mode)? | redact_table_paths(txn, id, redactor, mode)?;
    let is_in_table = redactor.redact(&mut table.table);
    if let Mode::Write(txn) = mode {
        table.save(txn)?;
        redact_trashed_paths(txn, id, redactor)?;
    }
    let description_prefix = if is_in_table { "table" } else { "partitions of" };
    Ok((is_in_table || is_in_partitions).then(|| format!("{description_prefix} {}", table.name)))
}

fn redact_partitions(txn: &ReadTxn, table: &StoredTable, redactor: &Redactor, mode: Mode) -> Result<bool> {
    let (mut has_secret, mut rows) = (false, Vec::new());
    for id in txn.list_descriptor_ids(table.id)? {
        let mut descriptor: StorageDescriptor =
            Fragment::decode(&txn.get_descriptor(table.id, id)?.unwrap_or_default())?;
        if redactor.redact(&mut descriptor) {
            has_secret = true;
            if let Mode::Write(txn) = mode {
                txn.put_descriptor(table.id, id, &Fragment::encode_without(&descriptor, &[]))?;
            }
        }
    }
    table.for_each_partition(txn, &Selection::All, None, |row| {
        let mut partition: Partition = Fragment::decode(row.body)?;
        if redactor.redact(&mut partition) {
            has_secret = true;
            if let Mode::Write(_) = mode {
                // The stored body omits the database and table names, which are added on read.
                let mut row = row.to_owned();
                row.body = Fragment::encode_without(
                    &partition,
                    &[Partition::DB_NAME_FIELD.id, Partition::TABLE_NAME_FIELD.id],
                );
                rows.push(row);
            }
        }
        Ok(())
    })?;
    if let Mode::Write(txn) = mode {
        rows.iter().try_for_each(|row| txn.put_partition(table.id, row.as_ref()))?;
    }
    Ok(has_secret)
}

fn redact_table_paths(txn: &ReadTxn, table_id: Id, redactor: &Redactor, mode: Mode) -> Result<bool> {
    let mut has_secret = false;
    for kind in [TablePathKind::Table, TablePathKind::Partitions] {
        for mut table_path in txn.list_table_paths(table_id, kind)? {
            if redactor.redact(&mut table_path.location) | redactor.redact(&mut table_path.path) {
                has_secret = true;
                if let Mode::Write(txn) = mode {
                    txn.put_table_path(&table_path)?;
                }
            }
        }
    }
    Ok(has_secret)
}
