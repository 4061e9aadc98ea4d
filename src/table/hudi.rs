//! Hudi's tables, as Spark or Hudi's Hive sync registers them.
//!
//! Both store Hive's columns. Spark's properties, if present, also have the case of the names and the exact types.

use super::capabilities::Capabilities;
use super::properties::get_input_format;
use super::spark;
use crate::wire::hive::Table;

/// Hudi's Hive sync registers columns and partition directories as Hive does.
pub(super) const CAPABILITIES: Capabilities = Capabilities::HIVE;
/// The packages of Hudi's input formats, current and former.
const PACKAGES: [&str; 2] = ["org.apache.hudi.", "com.uber.hoodie."];

pub(super) fn is_hudi_table(stored_table: &Table) -> bool {
    let input_format = get_input_format(stored_table);
    spark::has_provider(stored_table, "hudi") || PACKAGES.iter().any(|package| input_format.starts_with(package))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::TableDefinition;
    use crate::table::fixtures::{build_table, format_columns, set_input_format};
    use crate::wire::hive::FieldSchema;

    #[test]
    fn the_input_format_identifies_a_table_without_a_provider() {
        let is_recognized = |class_name| is_hudi_table(&set_input_format(build_table(&[]), class_name));
        assert!(is_recognized("org.apache.hudi.hadoop.HoodieParquetInputFormat"));
        assert!(is_recognized("com.uber.hoodie.hadoop.realtime.HoodieRealtimeInputFormat"));
        assert!(!is_recognized("org.apache.hadoop.mapred.TextInputFormat"));
    }

    /// Reads a table as Hudi's Hive sync registers it, with Spark's schema in two parts.
    fn read_synced_table(spark_partition_key: Option<&str>) -> TableDefinition {
        let mut table = build_table(&[
            (spark::PROVIDER, "hudi"),
            ("spark.sql.sources.schema.numParts", "2"),
            ("spark.sql.sources.schema.part.0", r#"{"fields":[{"name":"Id","type":"inte"#),
            ("spark.sql.sources.schema.part.1", r#"ger"},{"name":"Day","type":"date"}]}"#),
        ]);
        table.parameters.extend(spark_partition_key.map(|key| (format!("{}.partCol.0", spark::SCHEMA), key.into())));
        table.partition_keys = vec![FieldSchema { name: "day".into(), r#type: "date".into(), comment: None }];
        table.sd.get_or_insert_default().location = Some("file:/t".into());
        TableDefinition::from_stored(&table)
    }

    #[test]
    fn the_definition_has_the_spark_columns_and_partition_keys() {
        for spark_partition_key in [Some("Day"), None] {
            let table = read_synced_table(spark_partition_key);
            assert_eq!(format_columns(&table.schema), "Id INT, Day DATE");
            assert_eq!(table.schema.partition_keys, ["Day"]);
            assert_eq!(table.location.as_deref(), Some("file:/t"));
            assert!(table.schema.options.keys().all(|key| !key.starts_with(spark::SCHEMA)));
        }
    }

    #[test]
    fn an_inconsistent_spark_schema_falls_back_to_the_hive_columns() {
        let table = read_synced_table(Some("missing"));
        assert_eq!(format_columns(&table.schema), "id INT, day DATE");
        assert_eq!(table.schema.partition_keys, ["day"]);
    }
}
