//! Alters and renames tables. No partition row is read, so the cost is independent of the partition count.

use sha2::{Digest, Sha256};

use super::build_summary;
use super::create::{get_default_location, normalize_table};
use super::{
    StoredTable, TableFormat, columns, find_row, get_columns, get_location, list_changed_columns, set_location,
};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::{Depth, PathProbes, PathStatus};
use crate::catalog::statistics::basic;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{
    Catalog, Conflict, Entity, Error, Result, STATISTICS_PROPERTIES, TableName, WriteOptions, write_options,
};
use crate::secrets;
use crate::store::{Millis, TablePath, TablePathKind};
use crate::table::paimon::PAIMON_LOCATION;
use crate::table::spark;
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::Codec;
use crate::wire::hive::{ChangeDetail, CreationMetadata, Table};

/// The retention period of a conditional alter's idempotency key, which lets a retry succeed after a lost reply.
pub const IDEMPOTENCY_KEY_TTL: Millis = 3_600_000;

impl Catalog {
    /// Replaces the table `name` with `new_table`, which may have a different name or database.
    pub fn alter_table(&self, name: &TableName, mut new_table: Table, mut options: WriteOptions) -> Result<()> {
        new_table.cat_name.get_or_insert_with(|| name.catalog().to_string());
        let new_name = normalize_table(&mut new_table, &mut options)?;
        let build_request =
            |expected: &(String, String)| [name.to_string(), expected.0.clone(), expected.1.clone()].to_vec();
        let digest = options
            .expected_property
            .as_ref()
            .map(|expected| Sha256::digest([build_request(expected).encode(), new_table.encode()].concat()));
        let usage_location = get_location(&new_table.sd)
            .filter(|_| new_name == *name && basic::should_count_table_files(&new_table, &options));
        self.run_operation_with_probes(
            WriteAction::AlterTable,
            &[WriteObject::Table(name), WriteObject::Table(&new_name)],
            PathProbes::with_usage_of(self, usage_location),
            |attempt| {
                if let Some(digest) = &digest
                    && let Some(current_table) = StoredTable::find(attempt.txn, &new_name)?
                    && attempt.txn.has_idempotency_key(
                        &build_idempotency_key(digest, &current_table),
                        attempt.now - IDEMPOTENCY_KEY_TTL,
                    )?
                    && is_already_applied(&current_table, &new_table)
                {
                    return Ok(());
                }
                let old_table = StoredTable::load(attempt.txn, name)?;
                check_expected_property(&old_table, &options)?;
                digest.iter().try_for_each(|digest| {
                    attempt.txn.add_idempotency_key(&build_idempotency_key(digest, &old_table), attempt.now)
                })?;
                attempt.replace_table(&old_table, &new_name, new_table.clone(), &options).map(drop)
            },
        )
    }

    /// Stores `metadata`, which describes the sources of a materialized view's last rebuild.
    pub fn update_creation_metadata(&self, name: &TableName, metadata: CreationMetadata) -> Result<()> {
        self.run_operation(WriteAction::AlterTable, &[WriteObject::Table(name)], |attempt| {
            let old_table = StoredTable::load(attempt.txn, name)?;
            let metadata = CreationMetadata { materialization_time: Some(attempt.now), ..metadata.clone() };
            let new_table = Table { creation_metadata: Some(metadata), ..old_table.table.clone() };
            attempt
                .replace_table(
                    &old_table,
                    name,
                    new_table,
                    &WriteOptions { skip_statistics: true, ..WriteOptions::default() },
                )
                .map(drop)
        })
    }
}

/// Returns an idempotency key that includes the id of `table`, so that it never matches a later table with the same
/// name.
fn build_idempotency_key(request_digest: &[u8], table: &StoredTable) -> Vec<u8> {
    [request_digest, &table.id.to_be_bytes()].concat()
}

/// Returns whether `current_table` still matches `requested_table`. Changed statistics and added properties are
/// ignored.
fn is_already_applied(current_table: &StoredTable, requested_table: &Table) -> bool {
    let mut properties =
        requested_table.parameters.iter().filter(|(key, _)| !STATISTICS_PROPERTIES.contains(&key.as_str()));
    properties.all(|(key, value)| current_table.table.parameters.get(key) == Some(value))
        && current_table.columns() == get_columns(&requested_table.sd)
        && current_table.table.partition_keys == requested_table.partition_keys
}

fn check_expected_property(old_table: &StoredTable, options: &WriteOptions) -> Result<()> {
    let Some((key, expected)) = &options.expected_property else { return Ok(()) };
    let actual = old_table.table.parameters.get(key);
    if actual == Some(expected) {
        return Ok(());
    }
    Err(Error::Conflict(Conflict::PropertyMismatch {
        key: key.clone(),
        actual: actual.map(|value| secrets::mask_property(key, value).to_string()),
        expected: secrets::mask_property(key, expected).to_string(),
    }))
}

fn check_column_types(old_table: &StoredTable, new_table: &StoredTable, options: &WriteOptions) -> Result<()> {
    let is_lenient = options.allow_any_column_type
        || old_table.is_view()
        || new_table.is_view()
        || new_table.format().is_self_describing();
    if !is_lenient {
        columns::check_readable(old_table.columns(), new_table.columns())?;
    }
    Ok(())
}

impl WriteAttempt<'_> {
    /// Replaces `old_table` with `table`, which must have passed `normalize_table`.
    pub fn replace_table(
        &mut self,
        old_table: &StoredTable,
        name: &TableName,
        table: Table,
        options: &WriteOptions,
    ) -> AttemptResult<StoredTable> {
        let mut new_table = self.build_replacement(old_table, name, table)?;
        self.alter_keys(old_table, &new_table)?;
        check_column_types(old_table, &new_table, options)?;
        if new_table.name != old_table.name {
            self.rename_table(old_table, &mut new_table)?;
        } else if let Some(location) =
            new_table.location().filter(|_| basic::should_count_table_files(&new_table.table, options))
        {
            basic::set_file_counts(&mut new_table.table.parameters, self.get_status(&location, Depth::Usage)?, options);
        }
        self.update_table_paths(old_table, &new_table)?;
        self.propagate_column_changes(old_table, &mut new_table, options)?;
        self.save_replacement(old_table, &mut new_table)?;
        self.record_altered_version(old_table, &new_table, options)?;
        self.update_constraints_on_alter(old_table, &new_table)?;
        self.record_table_event(
            WriteAction::AlterTable,
            &new_table,
            &ChangeDetail { old_table: Some(old_table.table.clone()), ..Default::default() },
        )?;
        Ok(new_table)
    }

    /// Returns `table` with the creation time of `old_table`. An omitted location or creation metadata is also copied
    /// from `old_table`.
    fn build_replacement(&self, old_table: &StoredTable, name: &TableName, table: Table) -> Result<StoredTable> {
        let table = Table {
            create_time: self.get_copied_time(table.create_time).unwrap_or(old_table.table.create_time),
            creation_metadata: table.creation_metadata.or_else(|| old_table.table.creation_metadata.clone()),
            privileges: None,
            col_stats: None,
            ..table
        };
        let mut new_table = StoredTable { name: name.clone(), table, ..*old_table };
        write_options::set_ddl_time(&mut new_table.table.parameters, self.now_seconds());
        let location = self
            .parse_optional_location(get_location(&new_table.table.sd))?
            .or_else(|| old_table.location())
            .filter(|_| !new_table.is_view());
        if location.is_some() {
            set_location(&mut new_table.table.sd, location.as_ref());
        } else if !new_table.is_view() {
            return Err(Error::InvalidOperation(format!(
                "view {} requires a location to be converted to a table",
                old_table.name
            )));
        }
        new_table.is_created_by_server &= location == old_table.location();
        Ok(new_table)
    }

    fn update_table_paths(&mut self, old_table: &StoredTable, new_table: &StoredTable) -> AttemptResult<()> {
        let get_paimon_location = |stored: &StoredTable| stored.table.parameters.get(PAIMON_LOCATION).cloned();
        if (new_table.location(), get_paimon_location(new_table))
            != (old_table.location(), get_paimon_location(old_table))
        {
            self.register_table_paths(new_table, self.txn.list_table_paths(new_table.id, TablePathKind::Table)?)?;
        }
        Ok(())
    }

    /// Cascades the new columns to the partitions if requested, and deletes the statistics of changed columns.
    fn propagate_column_changes(
        &mut self,
        old_table: &StoredTable,
        new_table: &mut StoredTable,
        options: &WriteOptions,
    ) -> Result<()> {
        if options.cascade && new_table.columns() != old_table.columns() {
            self.cascade_columns(new_table)?;
        }
        let changed_columns = list_changed_columns(old_table.columns(), new_table.columns());
        self.delete_column_statistics(new_table, &changed_columns, options.cascade)?;
        Ok(())
    }

    /// Stores `new_table`, and updates the listings of the old and new database if the table's summary has changed.
    fn save_replacement(&self, old_table: &StoredTable, new_table: &mut StoredTable) -> Result<()> {
        new_table.save(self.txn)?;
        if build_summary(&new_table.table) != build_summary(&old_table.table) {
            old_table.remove_from_listing(self.txn);
            new_table.add_to_listing(self.txn);
        }
        Ok(())
    }

    /// Validates and applies a partition key change. Key names and order normally cannot change, because each partition
    /// name contains them.
    fn alter_keys(&self, old_table: &StoredTable, new_table: &StoredTable) -> Result<()> {
        let (old_keys, new_keys) = (&old_table.table.partition_keys, &new_table.table.partition_keys);
        if old_keys.iter().map(|key| &key.name).eq(new_keys.iter().map(|key| &key.name)) {
            return Ok(());
        }
        let is_paimon = new_table.format() == TableFormat::Paimon;
        let are_old_keys_data_columns =
            old_keys.iter().all(|key| new_table.columns().iter().any(|column| column.name == key.name));
        if is_paimon && new_keys.is_empty() && are_old_keys_data_columns {
            return self.delete_partition_metadata(old_table);
        }
        // Hive replaces a view entirely, and removes a table's partition keys when it converts the table to Iceberg.
        let may_change = is_paimon && old_keys.is_empty()
            || old_table.is_view()
            || new_table.format().capabilities().can_replace_partition_keys;
        if may_change && !self.txn.has_partitions(old_table.id)? {
            return Ok(());
        }
        Err(Error::InvalidOperation(format!(
            "partition keys can not be changed, and this alter would change those of {}",
            old_table.name
        )))
    }

    fn rename_table(&mut self, old_table: &StoredTable, new_table: &mut StoredTable) -> AttemptResult<()> {
        if new_table.name.catalog() != old_table.name.catalog() {
            return Err(
                Error::InvalidOperation(format!("table {} cannot move to another catalog", old_table.name)).into()
            );
        }
        if find_row(self.txn, &new_table.name)?.is_some() {
            return Err(Error::AlreadyExists(Entity::Table, format!("table {}", new_table.name)).into());
        }
        let source_database = StoredDatabase::load(self.txn, old_table.name.database())?;
        let target_database = StoredDatabase::load(self.txn, new_table.name.database())?;
        new_table.database_id = target_database.id;
        self.update_grants_on_rename(new_table)?;

        // Iceberg's files and `paimon_location` contain absolute paths, which a directory move would invalidate.
        let is_pinned = !old_table.format().capabilities().can_move_directory
            || old_table.table.parameters.contains_key(PAIMON_LOCATION);
        let Some(location) = old_table.location().filter(|location| new_table.location().as_ref() == Some(location))
        else {
            return Ok(());
        };
        if !old_table.is_managed() || !new_table.is_managed() || is_pinned {
            return Ok(());
        }
        let [old_directory, default_directory, new_directory] = [
            location,
            get_default_location(&source_database, old_table),
            get_default_location(&target_database, new_table),
        ];
        self.prefetch_statuses(&source_database, [&old_directory, &default_directory, &new_directory])?;
        let get_status = |location| self.get_status(location, Depth::FileType);
        let (old_status, default_status, new_status) =
            (get_status(&old_directory)?, get_status(&default_directory)?, get_status(&new_directory)?);
        if old_status.path != default_status.path {
            return Ok(());
        }
        let Some(owner) = self.load_owner(old_table, &source_database)? else { return Ok(()) };
        self.move_directory(owner.get_root_directory(), new_status, old_table.id)?;
        set_location(&mut new_table.table.sd, Some(&new_status.location));
        self.update_serde_path(&mut new_table.table, &old_status.location, &new_status.location);
        Ok(self.update_partitions_on_rename(new_table, old_status, new_status)?)
    }

    /// Updates the SerDe property `path` from `old_location` to `new_location`. Spark locates a table's files by this
    /// property, which other engines do not update on rename.
    fn update_serde_path(&self, table: &mut Table, old_location: &Location, new_location: &Location) {
        let serde = table.sd.iter_mut().flat_map(|descriptor| &mut descriptor.serde_info);
        for (key, value) in serde.flat_map(|serde| &mut serde.parameters) {
            if spark::is_path_key(key)
                && self.parse_optional_location(Some(value)).is_ok_and(|path| path.as_ref() == Some(old_location))
            {
                *value = new_location.to_string();
            }
        }
    }

    /// Updates the paths of the partitions under `old_status.path`, which is moving to `new_status.path`.
    fn update_partitions_on_rename(
        &self,
        table: &StoredTable,
        old_status: &PathStatus,
        new_status: &PathStatus,
    ) -> Result<()> {
        for table_path in self.txn.list_table_paths(table.id, TablePathKind::Partitions)? {
            let (location, path) =
                (Location::from_trusted(&table_path.location), CanonicalPath::from_trusted(&table_path.path));
            if let Some(suffix) = old_status.path.relative_to(&path).filter(|suffix| !suffix.is_empty())
                && self.txn.find_partition_within(table.id, table_path.id, suffix)?.is_some()
            {
                return Err(Error::InvalidOperation(format!(
                    "cannot move {}: it contains partitions that were added while the table was located at {location}; \
                     move them elsewhere first",
                    old_status.location
                )));
            }
            let canonical_relative_path = path.relative_to(&old_status.path);
            if let Some(relative_path) = canonical_relative_path.or(location.relative_to(&old_status.location)) {
                // A symlink to a target outside the directory moves with the directory, and its target is unchanged.
                let path = canonical_relative_path
                    .map_or_else(|| path.clone(), |relative_path| new_status.path.join(relative_path));
                self.txn.put_table_path(&TablePath {
                    location: new_status.location.join(relative_path).into(),
                    path: path.into(),
                    ..table_path
                })?;
            }
        }
        Ok(())
    }
}
