//! The server's options, and the state that its connections share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::active_reads::ActiveReads;
use super::admission::Admission;
use super::auth::Auth;
use super::backup::MAX_BACKUPS;
use super::budget::Budget;
use super::chunk_throttle::ChunkThrottle;
use super::monitor::Monitor;
use super::stall::StallTimeout;
use crate::catalog::Catalog;
use crate::sync::Syncer;

/// The budget for the replies of look-ups, which long calls cannot exhaust.
const LOOKUP_BUDGET_BYTES: usize = 128 << 20;
/// The maximum number of closed connections whose locks are being updated at once.
const MAX_CONCURRENT_DISCONNECTS: usize = 32;

#[derive(Clone)]
pub struct Options {
    pub auth: Arc<Auth>,
    pub max_connections: u32,
    /// The memory limit for in-flight messages, in bytes, across all connections.
    pub message_memory: usize,
    /// The timeout for a client that stalls while sending a message or reading a reply.
    pub stall_timeout: Duration,
    /// The maximum time that a call waits to start.
    pub queue_timeout: Duration,
    pub monitor: Arc<Monitor>,
}

/// The state that all connections share.
pub(super) struct Context {
    pub catalog: Catalog,
    pub syncer: Arc<Syncer>,
    pub options: Options,
    pub admission: Admission,
    pub active_reads: ActiveReads,
    pub budget: Arc<Budget>,
    pub lookup_budget: Arc<Budget>,
    pub stall_timeout: StallTimeout,
    pub backup_permits: Arc<Semaphore>,
    /// Separate from the permits of lock calls, so that a burst of disconnects does not delay lock calls.
    pub disconnect_permits: Semaphore,
    pub chunk_throttle: ChunkThrottle,
}

impl Context {
    pub fn new(catalog: Catalog, syncer: Arc<Syncer>, options: Options) -> Self {
        let budgets = [options.message_memory, LOOKUP_BUDGET_BYTES].map(|limit| Arc::new(Budget::new(limit)));
        let [budget, lookup_budget] = budgets.clone();
        Self {
            catalog,
            syncer,
            admission: Admission::new(budget.clone(), options.queue_timeout),
            active_reads: ActiveReads::default(),
            budget,
            lookup_budget,
            stall_timeout: StallTimeout::with_budgets(options.stall_timeout, budgets),
            backup_permits: Arc::new(Semaphore::new(MAX_BACKUPS)),
            disconnect_permits: Semaphore::new(MAX_CONCURRENT_DISCONNECTS),
            chunk_throttle: ChunkThrottle::default(),
            options,
        }
    }
}
