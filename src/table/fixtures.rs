//! Builders for the unit tests.

use crate::wire::hive::{FieldSchema, StorageDescriptor, Table};

/// Builds a managed table `db.t` with `properties` and the single column `id`.
pub fn build_table(properties: &[(&str, &str)]) -> Table {
    let cols = vec![FieldSchema { name: "id".into(), r#type: "int".into(), comment: None }];
    Table {
        db_name: "db".into(),
        table_name: "t".into(),
        table_type: Some("MANAGED_TABLE".into()),
        sd: Some(StorageDescriptor { cols, ..Default::default() }),
        parameters: properties.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        ..Default::default()
    }
}

pub fn set_input_format(mut table: Table, class_name: &str) -> Table {
    table.sd.get_or_insert_default().input_format = Some(class_name.into());
    table
}

/// Formats the columns of `schema` as `name TYPE, …`.
pub fn format_columns(schema: &crate::flink::Table) -> String {
    let columns = schema.columns.iter().map(|column| format!("{} {:#}", column.name, column.data_type().unwrap()));
    columns.collect::<Vec<_>>().join(", ")
}
