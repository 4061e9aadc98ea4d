//! Persistent storage of the catalog's rows. It contains no catalog logic.
//!
//! A backend only runs SQL inside transactions (`backend`). The statements are written once, in plain SQL, as the
//! methods of [`ReadTxn`] and [`WriteTxn`].
//! Writes are serializable, and on disk when they return. SQLite has a single writer. On a remote store, writers lock
//! the objects that they use (`locking`), and a transaction fetches its queries together (`prefetch`).
//!
//! A statement on a table that grows must have one possible plan: one index, and subqueries instead of joins.
//! PostgreSQL caches plans that it built while the tables were empty.

mod backend;
mod backup;
mod batch;
mod cascade;
mod changes;
mod constraints;
mod databases;
mod entries;
mod error;
mod format;
mod grants;
mod health;
mod ids;
mod intents;
mod listing_cache;
mod listings;
mod load;
mod locator;
mod lock_set;
mod lock_tracker;
mod locking;
mod locks;
mod partitions;
mod postgres;
mod prefetch;
mod results;
#[cfg(test)]
pub mod simulated;
mod sqlite;
mod statistics;
mod sweep;
mod table_paths;
mod tables;
mod tokens;
mod transactions;
mod trash;
mod txn;
mod txn_state;
mod types;
mod versions;
mod write_queue;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use sha2::{Digest, Sha256};

pub use backend::{Consistency, TxnOutcome, Workload};
pub use changes::ChangeRow;
pub use databases::DatabaseRow;
pub use entries::EntryKind;
pub use error::{Error, Result};
pub use format::{FORMAT_VERSION, OLDEST_FORMAT_VERSION};
pub use health::Health;
pub use intents::{Claim, IntentRow, IntentVersion, NewIntent};
pub use listing_cache::{ListingKey, ListingVisitor};
pub use lock_set::LockSet;
pub use locks::{LockHolder, LockRow, LockScope, LockStatus};
pub use partitions::{PartitionRef, PartitionRow};
pub use postgres::{DEFAULT_CONNECTIONS, MIN_CONNECTIONS};
pub use statistics::StatisticsSet;
pub use table_paths::{TablePath, TablePathKind};
pub use tables::{TableColumns, TableRow};
pub use trash::TrashRow;
pub use txn::{ReadTxn, WriteTxn};
pub use types::{FOREIGN_ORIGIN, Id, Millis, ServerId};

use backend::Backend;
use listing_cache::ListingCache;
use postgres::{Address, Postgres};
use results::PredictionCache;
use sqlite::Sqlite;
use write_queue::WriteQueues;

pub struct Store {
    backend: Box<dyn Backend>,
    listings: ListingCache,
    predictions: PredictionCache,
    write_queues: WriteQueues,
    instance_id: AtomicI64,
}

impl Store {
    /// Opens the store at a `postgres://` URL or in a SQLite file, and creates the store if it does not exist.
    pub fn open(locator: &str) -> Result<Self> {
        Self::open_with_connections(locator, DEFAULT_CONNECTIONS.into())
    }

    /// As `open`, with up to `connection_count` connections to PostgreSQL.
    pub fn open_with_connections(locator: &str, connection_count: usize) -> Result<Self> {
        let build_error = |store: &str, cause| Error::Open { store: store.into(), cause };
        let backend: Box<dyn Backend> = if Address::is_url(locator) {
            let address = Address::parse(locator).map_err(|cause| build_error("at that URL", cause))?;
            let name = address.to_string();
            Box::new(Postgres::open(address, connection_count).map_err(|error| build_error(&name, error.into_cause()))?)
        } else {
            locator::check_file_path(locator).map_err(|cause| build_error("that --store names", cause))?;
            Box::new(Sqlite::open(Path::new(locator)).map_err(|cause| build_error(locator, cause.to_string()))?)
        };
        Self::new(backend)
    }

    fn new(backend: Box<dyn Backend>) -> Result<Self> {
        let (listings, predictions, write_queues, instance_id) = Default::default();
        let store = Self { backend, listings, predictions, write_queues, instance_id };
        store.refresh_instance_id().map(|_| store)
    }

    /// Returns the positive id of the physical store. A copy or a restored dump has a different id.
    pub fn get_instance_id(&self) -> i64 {
        self.instance_id.load(Ordering::Relaxed)
    }

    /// Reads the instance id again, because a dump can be restored under a running server.
    pub fn refresh_instance_id(&self) -> Result<i64> {
        let digest = Sha256::digest(self.backend.describe_instance()?);
        let id = digest[..7].iter().fold(1, |id, byte| id << 8 | i64::from(*byte));
        self.instance_id.store(id, Ordering::Relaxed);
        Ok(id)
    }

    /// Whether the store is in-process: it is not shared with other servers, and a short read takes microseconds.
    pub fn is_local(&self) -> bool {
        self.backend.is_local()
    }

    pub fn has_concurrent_writers(&self) -> bool {
        self.backend.has_coordinator()
    }

    /// Returns the size of the store in bytes.
    pub fn get_size(&self) -> Result<i64> {
        self.backend.get_size()
    }

    pub fn get_health(&self) -> Arc<Health> {
        self.backend.get_health()
    }

    /// Removes the content of overwritten and deleted rows by rewriting the store's files, which blocks other calls.
    /// Must be called outside any transaction. Can be retried after a failure.
    pub fn erase_freed_space(&self) -> Result<()> {
        self.backend.erase_freed_space()
    }

    pub fn get_server_id(&self) -> ServerId {
        self.backend.get_server_id()
    }

    /// Returns the servers that have the store open. Ids increase with start order.
    pub fn list_servers(&self) -> Result<Vec<ServerId>> {
        self.backend.list_servers()
    }
}
