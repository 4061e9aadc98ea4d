//! The connection that holds this server's liveness lock, by which other servers detect that this server is running.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::pool::{Connector, Pools};
use super::{Connection, schema};
use crate::store::backend::{Sql, values};
use crate::store::{ReadTxn, Result, ServerId};

/// Much shorter than `idle_session_timeout`, after which PostgreSQL closes the connection.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

pub struct Liveness {
    pub server: ServerId,
    connector: Arc<Connector>,
    connection: Mutex<Connection>,
}

impl Liveness {
    /// Creates or upgrades the store, and registers a new server.
    pub fn register(connector: Arc<Connector>) -> Result<Self> {
        let connection = connector.connect()?;
        connection.execute_batch("SET idle_in_transaction_session_timeout = '30s'")?;
        connection.begin("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        // Version 0.1.0 takes this lock for each write.
        connection
            .execute_deferred("SELECT pg_advisory_xact_lock(?1::int8::int4, 0)", values![connection.schema_id])?;
        let server = schema::register_server(&connection, || list_live_servers(&connection))?;
        connection.commit()?;
        acquire_liveness_lock(&connection, server)?;
        Ok(Self { server, connector, connection: Mutex::new(connection) })
    }

    /// Resets the session's idle timeout, so that the liveness lock stays held. Reconnects after a disconnect.
    fn send_heartbeat(&self) -> Result<()> {
        let mut connection = self.connection.lock();
        if !connection.is_healthy() {
            let new_connection = self.connector.connect()?;
            acquire_liveness_lock(&new_connection, self.server)?;
            schema::list_pending_upgrades(&new_connection)?;
            *connection = new_connection;
        }
        connection.execute_batch("")
    }
}

/// Runs until the store is closed.
pub fn run_heartbeat(liveness: &Weak<Liveness>, pools: &Weak<Pools>) {
    while let Some(liveness) = liveness.upgrade() {
        // A failure is reported by the next call that needs the store.
        let _ = liveness.send_heartbeat();
        drop(liveness);
        pools.upgrade().inspect(|pools| pools.close_unused_connections());
        thread::sleep(HEARTBEAT_INTERVAL);
    }
}

/// Acquires the liveness lock of `server` in shared mode, because a disconnected session may still hold it. The idle
/// timeout releases the lock of a hung or disconnected server.
fn acquire_liveness_lock(connection: &Connection, server: ServerId) -> Result<()> {
    let statement = "SELECT pg_advisory_lock_shared(?1::int8::int4, ?2::int8::int4)";
    connection.execute_deferred(statement, values![connection.schema_id, server])?;
    connection.execute_batch("SET idle_session_timeout = '30s'")
}

pub fn list_live_servers(connection: &Connection) -> Result<Vec<ServerId>> {
    ReadTxn::new(connection).query_all(
        "SELECT DISTINCT objid::int8 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2
         AND classid = ?1::int8::int4::oid AND objid <> 0
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
        values![connection.schema_id],
        |row| row.get(0),
    )
}
