//! The connection pools: one for each workload, so that no workload can exhaust another's connections.

use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleError, RecycleResult};
use parking_lot::Mutex;

use super::{Address, Connection, schema};
use crate::store::backend::Workload;
use crate::store::{Error, Health, Result};

/// Three servers fit within PostgreSQL's default `max_connections`.
pub const DEFAULT_CONNECTIONS: u16 = 32;
/// One connection for each workload, and one for the liveness lock.
pub const MIN_CONNECTIONS: u16 = 5;

/// How long a transaction waits for a connection.
const POOL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_TIME: Duration = Duration::from_mins(30);
/// How long a connection failure is cached, so that each caller does not wait for its own timeout.
const RETRY_DELAY: Duration = Duration::from_millis(250);

/// A hung server loses its locks after 30 seconds. A transaction that waits for a lock yields its connection
/// after `lock_timeout`, and retries.
const WRITER_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'; SET lock_timeout = '500ms'";

pub struct Connector {
    address: Address,
    pub health: Arc<Health>,
    last_failure: Mutex<Option<(Instant, Error)>>,
}

impl Connector {
    pub fn new(address: Address) -> Self {
        Self { address, health: Arc::default(), last_failure: Mutex::default() }
    }

    pub fn connect(&self) -> Result<Connection> {
        if let Some((_, error)) =
            self.last_failure.lock().as_ref().filter(|(failed_at, _)| failed_at.elapsed() < RETRY_DELAY)
        {
            return Err(error.clone());
        }
        Connection::open(&self.address, self.health.clone()).map_err(|cause| {
            let error = Error::Aborted(format!("cannot connect to PostgreSQL: {cause}"));
            *self.last_failure.lock() = Some((Instant::now(), error.clone()));
            error
        })
    }
}

struct ConnectionManager {
    connector: Arc<Connector>,
    is_writer: bool,
}

impl Manager for ConnectionManager {
    type Type = Connection;
    type Error = Error;

    async fn create(&self) -> Result<Connection> {
        let connection = self.connector.connect()?;
        if self.is_writer {
            connection.execute_batch(WRITER_SETTINGS)?;
        }
        // Another server may have upgraded the store while this server was disconnected.
        schema::list_pending_upgrades(&connection).map(|_| connection)
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Error> {
        if connection.is_healthy() { Ok(()) } else { Err(RecycleError::message("the connection has failed")) }
    }
}

pub struct Pools([(Workload, Pool<ConnectionManager>); 4]);

pub struct PooledConnection(Option<Object<ConnectionManager>>);

impl Pools {
    /// Divides `connection_count`, less the liveness connection, among the workloads. Connections open on demand.
    pub fn new(connector: &Arc<Connector>, connection_count: usize) -> Self {
        let [lookups, scans, locks] = [5, 4, 10].map(|divisor| (connection_count / divisor).max(1));
        let writes = connection_count.saturating_sub(1 + lookups + scans + locks).max(1);
        let sizes = [
            (Workload::Lookup, lookups),
            (Workload::Scan, scans),
            (Workload::ClientLocks, locks),
            (Workload::Write, writes),
        ];
        Self(sizes.map(|(workload, size)| {
            let is_writer = matches!(workload, Workload::Write | Workload::ClientLocks);
            // LIFO, because the most recently used connection already has its statements prepared.
            let builder = Pool::builder(ConnectionManager { connector: connector.clone(), is_writer });
            (workload, builder.max_size(size).queue_mode(QueueMode::Lifo).build().expect("no timeout is configured"))
        }))
    }

    pub fn acquire(&self, workload: Workload) -> Result<PooledConnection> {
        let (_, pool) = self.0.iter().find(|(other, _)| *other == workload).expect("each workload has a pool");
        let deadline = Instant::now() + POOL_TIMEOUT;
        loop {
            let error = match block_until(deadline, pool.get()) {
                Some(Ok(connection)) => return Ok(PooledConnection(Some(connection))),
                Some(Err(PoolError::Backend(error))) => error,
                Some(Err(error)) => return Err(Error::Aborted(error.to_string())),
                None => {
                    let size = pool.status().max_size;
                    return Err(Error::Aborted(format!(
                        "timed out after {POOL_TIMEOUT:?}: all {size} PostgreSQL connections for such calls are in use"
                    )));
                }
            };
            // PostgreSQL may be at its connection limit. Wait for a connection of this pool, or, if this pool has none,
            // close the idle connections of the other pools.
            let has_closed_connection = pool.status().size == 0 && self.close_idle_connections(Duration::ZERO) > 0;
            if pool.status().size == 0 && !has_closed_connection || Instant::now() > deadline {
                return Err(error);
            }
            thread::sleep(if has_closed_connection { RETRY_DELAY } else { Duration::from_millis(2) });
        }
    }

    pub fn close_unused_connections(&self) {
        self.close_idle_connections(MAX_IDLE_TIME);
    }

    /// Closes the connections that have been idle for `idle_time`, and returns how many were healthy.
    fn close_idle_connections(&self, idle_time: Duration) -> usize {
        let results = self.0.iter().map(|(_, pool)| pool.retain(|_, metrics| metrics.last_used() < idle_time));
        results.flat_map(|result| result.removed).filter(Connection::is_healthy).count()
    }
}

struct ThreadWaker(Thread);

impl Wake for ThreadWaker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls `future` on this thread. No runtime is entered, because each connection calls `block_on` on its own runtime.
fn block_until<T>(deadline: Instant, future: impl Future<Output = T>) -> Option<T> {
    let (waker, mut future) = (Waker::from(Arc::new(ThreadWaker(thread::current()))), pin!(future));
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(value);
        }
        thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}

impl Deref for PooledConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("a pooled connection is set until drop")
    }
}

impl Drop for PooledConnection {
    fn drop(&mut self) {
        // Discard the connection during a panic, because its transaction may still be open.
        drop(self.0.take().filter(|_| thread::panicking()).map(Object::take));
    }
}
