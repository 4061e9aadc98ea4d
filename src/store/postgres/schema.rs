//! Creates the store in an empty schema, upgrades an older store, and rejects any other schema.

use super::Connection;
use crate::store::format::{FORMAT_VERSION, SCHEMA, SQLITE_ONLY, get_upgrade_scripts};
use crate::store::health::check_relations;
use crate::store::{Error, ReadTxn, Result, ServerId};

/// The first PostgreSQL release that supports `idle_session_timeout`.
const MIN_POSTGRES_VERSION: i64 = 14;

/// The PostgreSQL-only relations. Format 2 has none of them, so an upgrade also runs this script.
const POSTGRES_SCHEMA: &str = include_str!("schema.sql");

/// Translates `script` to PostgreSQL's dialect, with 64-bit integers and bytewise text collation.
fn translate_script(script: &str) -> String {
    let replacements = [
        (" INTEGER", " BIGINT"),
        (" TEXT", " TEXT COLLATE \"C\""),
        (" BLOB", " BYTEA"),
        (", WITHOUT ROWID", ""),
        (" STRICT", ""),
    ];
    let script = script.split_once(SQLITE_ONLY).map_or(script, |(common, _)| common);
    replacements.iter().fold(script.into(), |script: String, (sqlite_syntax, postgres_syntax)| {
        script.replace(sqlite_syntax, postgres_syntax)
    })
}

/// Fails if the store's format is newer than this build's.
pub fn list_pending_upgrades(connection: &Connection) -> Result<&'static [&'static str]> {
    let version = ReadTxn::new(connection).query_optional("SELECT version FROM skep_format", &[], |row| row.get(0))?;
    get_upgrade_scripts(version.unwrap_or_default()).map_err(Error::Aborted)
}

/// Creates, upgrades or validates the store, and allocates a server id. The caller excludes other starting
/// servers.
pub fn register_server(
    connection: &Connection,
    list_live_servers: impl Fn() -> Result<Vec<ServerId>>,
) -> Result<ServerId> {
    let txn = ReadTxn::new(connection);
    let query_number = |statement| Ok(txn.query_optional(statement, &[], |row| row.get::<i64>(0))?.unwrap_or_default());
    let reject = |cause: &str| Err(Error::Aborted(cause.into()));
    if query_number("SELECT current_setting('server_version_num')::int8 / 10000")? < MIN_POSTGRES_VERSION {
        return reject(&format!("Skep requires PostgreSQL {MIN_POSTGRES_VERSION} or later"));
    }
    if !txn.has_rows("SELECT 1 WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')", &[])? {
        return reject("the database's encoding cannot represent all Unicode text: create one with ENCODING 'UTF8'");
    }
    if !txn.has_rows("SELECT 1 WHERE current_schema() IS NOT NULL", &[])? {
        return reject("the search_path names no schema that exists and that this user may use");
    }
    let tables: Vec<String> =
        txn.query_all("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()", &[], |row| {
            row.get(0)
        })?;
    if tables.is_empty() {
        connection.execute_batch(&format!(
            "{}
             CREATE SEQUENCE server_ids AS integer;
             CREATE TABLE skep_format AS SELECT {FORMAT_VERSION}::int8 AS version;",
            translate_script(&[SCHEMA, POSTGRES_SCHEMA].concat())
        ))?;
    } else if !tables.iter().any(|name| name == "skep_format") {
        return reject("it contains another program's tables: use an empty database or schema");
    }
    if let scripts @ [_, ..] = list_pending_upgrades(connection)? {
        if !list_live_servers()?.is_empty() {
            return reject("its format must be upgraded, and older servers are using it: stop them all first");
        }
        let script = String::from_iter(scripts.iter().chain([&POSTGRES_SCHEMA]).map(|script| translate_script(script)));
        connection.execute_batch(&format!("{script} UPDATE skep_format SET version = {FORMAT_VERSION}"))?;
    }
    let statement = "SELECT relname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = current_schema()";
    let relation_names: Vec<String> = txn.query_all(statement, &[], |row| row.get(0))?;
    check_relations(&[SCHEMA, POSTGRES_SCHEMA].concat(), &relation_names).map_err(Error::Aborted)?;
    query_number("SELECT nextval('server_ids')")
}
