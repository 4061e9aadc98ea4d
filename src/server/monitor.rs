//! Tracks the open connections, records their calls in the metrics, and logs slow calls.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::metrics::{CallStatus, Metrics};
use crate::wire::calls::METHODS;

pub struct Monitor {
    pub started_at: SystemTime,
    pub metrics: Metrics,
    slow_call_threshold: Duration,
    /// The open connections, by connection id.
    clients: Mutex<BTreeMap<i64, Arc<Client>>>,
}

/// One open connection.
pub struct Client {
    pub peer: SocketAddr,
    pub connected_at: SystemTime,
    user: Mutex<String>,
    call_count: AtomicU64,
}

/// Records one connection's calls. Dropping it unregisters the connection.
pub(super) struct CallRecorder {
    monitor: Arc<Monitor>,
    connection_id: i64,
    client: Arc<Client>,
    /// A copy of `client.user`, so that detecting a change takes no lock.
    user: String,
    /// The database and table of the call in progress.
    subject: [String; 2],
}

impl Client {
    pub fn get_user(&self) -> String {
        self.user.lock().clone()
    }

    pub fn get_call_count(&self) -> u64 {
        self.call_count.load(Relaxed)
    }
}

impl Monitor {
    /// Creates a monitor that logs calls that take `slow_call_threshold` or longer.
    pub fn new(slow_call_threshold: Duration) -> Self {
        let metrics = Metrics::new().expect("the metric names are valid and unique");
        Self { started_at: SystemTime::now(), metrics, slow_call_threshold, clients: Mutex::default() }
    }

    /// Returns the open connections, oldest first.
    pub fn list_clients(&self) -> Vec<Arc<Client>> {
        self.clients.lock().values().cloned().collect()
    }

    pub(super) fn register_connection(self: &Arc<Self>, connection_id: i64, peer: SocketAddr) -> CallRecorder {
        let (user, call_count) = Default::default();
        let client = Arc::new(Client { peer, connected_at: SystemTime::now(), user, call_count });
        self.metrics.connection_count.inc();
        self.clients.lock().insert(connection_id, client.clone());
        CallRecorder { monitor: self.clone(), connection_id, client, user: String::new(), subject: Default::default() }
    }
}

impl CallRecorder {
    /// Sets the database and table of the call in progress, for the slow-call log.
    pub fn set_subject(&mut self, subject: [&str; 2]) {
        for (stored_name, name) in self.subject.iter_mut().zip(subject) {
            name[..name.floor_char_boundary(256)].clone_into(stored_name);
        }
    }

    /// Records a call of `METHODS[method_index]`.
    pub fn record_call(&mut self, method_index: usize, user: &str, elapsed: Duration, status: CallStatus) {
        self.monitor.metrics.record_call(method_index, elapsed, status);
        self.client.call_count.fetch_add(1, Relaxed);
        if self.user != user {
            self.user = user.into();
            *self.client.user.lock() = user.into();
        }
        if elapsed >= self.monitor.slow_call_threshold {
            let (method, peer) = (METHODS[method_index].name, self.client.peer);
            let [database, table] =
                self.subject.each_ref().map(|name| Some(name.as_str()).filter(|name| !name.is_empty()));
            tracing::warn!(method, database, table, user, %peer, ?elapsed, "a slow call");
        }
        self.subject.iter_mut().for_each(String::clear);
    }

    pub fn record_unknown_call(&self) {
        self.monitor.metrics.unknown_call_count.inc();
    }
}

impl Drop for CallRecorder {
    fn drop(&mut self) {
        self.monitor.clients.lock().remove(&self.connection_id);
    }
}
