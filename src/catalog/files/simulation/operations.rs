//! The operations that the simulation runs, and how each is sent to a catalog.

use std::collections::BTreeMap;

use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{
    AddOptions, Catalog, CatalogName, DatabaseName, DropSelector, PartitionKey, Result, TableName, WriteOptions,
};
use crate::store::ReadTxn;
use crate::warehouse::Location;
use crate::wire::hive::{Database, FieldSchema, Partition, SerDeInfo, StorageDescriptor, Table};

/// The set of names is small, so that names are reused frequently.
pub const TABLE_NAMES: [&str; 4] = ["a", "b", "c", "d"];
pub const DAYS: [&str; 3] = ["1", "2", "3"];

pub type Name = &'static str;

#[derive(Clone, Debug, PartialEq)]
pub enum TableKind {
    /// A managed table at its default location.
    Unpartitioned,
    Partitioned,
    /// An external table with its own rows, in a new directory that may be under a managed table's directory.
    External(Location),
    /// An external table at the location of an existing managed table.
    Reader(Location),
    /// A managed table at the location of an existing external table.
    ManagedOverExternal(Location),
}

#[derive(Clone, Debug)]
pub enum Operation {
    CreateDatabase,
    DropDatabase,
    CreateTable(Name, TableKind),
    DropTable { name: Name, purge: bool },
    RenameTable(Name, Name),
    RestoreTable(Name),
    Truncate { name: Name, purge: bool },
    AddPartition(Name, Name),
    DropPartitions { name: Name, days: Vec<Name>, purge: bool },
    RenamePartition(Name, Name, Name),
    ExchangePartition { source: Name, target: Name, day: Name },
}

fn get_database_name() -> DatabaseName {
    CatalogName::or_default(None).database("db")
}

fn get_table_name(name: Name) -> TableName {
    get_database_name().table(name)
}

fn build_descriptor(location: Option<&Location>) -> Option<StorageDescriptor> {
    let (cols, location) = (vec![build_column("id")], location.map(|location| location.as_str().into()));
    Some(StorageDescriptor { cols, location, serde_info: Some(SerDeInfo::default()), ..Default::default() })
}

fn build_column(name: &str) -> FieldSchema {
    FieldSchema { name: name.into(), r#type: "string".into(), ..Default::default() }
}

fn build_table(name: Name, kind: &TableKind) -> Table {
    let (table_type, location) = match kind {
        TableKind::Unpartitioned | TableKind::Partitioned => ("MANAGED_TABLE", None),
        TableKind::ManagedOverExternal(location) => ("MANAGED_TABLE", Some(location)),
        TableKind::External(location) | TableKind::Reader(location) => ("EXTERNAL_TABLE", Some(location)),
    };
    // With two keys, each partition has a parent directory to create and prune.
    let keys = if *kind == TableKind::Partitioned { &["day", "hour"][..] } else { &[] };
    Table {
        db_name: "db".into(),
        table_name: name.into(),
        table_type: Some(table_type.into()),
        sd: build_descriptor(location),
        partition_keys: keys.iter().copied().map(build_column).collect(),
        ..Default::default()
    }
}

fn build_partition(name: Name, day: Name) -> Partition {
    let (db_name, table_name, values) = ("db".into(), name.into(), vec![day.into(), "0".into()]);
    Partition { db_name, table_name, values, sd: build_descriptor(None), ..Default::default() }
}

/// Returns the location of table `name`, or of its partition `day`.
pub fn get_location(catalog: &Catalog, name: Name, day: Option<Name>) -> Location {
    let read_location = |txn: &ReadTxn| {
        let table = StoredTable::load(txn, &get_table_name(name))?;
        match day {
            Some(day) => {
                Ok(table.load_partition(txn, &PartitionKey::Values(build_partition(name, day).values))?.location)
            }
            None => Ok(table.location()),
        }
    };
    catalog.read(read_location).unwrap().unwrap()
}

impl Operation {
    pub fn send(&self, catalog: &Catalog) -> Result<()> {
        let build_options = |purge: bool| WriteOptions { purge, ..WriteOptions::default() };
        match *self {
            Self::CreateDatabase => catalog.create_database(Database { name: "db".into(), ..Default::default() }),
            Self::DropDatabase => catalog.drop_database(&get_database_name(), true, true),
            Self::CreateTable(name, ref kind) => {
                catalog.create_table(build_table(name, kind), Default::default(), build_options(false))
            }
            Self::DropTable { name, purge } => catalog.drop_table(&get_table_name(name), true, &build_options(purge)),
            Self::RenameTable(name, new_name) => {
                catalog.run_operation(
                    WriteAction::AlterTable,
                    &[WriteObject::Table(&get_table_name(name))],
                    |attempt| {
                        // The table is read in the same transaction, so that a paused rename cannot write a stale
                        // location.
                        let old_table = StoredTable::load(attempt.txn, &get_table_name(name))?;
                        attempt
                            .replace_table(
                                &old_table,
                                &get_table_name(new_name),
                                old_table.table.clone(),
                                &build_options(false),
                            )
                            .map(drop)
                    },
                )
            }
            Self::RestoreTable(name) => catalog.undrop_table(&get_table_name(name)).map(drop),
            Self::Truncate { name, purge } => {
                catalog.truncate_table(&get_table_name(name), None, &build_options(purge))
            }
            Self::AddPartition(name, day) => {
                let options = AddOptions { if_absent: false, with_result: false };
                catalog
                    .add_partitions(
                        &get_table_name(name),
                        &build_partition(name, day).into(),
                        options,
                        &build_options(false),
                    )
                    .map(drop)
            }
            Self::DropPartitions { name, ref days, purge } => {
                let selector = DropSelector::Names {
                    names: days.iter().map(|day| format!("day={day}/hour=0")).collect(),
                    if_exists: false,
                };
                catalog.drop_partitions(&get_table_name(name), &selector, true, false, &build_options(purge)).map(drop)
            }
            Self::RenamePartition(name, day, new_day) => catalog.rename_partition(
                &get_table_name(name),
                build_partition(name, day).values,
                build_partition(name, new_day),
            ),
            Self::ExchangePartition { source, target, day } => {
                let spec = BTreeMap::from([("day".into(), day.into())]);
                catalog.exchange_partitions(&spec, &get_table_name(source), &get_table_name(target)).map(drop)
            }
        }
    }

    /// Returns whether this operation moves or deletes the rows of `partition` in `table`.
    pub fn affects(&self, table: Name, partition: Option<Name>) -> bool {
        match *self {
            Self::DropDatabase => true,
            Self::DropTable { name, .. } | Self::RenameTable(name, _) | Self::Truncate { name, .. } => name == table,
            Self::DropPartitions { name, ref days, .. } => {
                name == table && partition.is_some_and(|day| days.contains(&day))
            }
            Self::RenamePartition(name, day, _) | Self::ExchangePartition { source: name, day, .. } => {
                name == table && partition == Some(day)
            }
            Self::CreateDatabase | Self::CreateTable(..) | Self::RestoreTable(_) | Self::AddPartition(..) => false,
        }
    }

    pub fn is_delete(&self) -> bool {
        matches!(
            self,
            Self::DropDatabase | Self::DropTable { .. } | Self::Truncate { .. } | Self::DropPartitions { .. }
        )
    }

    pub fn is_move(&self) -> bool {
        matches!(self, Self::RenameTable(..) | Self::RenamePartition(..) | Self::ExchangePartition { .. })
    }
}
