//! Reads tables and their columns.

use std::collections::HashSet;

use super::{StoredTable, build_not_found_error, find_row, list_table_names};
use crate::catalog::databases::{StoredDatabase, list_matching_names};
use crate::catalog::{Catalog, DatabaseName, Projection, Result, TableName};
use crate::filter::Pattern;
use crate::store::Workload;
use crate::wire::hive::{FieldSchema, Table};
use crate::wire::{Codec, Encoded, ListBuilder, Spliced};

impl Catalog {
    pub fn get_table(&self, name: &TableName) -> Result<Encoded<Table>> {
        self.look_up(|txn| {
            Ok(Encoded::from_bytes_unchecked(find_row(txn, name)?.ok_or_else(|| build_not_found_error(name))?.body))
        })
    }

    /// Returns the existing tables in `names`, or all tables if it is `None`, that match `pattern`. Hive 4 also lists
    /// tables through this call, with a pattern as the `database` name.
    pub fn get_tables(
        &self,
        database: &DatabaseName,
        names: Option<Vec<String>>,
        pattern: &Pattern,
        projection: &Projection,
    ) -> Result<Spliced<Vec<Table>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let databases = match database.name().contains(['*', '|']) {
                true => list_matching_names(txn, database.catalog(), &Pattern::new(database.name())?)?,
                false => vec![StoredDatabase::load(txn, database)?.database.name],
            };
            let mut tables = ListBuilder::default();
            for database in databases.iter().map(|name| database.catalog().database(name)) {
                let names = names.clone().map_or_else(|| list_table_names(txn, &database, pattern), Ok)?;
                let names: Vec<_> = names.iter().map(|name| database.table(name)).collect();
                let mut seen_names = HashSet::new();
                let names =
                    names.iter().map(TableName::name).filter(|name| pattern.matches(name) && seen_names.insert(*name));
                txn.for_each_named_table(
                    database.catalog().as_str(),
                    database.name(),
                    &Vec::from_iter(names),
                    |row| {
                        self.caller.cancellation.fail_if_cancelled()?;
                        let projected_body =
                            (!projection.is_identity()).then(|| projection.project_table(Table::decode(&row.body)?));
                        let projected_body = projected_body.transpose()?;
                        Result::<()>::Ok(
                            tables.push_with(|out| out.write_raw(projected_body.as_ref().unwrap_or(&row.body)))?,
                        )
                    },
                )?;
            }
            Ok(tables.finish())
        })
    }

    /// Returns the stored columns, regardless of the SerDe, followed by the partition keys if `with_keys` is set.
    pub fn get_columns(&self, name: &TableName, with_keys: bool) -> Result<Vec<FieldSchema>> {
        let stored_table = self.look_up(|txn| StoredTable::load(txn, name))?;
        let keys = stored_table.table.partition_keys.iter().filter(|_| with_keys);
        Ok(stored_table.columns().iter().chain(keys).cloned().collect())
    }

    /// Returns the materialized views that are enabled for query rewriting.
    pub fn list_rewritable_views(&self) -> Result<Vec<(TableName, Table)>> {
        let rows = self.read(|txn| Ok(txn.list_materialized_views()?))?;
        let mut views = rows.into_iter().map(StoredTable::from_row).collect::<Result<Vec<_>>>()?;
        views.retain(|view| view.table.rewrite_enabled == Some(true));
        Ok(views.into_iter().map(|view| (view.name, view.table)).collect())
    }
}
