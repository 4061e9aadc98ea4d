//! Chooses the directory of a new Paimon table that has no `path` option.

use super::error::{Error, ObjectLabel, Result};
use super::metastore::fetch_table;
use crate::lake::paimon::TableDirectory;
use crate::table::{TableName, paimon};
use crate::warehouse::Location;
use crate::wire::{Client, calls};

/// Returns the subdirectory of `database` for table `name`, unless another table uses that directory, for example after
/// a rename that did not move its files.
///
/// On a conflict, an external table uses a sibling directory with a numeric suffix. A managed table is rejected,
/// because Paimon's client deletes the default directory when it drops a managed table, regardless of the table's
/// location.
pub fn choose_directory(
    client: &mut Client,
    name: &TableName,
    database: &TableDirectory,
    is_external: bool,
) -> Result<TableDirectory> {
    let (mut directory, mut suffix_number) = (database.join(name.name()), 1);
    while let Some(user_label) = find_directory_user(client, name, &directory)? {
        if !is_external {
            let hint = "choose another name, or set the option 'external' = 'true'";
            return Err(Error::for_object(
                name,
                format!("its directory {} is used by {user_label}; {hint}", directory.as_str()),
            ));
        }
        suffix_number += 1;
        directory = database.join(&format!("{}-{suffix_number}", name.name()));
    }
    Ok(directory)
}

/// Returns the label of a table or database located at or under `directory`, if any.
fn find_directory_user(client: &mut Client, name: &TableName, directory: &TableDirectory) -> Result<Option<String>> {
    match client.call(&calls::SkepListDirectoryUsers { location: directory.path().location().as_str().into() }) {
        Ok(users) => Ok(users.into_iter().next()),
        Err(error) if error.is_unknown_method() => search_database(client, name, directory),
        Err(error) => Err(Error::from_call(name, error)),
    }
}

/// Scans the database of `name` for a table located at `directory`, because Hive's metastore has no location index.
/// Skips the scan if `directory` contains no Paimon schema file.
fn search_database(client: &mut Client, name: &TableName, directory: &TableDirectory) -> Result<Option<String>> {
    if directory.list_schema_ids().map_err(|cause| Error::for_object(name, cause))?.is_empty() {
        return Ok(None);
    }
    let expected_location = directory.path().location().with_canonical_scheme();
    for table_name in client.call(&calls::GetAllTables { db_name: name.database_name().to_owned() })? {
        let candidate_name = TableName::new(name.database_name(), &table_name);
        let stored_table = match fetch_table(client, &candidate_name) {
            Err(Error::Missing(_)) => continue,
            stored_table => stored_table?,
        };
        let location =
            paimon::get_location(&stored_table).ok().and_then(|text| Location::parse(text, &expected_location).ok());
        if location.is_some_and(|location| location.with_canonical_scheme() == expected_location) {
            return Ok(Some(candidate_name.to_label()));
        }
    }
    Ok(None)
}
