//! Tables and views. A table is stored in the encoding that is returned to clients.

mod alter;
mod columns;
mod create;
mod directory_users;
mod drop;
mod kind;
mod lake_drop;
mod list;
mod read;

pub(super) use alter::IDEMPOTENCY_KEY_TTL;
pub(super) use columns::list_changed_columns;
pub(super) use create::normalize_table;
pub use create::validate_table;
pub use lake_drop::PAIMON_REGISTERED;
pub(super) use list::list_table_names;

use super::{Entity, Error, Result, TableName, names};
use crate::filter::Key;
use crate::store::{Id, ReadTxn, TableColumns, TableRow, WriteTxn};
pub(super) use crate::table::paimon::PAIMON_LOCATION;
use crate::table::{TableFormat, TableType};
use crate::warehouse::Location;
use crate::wire::Codec;
use crate::wire::hive::{FieldSchema, StorageDescriptor, Table, TableMeta};

#[derive(Clone)]
pub(super) struct StoredTable {
    pub name: TableName,
    pub id: Id,
    pub database_id: Id,
    /// Whether Skep created the table's directory.
    pub is_created_by_server: bool,
    /// Incremented each time the table is saved.
    pub version: i64,
    pub table: Table,
}

fn find_row(txn: &ReadTxn, name: &TableName) -> Result<Option<TableRow>> {
    Ok(txn.get_table(name.catalog().as_str(), name.database().name(), name.name())?)
}

pub(super) fn build_not_found_error(name: &TableName) -> Error {
    Error::NotFound(Entity::Table, format!("table {name}"))
}

/// Returns the fields of `table` that listings include. A change to these fields must update the database's
/// listing.
fn build_summary(table: &Table) -> TableMeta {
    TableMeta {
        cat_name: table.cat_name.clone(),
        db_name: table.db_name.clone(),
        table_name: table.table_name.clone(),
        table_type: TableType::from_stored(table).name().into(),
        comments: table.parameters.get("comment").cloned(),
        owner_name: table.owner.clone(),
        owner_type: table.owner_type,
    }
}

impl StoredTable {
    pub fn from_row(TableRow { id, database_id, is_created_by_server, version, body }: TableRow) -> Result<Self> {
        let table = Table::decode(&body)?;
        let name = TableName::from_fields(&table.cat_name, &table.db_name, &table.table_name);
        Ok(Self { name, id, database_id, is_created_by_server, version, table })
    }

    pub fn find(txn: &ReadTxn, name: &TableName) -> Result<Option<Self>> {
        find_row(txn, name)?.map(Self::from_row).transpose()
    }

    pub fn load(txn: &ReadTxn, name: &TableName) -> Result<Self> {
        Self::find(txn, name)?.ok_or_else(|| build_not_found_error(name))
    }

    pub fn find_id(txn: &ReadTxn, name: &TableName) -> Result<Option<Id>> {
        Ok(find_row(txn, name)?.map(|row| row.id))
    }

    pub fn find_by_id(txn: &ReadTxn, id: Id) -> Result<Option<Self>> {
        txn.get_table_by_id(id)?.map(Self::from_row).transpose()
    }

    pub fn save(&mut self, txn: &WriteTxn) -> Result<()> {
        (self.table.cat_name, self.table.db_name, self.table.table_name) = self.name.to_fields();
        self.table.id = Some(self.id);
        self.version += 1;
        let table_columns = TableColumns {
            catalog: self.name.catalog().as_str(),
            database: self.name.database().name(),
            name: self.name.name(),
            table_type: self.table_type().name(),
            location: get_location(&self.table.sd),
        };
        let Self { id, database_id, is_created_by_server, version, .. } = *self;
        txn.put_summary(id, &build_summary(&self.table).encode())?;
        Ok(txn.put_table(
            &table_columns,
            &TableRow { id, database_id, is_created_by_server, version, body: self.table.encode() },
        )?)
    }

    /// Adds the table to its database's listing.
    pub fn add_to_listing(&self, txn: &WriteTxn) {
        let summary = build_summary(&self.table).encode();
        txn.add_table_listing_entry(self.database_id, self.id, self.name.name(), &summary);
    }

    pub fn remove_from_listing(&self, txn: &WriteTxn) {
        let summary = build_summary(&self.table).encode();
        txn.remove_table_listing_entry(self.database_id, self.id, self.name.name(), &summary);
    }

    /// Returns the table's location, or `None` for a view, regardless of its storage descriptor.
    pub fn location(&self) -> Option<Location> {
        get_location(&self.table.sd).filter(|_| !self.is_view()).map(Location::from_trusted)
    }

    pub fn columns(&self) -> &[FieldSchema] {
        get_columns(&self.table.sd)
    }

    /// Fails unless `name` is a column or partition key. Accepts any name if the table's SerDe derives its columns.
    pub fn check_has_column(&self, name: &str) -> Result<()> {
        if self.columns().is_empty()
            || self.columns().iter().chain(&self.table.partition_keys).any(|column| column.name == name)
        {
            return Ok(());
        }
        Err(Error::InvalidObject(format!("table {} has no column {name:?}", self.name)))
    }

    pub fn get_partition_keys(&self) -> Vec<Key<'_>> {
        self.table.partition_keys.iter().map(|key| Key { name: &key.name, kind: &key.r#type }).collect()
    }

    pub fn is_partitioned(&self) -> bool {
        !self.table.partition_keys.is_empty()
    }
}

/// Hive's sentinel for an absent write id. The field is always set, because clients compare the objects that they read
/// and wrote.
pub(super) const NO_WRITE_ID: i64 = -1;

/// Validates the storage descriptor of a table or partition, and normalizes it to its stored form.
pub(super) fn normalize_descriptor(descriptor: &mut StorageDescriptor, table: &TableName) -> Result<()> {
    if descriptor.serde_info.is_none() {
        return Err(Error::InvalidRequest(format!("a storage descriptor for {table} has no SerDe")));
    }
    if descriptor.cols.iter().any(|column| column.name.is_empty() || column.r#type.is_empty()) {
        return Err(Error::InvalidRequest(format!("a column for {table} has no name or no type")));
    }
    columns::fold_columns(&mut descriptor.cols);
    descriptor.sort_cols.iter_mut().for_each(|order| order.col = names::normalize(&order.col));
    descriptor.skewed_info.get_or_insert_default();
    descriptor.stored_as_sub_directories.get_or_insert(false);
    Ok(())
}

pub(super) fn get_location(descriptor: &Option<StorageDescriptor>) -> Option<&str> {
    descriptor.as_ref()?.location.as_deref()
}

pub(super) fn set_location(descriptor: &mut Option<StorageDescriptor>, location: Option<&Location>) {
    if let Some(descriptor) = descriptor {
        descriptor.location = location.map(|location| location.as_str().into());
    }
}

pub(super) fn get_columns(descriptor: &Option<StorageDescriptor>) -> &[FieldSchema] {
    descriptor.as_ref().map_or(&[], |descriptor| &descriptor.cols)
}
