//! The store in one PostgreSQL schema, which any number of servers share.
//!
//! Each transaction runs on a pooled connection. A write runs at READ COMMITTED: its first statement acquires its
//! advisory locks, so each later statement sees the writes of all previous lock holders.

mod address;
mod certificates;
mod combine;
mod connect;
mod connection;
mod coordinator;
mod erase;
mod error;
mod liveness;
mod password_file;
mod pipeline;
mod pool;
mod schema;
mod sequencer;
mod settings;
mod statements;
mod tls;
mod values;

use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use super::backend::{Backend, Consistency, Sql, TxnOutcome, Workload, WriteFn};
use super::{Error, Health, ReadTxn, Result, ServerId};
pub use address::Address;
use connection::Connection;
use liveness::Liveness;
use pool::{Connector, Pools};
pub use pool::{DEFAULT_CONNECTIONS, MIN_CONNECTIONS};

pub struct Postgres {
    connector: Arc<Connector>,
    pools: Arc<Pools>,
    liveness: Arc<Liveness>,
    /// Held by a lookup that runs the sequencer, so that a large backlog blocks only one of the lookups' connections.
    sequencer_lock: Mutex<()>,
}

impl Postgres {
    pub fn open(address: Address, connection_count: usize) -> Result<Self> {
        let connector = Arc::new(Connector::new(address));
        let liveness = Arc::new(Liveness::register(connector.clone())?);
        let pools = Arc::new(Pools::new(&connector, connection_count));
        let (weak_liveness, weak_pools) = (Arc::downgrade(&liveness), Arc::downgrade(&pools));
        thread::spawn(move || liveness::run_heartbeat(&weak_liveness, &weak_pools));
        Ok(Self { connector, pools, liveness, sequencer_lock: Mutex::default() })
    }
}

impl Backend for Postgres {
    fn is_local(&self) -> bool {
        false
    }

    fn has_coordinator(&self) -> bool {
        true
    }

    fn get_size(&self) -> Result<i64> {
        let statement = "SELECT sum(pg_total_relation_size(relid))::int8 FROM pg_stat_user_tables
            WHERE schemaname = current_schema()";
        Ok(ReadTxn::new(&*self.pools.acquire(Workload::Scan)?)
            .query_optional(statement, &[], |row| row.get(0))?
            .unwrap_or_default())
    }

    /// Returns the cluster identifier and object ids, which a physical standby preserves and a restored dump does not.
    fn describe_instance(&self) -> Result<String> {
        let connection = self.pools.acquire(Workload::Lookup)?;
        let read_text =
            |statement| ReadTxn::new(&*connection).query_optional(statement, &[], |row| row.get::<String>(0));
        let cluster = match read_text("SELECT '' WHERE has_function_privilege('pg_control_system()', 'execute')")? {
            Some(_) => read_text("SELECT system_identifier::text FROM pg_control_system()")?,
            None => None,
        };
        let objects = read_text(
            "SELECT oid::text || ' ' || to_regclass('intents')::oid::text FROM pg_database WHERE datname = current_database()",
        )?;
        Ok(format!("{} {}", cluster.unwrap_or_default(), objects.unwrap_or_default()))
    }

    fn get_health(&self) -> Arc<Health> {
        self.connector.health.clone()
    }

    fn get_server_id(&self) -> ServerId {
        self.liveness.server
    }

    fn list_servers(&self) -> Result<Vec<ServerId>> {
        liveness::list_live_servers(&*self.pools.acquire(Workload::Lookup)?)
    }

    fn read(&self, workload: Workload, consistency: Consistency, work: &mut dyn FnMut(&dyn Sql)) -> Result<()> {
        let _guard =
            ((workload, consistency) == (Workload::Lookup, Consistency::Log)).then(|| self.sequencer_lock.lock());
        let connection = self.pools.acquire(workload)?;
        if consistency == Consistency::Log {
            sequencer::queue_sequencer(&connection)?;
        }
        if consistency != Consistency::Statement {
            connection.begin("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")?;
        }
        work(&*connection);
        connection.roll_back();
        Ok(())
    }

    fn write(&self, workload: Workload, work: &mut WriteFn) -> Result<()> {
        let connection = self.pools.acquire(workload)?;
        connection.begin("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        let result = match (work(&*connection), connection.check_failure()) {
            (_, Err(error @ Error::Contention(_))) => Err(error),
            (TxnOutcome::Commit, _) => connection.commit(),
            (TxnOutcome::Rollback | TxnOutcome::Retry, _) => Ok(()),
        };
        connection.roll_back();
        result
    }

    fn erase_freed_space(&self) -> Result<()> {
        erase::erase_freed_space(self.connector.connect()?)
    }
}
