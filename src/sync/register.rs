//! Registers the tables of a filesystem-catalog warehouse in the metastore.
//!
//! Registered tables are external, so that no drop deletes their files. Paimon 0.9's client deletes
//! `<database location>/<table>` regardless, so a new database is located outside the registered warehouse. If that
//! path of an existing database contains the table, the property `PAIMON_REGISTERED` makes the server reject the drop.

use std::collections::HashSet;

use super::discover;
use super::round::resolve_location;
use super::syncer::Syncer;
use crate::catalog::{self, Catalog, DatabaseName, PAIMON_REGISTERED, TableName, WriteOptions};
use crate::lake::{Error, Result};
use crate::table::{TableFormat, names, paimon};
use crate::warehouse::Location;
use crate::wire::hive::{Database, PaimonDrift, PaimonTable, PrincipalType, Table};

impl Syncer {
    /// Returns the metastore's Paimon tables and the unregistered tables of `warehouse`, sorted by name.
    pub fn list_tables(&self, catalog: &Catalog, warehouse: Option<&str>) -> Result<Vec<PaimonTable>> {
        let stored_tables = catalog.list_tables_by_format(TableFormat::Paimon)?;
        let mut tables: Vec<_> = stored_tables
            .iter()
            .map(|version| version.name.to_fields())
            .map(|(cat_name, db_name, table_name)| PaimonTable { cat_name, db_name, table_name, ..Default::default() })
            .collect();
        if let Some(warehouse) = warehouse {
            let warehouse = catalog.parse_search_location(warehouse)?;
            // A table is identified by its directory, since it may have been renamed.
            let roots = stored_tables.iter().filter_map(|version| resolve_location(catalog, version).ok());
            let registered_roots: HashSet<_> = roots.map(|root| root.with_canonical_scheme()).collect();
            let mut discovered_tables =
                self.run_with_timeout(move |storage| discover::list_tables(&storage.open_path(&warehouse)?))?;
            discovered_tables.retain(|table| {
                !registered_roots.contains(&Location::from_trusted(&table.location).with_canonical_scheme())
            });
            tables.extend(discovered_tables.into_iter().map(|table| PaimonTable {
                cat_name: None,
                db_name: table.database,
                table_name: table.table,
                unregistered_location: Some(table.location),
                registration_error: table.error.as_ref().map(Error::to_string),
            }));
        }
        tables.sort_by(|left, right| (&left.db_name, &left.table_name).cmp(&(&right.db_name, &right.table_name)));
        Ok(tables)
    }

    /// Creates table `name` for the files at `location`, and syncs it. If `is_dry_run` is set, only validates the
    /// request.
    pub fn register_table(
        &self,
        catalog: &Catalog,
        name: &TableName,
        location: &str,
        is_dry_run: bool,
    ) -> Result<PaimonDrift> {
        names::validate_name("database", name.database().name())?;
        names::validate_name("table", name.name())?;
        match catalog.get_table_version(name) {
            Err(catalog::Error::NotFound(..)) => {}
            Ok(_) => {
                return Err(Error::Rejected(format!("{location} is not registered: another table has the same name")));
            }
            Err(error) => return Err(error.into()),
        }
        let location = catalog.parse_search_location(location)?;
        let table_location = location.clone();
        let table = self.run_with_timeout(move |storage| {
            let directory = storage.open_table(&table_location)?;
            Ok(paimon::build_table(&directory.read_latest_schema()?, directory.as_str(), true))
        })?;
        if is_dry_run {
            return Ok(PaimonDrift { is_new: true, ..Default::default() });
        }

        let database_location = ensure_database(catalog, name.database(), &location)?;
        let (cat_name, db_name, table_name) = name.to_fields();
        let mut table = Table { cat_name, db_name, table_name, owner: Some(catalog.caller().user.clone()), ..table };
        if is_within(&canonicalize(catalog, &location), &canonicalize(catalog, &database_location.join(name.name()))) {
            table.parameters.insert(PAIMON_REGISTERED.into(), "true".into());
        }
        catalog.create_table(
            table,
            Default::default(),
            WriteOptions { skip_statistics: true, ..WriteOptions::default() },
        )?;
        Ok(PaimonDrift { is_new: true, ..self.sync_table(catalog, name, false)? })
    }
}

/// Creates the database if it is absent. Returns the database's location.
fn ensure_database(catalog: &Catalog, name: &DatabaseName, table: &Location) -> Result<Location> {
    if let Err(catalog::Error::NotFound(..)) = catalog.get_database(name) {
        let database = Database {
            name: name.name().into(),
            cat_name: Some(name.catalog().to_string()),
            location_uri: Some(choose_database_parent(catalog, table).join(&format!("{}.db", name.name())).into()),
            owner_name: Some(catalog.caller().user.clone()),
            owner_type: Some(PrincipalType::USER),
            ..Default::default()
        };
        match catalog.create_database(database) {
            Ok(()) | Err(catalog::Error::AlreadyExists(..)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let database = catalog.get_database(name)?.decode().map_err(catalog::Error::from)?;
    Ok(Location::from_trusted(database.location_uri.unwrap_or_default()))
}

/// Returns the server's warehouse root, or a sibling of the warehouse of `table` if that warehouse contains the root.
fn choose_database_parent(catalog: &Catalog, table: &Location) -> Location {
    let server_root = catalog.warehouse().root();
    let Some(warehouse) = table.parent().and_then(|database| database.parent()) else { return server_root.clone() };
    match warehouse.parent() {
        _ if !is_within(&canonicalize(catalog, server_root), &canonicalize(catalog, &warehouse)) => server_root.clone(),
        Some(parent) => parent.join(&format!("{}-managed", warehouse.name())),
        // A bucket's root has no sibling.
        None => warehouse.join("managed"),
    }
}

fn canonicalize(catalog: &Catalog, location: &Location) -> Location {
    catalog.warehouse().canonicalize(location).map_or_else(|_| location.clone(), Location::from)
}

fn is_within(location: &Location, ancestor: &Location) -> bool {
    location.with_canonical_scheme().relative_to(&ancestor.with_canonical_scheme()).is_some()
}
