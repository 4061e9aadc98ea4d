//! Executes database statements, including those that list a database's objects.

use super::ast::{DatabaseAction, DatabaseName, Listing, Pattern};
use super::error::{Error, Result};
use super::metastore::{fetch_database, format_database_label};
use super::session::Session;
use crate::flink::Options;
use crate::flink::properties::IS_GENERIC;
use crate::table::TableType;
use crate::text::Output;
use crate::wire::calls::Exception;
use crate::wire::{Client, calls, hive};

/// The Flink option key for a database's location.
const LOCATION_OPTION: &str = "hive.database.location-uri";
/// The reserved table name that is locked to update a database's properties. A database lock would wait for every
/// commit in the database, and block new commits while waiting.
const PROPERTIES_LOCK_NAME: &str = "(properties)";

pub fn run_database_statement(
    session: &mut Session,
    name: &DatabaseName,
    action: &DatabaseAction,
) -> Result<Option<Output>> {
    // As in Flink, `IF EXISTS` applies to the database only, so a missing catalog is always an error.
    let resolved_database = session.resolve_database(name).map_err(|error| Error::Rejected(error.to_string()))?;
    let (client, name) = (session.get_client(&resolved_database)?, resolved_database.database.as_str());
    match action {
        DatabaseAction::Create { comment, options } => {
            let mut parameters = options.clone();
            let location_uri = parameters
                .remove(LOCATION_OPTION)
                .or(resolved_database.get_table_operations()?.get_database_location(name));
            let database = hive::Database {
                name: name.into(),
                description: comment.clone(),
                location_uri,
                parameters,
                ..Default::default()
            };
            client
                .call(&calls::CreateDatabase { database })
                .map_err(|error| Error::from_call(format_database_label(name), error))?;
        }
        DatabaseAction::Set(options) => set_properties(client, name, options)?,
        DatabaseAction::Drop { cascade } => drop_database(client, name, *cascade)?,
        DatabaseAction::Describe => {
            let hive::Database { mut parameters, location_uri, description, .. } = fetch_database(client, name)?;
            parameters.extend(location_uri.map(|location| (LOCATION_OPTION.into(), location)));
            parameters.extend(description.map(|comment| ("comment".into(), comment)));
            return Ok(Some(Output::from_pairs(session.mask_properties(parameters))));
        }
        DatabaseAction::List(listing, pattern) => {
            return list_objects(client, name, *listing, pattern.as_ref()).map(Some);
        }
    }
    Ok(None)
}

fn set_properties(client: &mut Client, name: &str, options: &Options) -> Result<()> {
    if options.contains_key(LOCATION_OPTION) {
        return Err(Error::for_object(format_database_label(name), "its location cannot be changed"));
    }
    client.with_table_lock(name, PROPERTIES_LOCK_NAME, |client| {
        let mut db = fetch_database(client, name)?;
        db.parameters.remove(IS_GENERIC);
        db.parameters.extend(options.clone());
        let call = calls::AlterDatabase { db_name: name.into(), db };
        client.call(&call).map_err(|error| Error::from_call(format_database_label(name), error))
    })
}

fn drop_database(client: &mut Client, name: &str, cascade: bool) -> Result<()> {
    let run_drop = |client: &mut Client| drop_under_lock(client, name, cascade);
    if cascade {
        client.with_database_lock(name, run_drop)
    } else {
        client.with_table_lock(name, PROPERTIES_LOCK_NAME, run_drop)
    }
}

fn drop_under_lock(client: &mut Client, name: &str, cascade: bool) -> Result<()> {
    // Hive 2 throws a NullPointerException when a missing database is dropped.
    fetch_database(client, name)?;
    super::paimon_drop::drop_database(client, name, cascade).map_err(|error| match error.exception() {
        Some(Exception::InvalidOperation) if !cascade => {
            Error::for_object(format_database_label(name), "it is not empty; add CASCADE to drop its contents")
        }
        _ => Error::from_call(format_database_label(name), error),
    })
}

fn list_objects(client: &mut Client, database: &str, listing: Listing, pattern: Option<&Pattern>) -> Result<Output> {
    let (db_name, wildcard_pattern) = (database.into(), Some(".*".into()));
    let (heading, mut names) = match listing {
        Listing::Databases => (&["database name"], client.call(&calls::GetAllDatabases {})?),
        Listing::Tables => (&["table name"], client.call(&calls::GetAllTables { db_name })?),
        Listing::Functions => {
            (&["function name"], client.call(&calls::GetFunctions { db_name, pattern: wildcard_pattern })?)
        }
        Listing::Views => {
            let call = calls::GetTablesByType {
                db_name,
                pattern: wildcard_pattern,
                table_type: Some(TableType::View.name().into()),
            };
            (&["view name"], client.call(&call)?)
        }
    };
    // The metastore returns an empty list for a missing database, so check that `database` exists.
    if names.is_empty() && listing != Listing::Databases {
        fetch_database(client, database)?;
    }
    names.retain(|name| Pattern::matches_name(pattern, name));
    names.sort();
    Ok(Output::from_names(heading, names))
}
