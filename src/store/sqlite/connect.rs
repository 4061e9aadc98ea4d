//! Opens a connection with the settings that all connections share.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::tuning;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs(path, flags, tuning::initialize())?;
    connection.set_prepared_statement_cache_capacity(256);
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}
