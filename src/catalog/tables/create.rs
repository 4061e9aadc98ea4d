//! Creates tables, and validates every table before it is stored.

use super::{
    NO_WRITE_ID, StoredTable, TableFormat, TableType, columns, find_row, get_location, normalize_descriptor,
    set_location,
};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::{Depth, PathStatus};
use crate::catalog::statistics::basic;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::write_options::{self, SKIP_STATISTICS, is_true};
use crate::catalog::{Catalog, Entity, Error, Result, TableName, WriteOptions, names};
use crate::security::generate_random_bytes;
use crate::store::{TablePath, TablePathKind};
use crate::table::flink;
use crate::table::paimon::{self, PAIMON_LOCATION};
use crate::warehouse::Location;
use crate::wire::hive::{ChangeDetail, PrincipalType, SqlAllTableConstraints, Table};

/// The last numeric suffix of a default location. Further tables get a random suffix, so that the search is bounded.
const MAX_SUFFIX_NUMBER: u32 = 5;

/// Validates `table`, normalizes it to its stored form, and returns its name.
pub fn normalize_table(table: &mut Table, options: &mut WriteOptions) -> Result<TableName> {
    let name = TableName::from_fields(&table.cat_name, &table.db_name, &table.table_name);
    names::validate_name("table", name.name())?;
    if is_true(&table.parameters, "transactional") {
        return Err(Error::Unsupported(format!(
            "Skep does not support ACID tables: create {name} without transactional=true"
        )));
    }
    if TableType::normalize(table)? == TableType::View {
        table.sd.get_or_insert_default().serde_info.get_or_insert_default();
    }
    // Paimon's Iceberg committer and Trino's Iceberg migration repeat the partition keys in the columns, which Hive
    // accepts. The `metastore.tag-to-partition` key is not a schema field, so a column with the same name is a
    // conflict.
    let may_repeat_keys = TableFormat::from_stored(table).is_self_describing() && !paimon::has_tag_partition_key(table);
    let descriptor =
        table.sd.as_mut().ok_or_else(|| Error::InvalidRequest(format!("table {name} has no storage descriptor")))?;
    normalize_descriptor(descriptor, &name)?;
    columns::fold_columns(&mut table.partition_keys);
    if may_repeat_keys {
        descriptor.cols.retain(|column| table.partition_keys.iter().all(|key| key.name != column.name));
    }
    columns::validate_columns(descriptor.cols.iter().chain(&table.partition_keys))?;
    let skewed_columns = descriptor.skewed_info.iter().flat_map(|skewed_info| &skewed_info.skewed_col_names);
    if let Some(name) =
        skewed_columns.into_iter().find(|name| !descriptor.cols.iter().any(|column| column.name == name.to_lowercase()))
    {
        return Err(Error::InvalidObject(format!("the skewed column {name} is not a column of the table")));
    }

    if TableFormat::from_stored(table) == TableFormat::Flink {
        flink::set_generic_flag(table);
    }
    options.skip_statistics |= is_true(&table.parameters, SKIP_STATISTICS);
    table.parameters.remove(SKIP_STATISTICS);
    table.owner_type.get_or_insert(PrincipalType::USER);
    table.rewrite_enabled.get_or_insert(false);
    // Clear the client-specific fields, which are not part of the table's definition.
    (table.temporary, table.txn_id, table.is_stats_compliant) = (None, None, None);
    table.write_id = Some(NO_WRITE_ID);
    (table.access_type, table.required_read_capabilities, table.required_write_capabilities) = (None, None, None);
    Ok(name)
}

/// Validates `table` as `normalize_table` does, for a client that must validate before it writes a file.
pub fn validate_table(table: &Table) -> Result<()> {
    normalize_table(&mut table.clone(), &mut WriteOptions::default()).map(drop)
}

impl Catalog {
    pub fn create_table(
        &self,
        mut table: Table,
        constraints: SqlAllTableConstraints,
        mut options: WriteOptions,
    ) -> Result<()> {
        let name = normalize_table(&mut table, &mut options)?;
        let (privileges, statistics) = (table.privileges.take(), table.col_stats.take());
        // Every attempt must choose the same location, because an attempt uses the previous attempt's probe results.
        let random_suffix = u32::from_ne_bytes(generate_random_bytes());
        self.run_operation(WriteAction::CreateTable, &[WriteObject::Table(&name)], |attempt| {
            let mut stored_table = attempt.add_table(&name, table.clone(), &options, random_suffix)?;
            attempt.add_constraints(&stored_table, constraints.clone())?;
            attempt.grant_initial_privileges(&stored_table.build_privilege_object(None), privileges.clone())?;
            Ok(statistics
                .iter()
                .try_for_each(|statistics| attempt.store_table_statistics(&mut stored_table, statistics, false))?)
        })
    }
}

impl<'a> WriteAttempt<'a> {
    /// Stores a table that has passed `normalize_table`, and creates its directory.
    fn add_table(
        &mut self,
        name: &TableName,
        table: Table,
        options: &WriteOptions,
        random_suffix: u32,
    ) -> AttemptResult<StoredTable> {
        let database = StoredDatabase::load(self.txn, name.database()).map_err(Error::into_reference_error)?;
        if find_row(self.txn, name)?.is_some() {
            return Err(Error::AlreadyExists(Entity::Table, format!("table {name}")).into());
        }
        let mut stored_table = StoredTable {
            name: name.clone(),
            id: 0,
            database_id: database.id,
            is_created_by_server: false,
            version: 0,
            table,
        };
        let should_count_files = basic::should_count_table_files(&stored_table.table, options)
            && !basic::has_counts(&stored_table.table.parameters);
        let status = match self.parse_optional_location(get_location(&stored_table.table.sd))? {
            _ if stored_table.is_view() => None,
            // Dropping a managed table at a root path would delete a whole filesystem or bucket. The message matches
            // Hive's.
            Some(root) if stored_table.is_managed() && root.parent().is_none() => {
                return Err(Error::InvalidObject(format!("{} location must not be root path", name.name())).into());
            }
            Some(location) => Some(self.get_status(&location, Depth::with_usage_if(should_count_files))?),
            None => {
                let default_location = get_default_location(&database, &stored_table);
                Some(self.find_unused_default(
                    &default_location,
                    random_suffix,
                    Depth::with_usage_if(should_count_files),
                )?)
            }
        };
        if let Some(status) = status {
            set_location(&mut stored_table.table.sd, Some(&status.location));
            self.create_directory(status)?;
            stored_table.is_created_by_server = status.is_missing();
            if should_count_files && !status.is_missing() {
                basic::set_file_counts(&mut stored_table.table.parameters, status, options);
            }
        }
        stored_table.table.create_time = self.resolve_creation_time(stored_table.table.create_time);
        write_options::set_ddl_time(&mut stored_table.table.parameters, self.now_seconds());
        stored_table.id = self.txn.allocate_id()?;
        self.register_table_paths(&stored_table, Vec::new())?;
        stored_table.save(self.txn)?;
        stored_table.add_to_listing(self.txn);
        self.record_first_version(&stored_table)?;
        self.record_table_event(WriteAction::CreateTable, &stored_table, &ChangeDetail::default())?;
        Ok(stored_table)
    }

    /// Returns the status of `default_location`. Appends a suffix if another table, such as a renamed external table,
    /// uses that location.
    fn find_unused_default(
        &self,
        default_location: &Location,
        mut random_suffix: u32,
        depth: Depth,
    ) -> AttemptResult<&'a PathStatus> {
        if let Some(status) = self.get_status_if_unused(default_location, depth)? {
            return Ok(status);
        }
        let append_suffix = |suffix: String| Location::from_trusted(format!("{}-{suffix}", default_location.as_str()));
        let locations = Vec::from_iter((2..=MAX_SUFFIX_NUMBER).map(|number| append_suffix(number.to_string())));
        for candidate in self.get_statuses(locations.iter().map(|location| (location, Depth::CanonicalPath)))? {
            if !self.is_path_in_use(&candidate.path)?
                && let Some(status) = self.get_status_if_unused(&candidate.location, depth)?
            {
                return Ok(status);
            }
        }
        loop {
            if let Some(status) = self.get_status_if_unused(&append_suffix(format!("{random_suffix:08x}")), depth)? {
                return Ok(status);
            }
            random_suffix = random_suffix.wrapping_add(1);
        }
    }

    fn get_status_if_unused(&self, location: &Location, depth: Depth) -> AttemptResult<Option<&'a PathStatus>> {
        let status = self.get_status(location, depth)?;
        self.promote_tables_with_data(status)?;
        Ok((!self.is_path_in_use(&status.path)?).then_some(status))
    }

    /// Replaces `old_paths`, the stored paths of `table`, with its current directories.
    pub(super) fn register_table_paths(
        &mut self,
        table: &StoredTable,
        mut old_paths: Vec<TablePath>,
    ) -> AttemptResult<()> {
        let paimon_location =
            self.parse_optional_location(table.table.parameters.get(PAIMON_LOCATION).map(String::as_str))?;
        let locations: Vec<_> = table.location().into_iter().chain(paimon_location).collect();
        let statuses = self.get_statuses(locations.iter().map(|location| (location, Depth::CanonicalPath)))?;
        for status in statuses {
            let (location, path) = (status.location.clone().into(), status.path.clone().into());
            // The id orders tables by when they started to use the directory, so an unchanged path keeps its id.
            let id = match old_paths.iter().position(|table_path| table_path.path == path) {
                Some(index) => old_paths.swap_remove(index).id,
                None => {
                    self.use_path(status)?;
                    self.rank_earlier_tables(table, status)?;
                    self.txn.allocate_id()?
                }
            };
            self.txn.put_table_path(&TablePath {
                id,
                table_id: table.id,
                kind: TablePathKind::Table,
                location,
                path,
                is_secondary: false,
            })?;
        }
        Ok(old_paths.iter().try_for_each(|table_path| self.txn.delete_table_path(table.id, table_path.id))?)
    }
}

pub(super) fn get_default_location(database: &StoredDatabase, table: &StoredTable) -> Location {
    let managed_location = database.database.managed_location_uri.as_ref().filter(|_| table.is_managed());
    managed_location.map_or_else(|| database.location.clone(), Location::from_trusted).join(table.name.name())
}
