//! Identifies a SQLite file as a store, and installs or upgrades its schema.

use rusqlite::Connection;

use crate::store::format::{FORMAT_VERSION, get_upgrade_scripts};

/// "Skep", in the file's header.
const APPLICATION_ID: i64 = 0x536b_6570;

pub type OpenResult<T> = Result<T, Box<dyn std::error::Error>>;

/// Checks that the database is a store that this build can use, and returns the scripts that upgrade it.
pub fn check_format(connection: &Connection) -> OpenResult<&'static [&'static str]> {
    let query_number = |statement| connection.query_one(statement, [], |row| row.get::<_, i64>(0));
    if query_number("SELECT count(*) FROM sqlite_schema")? == 0 {
        return Err("it has no tables: restore a backup, or remove it to create a new store".into());
    }
    if query_number("PRAGMA application_id")? != APPLICATION_ID {
        return Err("it is another program's SQLite database".into());
    }
    Ok(get_upgrade_scripts(query_number("PRAGMA user_version")?)?)
}

/// Runs `script` and sets the application id and the current format version, in one transaction.
pub fn install(connection: &Connection, script: &str) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "BEGIN IMMEDIATE; {script}
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
    ))
}
