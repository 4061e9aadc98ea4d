//! Delta Lake's tables, which Spark and Trino register as Spark data-source tables.
//!
//! The transaction log defines the schema. The metastore has a copy in Spark's properties only if Spark sets
//! `spark.databricks.delta.catalog.update.enabled`, and that copy lists partition keys as ordinary columns.

use super::capabilities::Capabilities;
use super::spark;
use crate::wire::hive::Table;

/// Delta's clients rely on the metastore to move and delete a managed table's directory.
pub(super) const CAPABILITIES: Capabilities = Capabilities::HIVE;

pub(super) fn is_delta_table(stored_table: &Table) -> bool {
    spark::has_provider(stored_table, "delta")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::TableDefinition;
    use crate::table::fixtures::{build_table, format_columns};
    use crate::wire::hive::FieldSchema;

    #[test]
    fn the_provider_is_case_insensitive() {
        assert!(is_delta_table(&build_table(&[("spark.sql.sources.provider", "DELTA")])));
        assert!(!is_delta_table(&build_table(&[("spark.sql.sources.provider", "parquet")])));
    }

    /// Reads an external table as Spark registers it, with a placeholder column and location.
    fn read_external_table(schema_json: Option<&str>) -> TableDefinition {
        let mut table = build_table(&[(spark::PROVIDER, "delta"), ("EXTERNAL", "TRUE")]);
        table.parameters.extend(schema_json.map(|json| (spark::SCHEMA.into(), json.into())));
        let descriptor = table.sd.get_or_insert_default();
        descriptor.cols = vec![FieldSchema { name: "col".into(), r#type: "array<string>".into(), comment: None }];
        descriptor.location = Some("file:/db/t-__PLACEHOLDER__".into());
        spark::set_path(&mut table, "s3a://lake/t".into());
        TableDefinition::from_stored(&table)
    }

    #[test]
    fn the_definition_has_the_spark_schema_and_path() {
        let table = read_external_table(Some(r#"{"fields":[{"name":"orderId","type":"long","nullable":false}]}"#));
        assert_eq!(format_columns(&table.schema), "orderId BIGINT NOT NULL");
        assert_eq!(table.location.as_deref(), Some("s3a://lake/t"));
        let ddl = table.to_ddl();
        assert!(!ddl.contains("PLACEHOLDER") && !ddl.contains(spark::SCHEMA), "{ddl}");
    }

    #[test]
    fn a_table_without_a_readable_schema_has_no_columns() {
        for schema_json in [None, Some(r#"{"type":"struct","fields":[]}"#), Some("{"), Some("[]")] {
            assert_eq!(format_columns(&read_external_table(schema_json).schema), "", "{schema_json:?}");
        }
        assert_eq!(read_external_table(Some("{")).schema.options[spark::SCHEMA], "{");
    }
}
