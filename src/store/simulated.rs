//! A store in memory that several simulated servers share, with a hook before each call.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::backup::Backup;

use super::backend::{Backend, Consistency, Sql, TxnOutcome, Workload, WriteFn};
use super::format::SCHEMA;
use super::{Error, Health, Result, ServerId, Store, sqlite};

/// The fault that a simulation injects into one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    /// The call fails, and has no effect.
    Rejected,
    /// The call has no effect, and its outcome is unknown to the caller.
    RequestLost,
    /// The call takes effect, and its outcome is unknown to the caller.
    ReplyLost,
}

pub trait Hooks: Send + Sync {
    /// Called before each store call with no lock held, so the hook may run other servers' operations.
    fn before_call(&self, server: ServerId, call: &'static str) -> Fault;

    /// Called once a transaction that recorded a change has committed.
    fn after_change(&self);
}

pub struct Database {
    connection: Mutex<Connection>,
    instance_number: Mutex<u32>,
    pub live_servers: Mutex<BTreeSet<ServerId>>,
}

/// A snapshot of a [`Database`].
pub struct Dump(Connection);

fn copy_database(source: &Connection, target: &mut Connection) {
    Backup::new(source, target).unwrap().run_to_completion(i32::MAX, Duration::ZERO, None).unwrap();
}

impl Database {
    pub fn create() -> Self {
        let connection = Connection::open_in_memory().unwrap();
        connection.set_prepared_statement_cache_capacity(256);
        sqlite::install(&connection, SCHEMA).unwrap();
        Self { connection: Mutex::new(connection), instance_number: Mutex::default(), live_servers: Mutex::default() }
    }

    pub fn connect(self: &Arc<Self>, server: ServerId, hooks: Arc<dyn Hooks>) -> Result<Store> {
        Store::new(Box::new(Session { database: self.clone(), server, hooks }))
    }

    pub fn query_number(&self, statement: &str) -> i64 {
        self.connection.lock().prepare_cached(statement).unwrap().query_one([], |row| row.get(0)).unwrap()
    }

    pub fn dump(&self) -> Dump {
        let mut copy = Connection::open_in_memory().unwrap();
        copy_database(&self.connection.lock(), &mut copy);
        Dump(copy)
    }

    /// Restores `source`. `is_new_instance` is true for a logical restore, and false for a physical restore, such as of
    /// a disk snapshot.
    pub fn restore(&self, Dump(source): &Dump, is_new_instance: bool) {
        copy_database(source, &mut self.connection.lock());
        *self.instance_number.lock() += u32::from(is_new_instance);
    }
}

struct Session {
    database: Arc<Database>,
    server: ServerId,
    hooks: Arc<dyn Hooks>,
}

impl Session {
    fn begin_read(&self) -> Result<()> {
        match self.hooks.before_call(self.server, "store read") {
            Fault::None => Ok(()),
            _ => Err(Error::Aborted("injected".into())),
        }
    }
}

impl Backend for Session {
    fn is_local(&self) -> bool {
        false
    }

    /// A hook runs other operations on the paused writer's thread, so they could never leave a queue that it holds.
    fn should_queue_writers(&self) -> bool {
        false
    }

    fn get_size(&self) -> Result<i64> {
        Ok(self.database.query_number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))
    }

    fn describe_instance(&self) -> Result<String> {
        self.begin_read().map(|()| self.database.instance_number.lock().to_string())
    }

    fn get_health(&self) -> Arc<Health> {
        Arc::default()
    }

    fn erase_freed_space(&self) -> Result<()> {
        Ok(self.database.connection.lock().execute_batch("VACUUM")?)
    }

    fn get_server_id(&self) -> ServerId {
        self.server
    }

    fn list_servers(&self) -> Result<Vec<ServerId>> {
        self.begin_read().map(|()| self.database.live_servers.lock().iter().copied().collect())
    }

    fn read(&self, _: Workload, _: Consistency, work: &mut dyn FnMut(&dyn Sql)) -> Result<()> {
        self.begin_read().map(|()| work(&*self.database.connection.lock()))
    }

    fn write(&self, _: Workload, work: &mut WriteFn) -> Result<()> {
        const LAST_CHANGE: &str = "SELECT value FROM counters WHERE name = 'change'";
        let fault = self.hooks.before_call(self.server, "store write");
        if fault == Fault::Rejected {
            return Err(Error::Aborted("injected".into()));
        }
        let last_change = self.database.query_number(LAST_CHANGE);
        let connection = self.database.connection.lock();
        connection.execute_batch("BEGIN")?;
        let is_commit = work(&*connection) == TxnOutcome::Commit;
        connection.execute_batch(if is_commit && fault != Fault::RequestLost { "COMMIT" } else { "ROLLBACK" })?;
        drop(connection);
        if self.database.query_number(LAST_CHANGE) != last_change {
            self.hooks.after_change();
        }
        if is_commit && fault != Fault::None { Err(Error::CommitUnknown("injected".into())) } else { Ok(()) }
    }
}
