//! Selects the options that `CREATE TABLE … LIKE` may inherit. The new table never shares the files of a table whose
//! location is stored in the metastore.

use super::bookkeeping::is_bookkeeping;
use super::format::TableFormat;
use super::table_type::{PURGE, is_view};
use super::{hive, paimon, spark};
use crate::flink::{Like, Table};
use crate::wire::hive::Table as HiveTable;

/// The properties that make Hive 4 delete an external table's files on a drop.
const PURGE_PROPERTIES: &[&str] = &[PURGE, "TRANSLATED_TO_EXTERNAL"];

/// Removes from `source`, which was loaded from `stored_table`, each option that refers to its files.
///
/// Connector options in Flink's Hive catalog are preserved, as in Flink, where LIKE declares a second table over the
/// same topic or directory, and dropping either table deletes no data.
pub fn prepare_source(
    stored_table: &HiveTable,
    source: &mut Table,
    like: &Like,
    is_target_in_hive_catalog: bool,
) -> Result<(), String> {
    let is_paimon = TableFormat::from_stored(stored_table) == TableFormat::Paimon;
    if is_view(stored_table) {
        return Err("LIKE requires a table, not a view".into());
    }
    if is_paimon || !is_target_in_hive_catalog {
        source.options.retain(|key, _| !paimon::is_location_option(key));
    }
    if is_paimon || !hive::has_hive_connector(source) {
        return Ok(());
    }
    if spark::has_placeholder_columns(stored_table) {
        return Err("only Spark can read the LIKE table's columns; create the copy with Spark".into());
    }
    if let Some(format) = hive::get_owning_format(stored_table).filter(|_| like.includes_options()) {
        return Err(format!("the LIKE table's options refer to its data in {format}; add (EXCLUDING OPTIONS)"));
    }
    // Spark finds no files without a `path`, so the copy of a data-source table is a native Hive table.
    source.options.retain(|key, _| {
        !(hive::is_location_option(key)
            || is_bookkeeping(key)
            || key.starts_with(spark::PROPERTY_PREFIX)
            || PURGE_PROPERTIES.contains(&key.as_str()))
    });
    Ok(())
}
