//! Classifies a table by its format, and dispatches to that format's module.

use super::capabilities::Capabilities;
use super::properties::STORAGE_HANDLER;
use super::table_type::is_view;
use super::{delta, flink, hive, hudi, iceberg, paimon, spark, trino};
use crate::flink::{Table, ValidationError};
use crate::wire::hive::Table as HiveTable;

/// The properties that name the connector or storage handler through which engines access a table's data.
pub const CONNECTOR_PROPERTIES: [&str; 2] = [flink::CONNECTOR, STORAGE_HANDLER];

/// The system that defines a table's schema and data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    Hive,
    /// The schema is in `flink.` properties, and the connector locates the data.
    Flink,
    /// The options are in `flink.` properties, but the storage descriptor has columns, or there is no schema at all.
    FlinkHybrid,
    Paimon,
    Iceberg,
    /// A Spark data source other than Delta and Hudi.
    Spark,
    Delta,
    Hudi,
    TrinoView,
}

impl TableFormat {
    /// Detects the format of `stored_table`. The order of the checks matters, because Spark's provider property also
    /// appears on Paimon, Iceberg, Delta and Hudi tables.
    pub fn from_stored(stored_table: &HiveTable) -> Self {
        match stored_table {
            _ if paimon::is_paimon_table(stored_table) => Self::Paimon,
            _ if iceberg::is_iceberg_table(stored_table) => Self::Iceberg,
            _ if flink::has_schema_in_properties(stored_table) => Self::Flink,
            _ if flink::has_options_in_properties(stored_table) => Self::FlinkHybrid,
            _ if trino::is_trino_view(stored_table) => Self::TrinoView,
            _ if delta::is_delta_table(stored_table) => Self::Delta,
            _ if hudi::is_hudi_table(stored_table) => Self::Hudi,
            _ if spark::get_provider(stored_table).is_some() => Self::Spark,
            _ => Self::Hive,
        }
    }

    pub fn capabilities(self) -> Capabilities {
        match self {
            Self::Hive | Self::FlinkHybrid => Capabilities::HIVE,
            Self::Flink => flink::CAPABILITIES,
            Self::Paimon => paimon::CAPABILITIES,
            Self::Iceberg => iceberg::CAPABILITIES,
            Self::Spark => spark::CAPABILITIES,
            Self::Delta => delta::CAPABILITIES,
            Self::Hudi => hudi::CAPABILITIES,
            Self::TrinoView => trino::CAPABILITIES,
        }
    }

    /// Whether the table's own files define its columns and data files.
    pub fn is_self_describing(self) -> bool {
        self.capabilities().is_self_describing
    }

    /// Whether Flink's Hive catalog reads and writes the table as `flink.` properties.
    pub fn is_flink(self) -> bool {
        matches!(self, Self::Flink | Self::FlinkHybrid)
    }

    /// Whether the engine stores its own schema in the metastore, which overrides Hive's columns.
    pub fn has_engine_schema(self) -> bool {
        matches!(self, Self::Delta | Self::Hudi | Self::TrinoView)
    }

    /// Reads `stored_table`, which has this format, as Flink's Hive catalog does.
    pub fn read_schema(self, stored_table: &HiveTable) -> Result<Table, ValidationError> {
        if self.is_flink() { flink::read_schema(stored_table) } else { Ok(hive::read_schema(stored_table)) }
    }

    /// Fails if SET or RESET must not name the option `key` of `stored_table`, which has this format.
    pub fn check_option_key(self, stored_table: &HiveTable, key: &str) -> Result<(), String> {
        if self.is_flink() {
            flink::check_option_key(stored_table, key)
        } else {
            hive::check_option_key(stored_table, key)
        }
    }

    /// Replaces the schema of `stored_table`, which has this format, as Flink's Hive catalog does.
    pub fn write_schema(self, stored_table: &mut HiveTable, schema: &Table) -> Result<(), String> {
        match (self.is_flink(), hive::has_hive_connector(schema)) {
            (true, false) => {
                flink::write_schema(stored_table, schema);
                Ok(())
            }
            (false, true) => hive::write_schema(stored_table, schema),
            _ => Err("its connector cannot change to or from 'hive'; create a new table".into()),
        }
    }
}

/// The format categories by which the web pages and metrics label and count tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TableCategory {
    Flink,
    Paimon,
    Iceberg,
    Hive,
    View,
}

impl TableCategory {
    pub(super) fn new(format: TableFormat, stored_table: &HiveTable) -> Self {
        match format {
            _ if is_view(stored_table) => Self::View,
            TableFormat::Flink | TableFormat::FlinkHybrid => Self::Flink,
            TableFormat::Paimon => Self::Paimon,
            TableFormat::Iceberg => Self::Iceberg,
            TableFormat::Hive
            | TableFormat::Spark
            | TableFormat::Delta
            | TableFormat::Hudi
            | TableFormat::TrinoView => Self::Hive,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flink => "Flink",
            Self::Paimon => "Paimon",
            Self::Iceberg => "Iceberg",
            Self::Hive => "Hive",
            Self::View => "View",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::fixtures::{build_table, set_input_format};

    #[test]
    fn a_specific_format_takes_precedence_over_the_spark_provider() {
        let build_spark_table = |provider| build_table(&[("spark.sql.sources.provider", provider)]);
        let providers = [
            ("hive", TableFormat::Hive),
            ("csv", TableFormat::Spark),
            ("delta", TableFormat::Delta),
            ("hudi", TableFormat::Hudi),
        ];
        for (provider, expected) in providers {
            assert_eq!(TableFormat::from_stored(&build_spark_table(provider)), expected);
        }
        let table = set_input_format(build_spark_table("paimon"), "org.apache.paimon.hive.mapred.PaimonInputFormat");
        assert_eq!(TableFormat::from_stored(&table), TableFormat::Paimon);
    }

    #[test]
    fn flink_properties_beside_hive_columns_are_hybrid() {
        let mut table = build_table(&[("flink.connector", "kafka"), ("flink.schema.0.name", "id")]);
        assert_eq!(TableFormat::from_stored(&table), TableFormat::FlinkHybrid);
        table.sd.get_or_insert_default().cols.clear();
        assert_eq!(TableFormat::from_stored(&table), TableFormat::Flink);
    }
}
