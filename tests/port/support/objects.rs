//! Builders for test objects, and wrappers for common calls.

use skep::wire::hive::{Database, FieldSchema, Partition, StorageDescriptor, Table};
use skep::wire::{Client, ClientError, calls};

pub fn to_strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

/// Parses `name type; name type`.
pub fn parse_columns(text: &str) -> Vec<FieldSchema> {
    let pairs = text.split(';').filter_map(|column| column.trim().split_once(' '));
    pairs
        .map(|(name, column_type)| FieldSchema { name: name.into(), r#type: column_type.into(), comment: None })
        .collect()
}

/// Builds a managed table. `name` is `database.table`.
pub fn build_table(name: &str, columns: &str, partition_columns: &str) -> Table {
    let (db_name, table_name) = name.rsplit_once('.').unwrap();
    Table {
        db_name: db_name.into(),
        table_name: table_name.into(),
        sd: Some(StorageDescriptor {
            cols: parse_columns(columns),
            serde_info: Some(Default::default()),
            ..Default::default()
        }),
        partition_keys: parse_columns(partition_columns),
        ..Default::default()
    }
}

/// Builds a partition at its default location.
pub fn build_partition(table: &Table, values: &[&str]) -> Partition {
    Partition {
        db_name: table.db_name.clone(),
        table_name: table.table_name.clone(),
        values: to_strings(values),
        sd: table.sd.clone().map(|sd| StorageDescriptor { location: None, ..sd }),
        ..Default::default()
    }
}

pub fn create_database(client: &mut Client, name: &str) {
    client.call(&calls::CreateDatabase { database: Database { name: name.into(), ..Default::default() } }).unwrap();
}

pub fn create_table(client: &mut Client, table: &Table) {
    client.call(&calls::CreateTable { table: table.clone() }).unwrap();
}

pub fn get_table(client: &mut Client, name: &str) -> Result<Table, ClientError> {
    let (db_name, table_name) = name.rsplit_once('.').unwrap();
    client.call(&calls::GetTable { db_name: db_name.into(), table_name: table_name.into() })
}

pub fn get_partitions(client: &mut Client, name: &str) -> Result<Vec<Partition>, ClientError> {
    let (db_name, table_name) = name.rsplit_once('.').unwrap();
    client.call(&calls::GetPartitions { db_name: db_name.into(), table_name: table_name.into(), limit: -1 })
}

/// Adds `partition_count` partitions to `table`, with the values 0 to `partition_count - 1`.
pub fn add_partitions(client: &mut Client, table: &Table, partition_count: usize) {
    let partitions = (0..partition_count).map(|number| build_partition(table, &[&number.to_string()])).collect();
    client.call(&calls::AddPartitions { partitions }).unwrap();
}

pub fn alter_table(client: &mut Client, name: &str, edit: impl FnOnce(&mut Table)) {
    let mut table = get_table(client, name).unwrap();
    let (db_name, table_name) = (table.db_name.clone(), table.table_name.clone());
    edit(&mut table);
    client.call(&calls::AlterTable { db_name, table_name, table }).unwrap();
}
