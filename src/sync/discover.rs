//! Finds the tables of a filesystem-catalog warehouse: `<warehouse>/<database>.db/<table>`.

use std::collections::BTreeMap;

use crate::lake::paimon::TableDirectory;
use crate::lake::{Error, Result, StoragePath};
use crate::warehouse::for_each_location;

/// A table's directory, with the lower-case names that it would have in the metastore.
pub(super) struct DiscoveredTable {
    pub database: String,
    pub table: String,
    pub location: String,
    /// The error that prevents the table from being registered under these names.
    pub error: Option<Error>,
}

/// Returns every table of `warehouse`, sorted by name. A database that cannot be listed appears as one table named
/// `*`, with the error.
pub(super) fn list_tables(warehouse: &StoragePath) -> Result<Vec<DiscoveredTable>> {
    let mut databases = warehouse.list_names()?;
    databases.retain(|name| name.ends_with(".db"));
    if databases.is_empty() {
        return Err(Error::Rejected(format!(
            "{} is not a Paimon warehouse that is accessible to the server: it has no directory named *.db",
            warehouse.as_str()
        )));
    }
    let mut discovered_tables = Vec::new();
    for names in group_by_lower_case(databases) {
        let mut tables_by_directory: Vec<_> = names.iter().map(|name| list_database_tables(warehouse, name)).collect();
        tables_by_directory.retain(|tables| !tables.is_empty());
        let collision_error = (tables_by_directory.len() > 1).then(|| build_collision_error("databases", &names));
        for table in tables_by_directory.into_iter().flatten() {
            discovered_tables.push(DiscoveredTable { error: collision_error.clone().or(table.error), ..table });
        }
    }
    Ok(discovered_tables)
}

fn list_database_tables(warehouse: &StoragePath, directory_name: &str) -> Vec<DiscoveredTable> {
    let database = warehouse.join(directory_name);
    let describe_table = |name: &str, error| DiscoveredTable {
        database: directory_name.strip_suffix(".db").unwrap_or(directory_name).to_lowercase(),
        table: name.to_lowercase(),
        location: database.join(name).as_str().to_owned(),
        error,
    };
    let entries: Vec<_> = match database.list_names() {
        Ok(names) => names.iter().map(|name| TableDirectory::new(database.join(name))).collect(),
        Err(error) => return vec![describe_table("*", Some(error))],
    };
    // A directory that cannot be listed is treated as a table, so that its sync reports the error.
    let get_table_name = |entry: &TableDirectory| {
        let has_no_schema = entry.list_schema_ids().is_ok_and(|ids| ids.is_empty());
        (!has_no_schema).then(|| entry.path().location().name().to_owned())
    };
    let table_names = for_each_location(&entries, |entry| entry.path().location(), get_table_name);
    let mut tables = Vec::new();
    for names in group_by_lower_case(table_names.into_iter().flatten()) {
        let collision_error = (names.len() > 1).then(|| build_collision_error("tables", &names));
        tables.extend(names.iter().map(|name| describe_table(name, collision_error.clone())));
    }
    tables
}

fn group_by_lower_case(names: impl IntoIterator<Item = String>) -> impl Iterator<Item = Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for name in names {
        groups.entry(name.to_lowercase()).or_default().push(name);
    }
    groups.into_values()
}

fn build_collision_error(kind: &str, names: &[String]) -> Error {
    Error::Rejected(format!(
        "the {kind} {} differ only in case, and the metastore's names are lower case; rename one",
        names.join(" and ")
    ))
}
