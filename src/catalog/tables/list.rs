//! Lists a database's tables. The listing of a nonexistent database is empty.

use std::collections::HashSet;

use super::TableType;
use crate::catalog::databases::list_matching_names;
use crate::catalog::{Catalog, CatalogName, DatabaseName, Result};
use crate::filter::{Pattern, TableAttributes, TableFilter};
use crate::store::{ListingKey, ListingVisitor, ReadTxn, Workload};
use crate::wire::hive::{Table, TableMeta};
use crate::wire::{Codec, Fragment, ListBuilder, Spliced};

fn for_each_name(
    txn: &ReadTxn,
    database: &DatabaseName,
    pattern: &Pattern,
    mut visit: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let (catalog, database) = (database.catalog().as_str(), database.name());
    let Some(row) = txn.get_database(catalog, database)? else { return Ok(()) };
    txn.for_each_listing_entry(
        ListingKey::TableNames(row.id),
        |emit| txn.for_each_table_name(catalog, database, |name| emit(name, &[])),
        |name, _| if pattern.matches(name) { visit(name) } else { Ok(()) },
    )
}

/// Visits the name and the encoded summary of each matching table. An empty `types` matches any type.
fn for_each_summary(
    txn: &ReadTxn,
    database: &DatabaseName,
    (pattern, types): (&Pattern, &[String]),
    mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let (catalog, database) = (database.catalog().as_str(), database.name());
    let Some(row) = txn.get_database(catalog, database)? else { return Ok(()) };
    let types = HashSet::<_>::from_iter(types.iter().map(Codec::encode));
    let scan_summaries = |emit: &mut ListingVisitor<_>| txn.for_each_summary(catalog, database, emit);
    txn.for_each_listing_entry(ListingKey::TableSummaries(row.id), scan_summaries, |name, summary| {
        let is_of_type = types.is_empty() || types.contains(TableMeta::TABLE_TYPE_FIELD.find_value(summary)?);
        if is_of_type && pattern.matches(name) { visit(name, summary) } else { Ok(()) }
    })
}

pub fn list_table_names(txn: &ReadTxn, database: &DatabaseName, pattern: &Pattern) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for_each_name(txn, database, pattern, |name| {
        names.push(name.into());
        Ok(())
    })?;
    Ok(names)
}

impl Catalog {
    pub fn list_table_names(
        &self,
        database: &DatabaseName,
        pattern: &Pattern,
        table_type: Option<String>,
    ) -> Result<Spliced<Vec<String>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut names = ListBuilder::default();
            let mut push_name = |name: &str| Ok(names.push_str(name)?);
            match table_type.as_slice() {
                [] => for_each_name(txn, database, pattern, push_name)?,
                types => for_each_summary(txn, database, (pattern, types), |name, _| push_name(name))?,
            }
            Ok(names.finish())
        })
    }

    pub fn list_table_names_by_filter(&self, database: &DatabaseName, filter: &TableFilter) -> Result<Vec<String>> {
        self.read(|txn| {
            self.load_catalog(txn, database.catalog())?;
            let mut names = Vec::new();
            txn.for_each_table(database.catalog().as_str(), database.name(), |body| {
                self.caller.cancellation.fail_if_cancelled()?;
                // Skip decoding the storage descriptor: it is most of the table's size, and no filter reads it.
                let table: Table = Fragment::decode(&Fragment::copy_without(body, &[Table::SD_FIELD.id])?)?;
                let attributes = TableAttributes {
                    name: &table.table_name,
                    table_type: TableType::from_stored(&table).name(),
                    owner: table.owner.as_deref(),
                    last_access_time: table.last_access_time,
                    parameters: &table.parameters,
                };
                names.extend(filter.matches(&attributes).then_some(table.table_name));
                Result::<()>::Ok(())
            })?;
            Ok(names)
        })
    }

    /// Returns a summary of each matching table. An empty `types` matches any type.
    pub fn list_table_summaries(
        &self,
        catalog: &CatalogName,
        databases: &Pattern,
        tables: &Pattern,
        types: &[String],
    ) -> Result<Spliced<Vec<TableMeta>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut summaries = ListBuilder::default();
            for database in list_matching_names(txn, catalog, databases)? {
                for_each_summary(txn, &catalog.database(&database), (tables, types), |_, summary| {
                    self.caller.cancellation.fail_if_cancelled()?;
                    Ok(summaries.push_with(|out| out.write_raw(summary))?)
                })?;
            }
            Ok(summaries.finish())
        })
    }
}
