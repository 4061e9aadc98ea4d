//! One connection and its transaction.
//!
//! A statement whose result is not needed is buffered, and sent with the next statement that is awaited. Buffered
//! statements that are rolled back never reach PostgreSQL.

use std::cell::{Cell, RefCell};
use std::future::ready;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, TryStreamExt};
use lru::LruCache;
use parking_lot::Mutex;
use tokio_postgres::{Client, Row, Statement};

use super::Address;
use super::pipeline::{Pipeline, Reply};
use super::values;
use crate::store::{Error, Health, Result};

const MAX_PREPARED_STATEMENTS: NonZero<usize> = NonZero::new(400).unwrap();
/// The maximum number of buffered statements.
const MAX_BUFFERED_STATEMENTS: usize = 1024;
/// The maximum size of the buffered statements' arguments.
const MAX_BUFFERED_BYTES: usize = 4 << 20;

/// Each statement is planned once, and uses its intended index whatever the table's current size. Commits are durable.
const SETTINGS: &str = "SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;
    SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

type Arguments = Vec<values::Cell<'static>>;

pub struct Connection {
    /// The id of the store's schema, which distinguishes its advisory locks from those of other stores.
    pub schema_id: i64,
    pub open_cursor_count: Cell<usize>,
    client: Arc<Client>,
    statements: RefCell<LruCache<String, Statement>>,
    buffer: RefCell<Buffer>,
    transaction: Cell<TransactionState>,
    savepoint: Cell<Savepoint>,
    /// The result of `query_deferred`.
    deferred_rows: Arc<Mutex<Vec<Row>>>,
    pipeline: RefCell<Pipeline>,
}

#[derive(Default)]
struct Buffer {
    requests: Vec<Request>,
    byte_count: usize,
}

struct Request {
    statement: Statement,
    arguments: Arguments,
    keeps_rows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TransactionState {
    Closed,
    /// `BEGIN` has not been sent.
    Buffered,
    Open,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Savepoint {
    None,
    /// The savepoint belongs before the buffered request at this index, and is sent only if a later statement is sent.
    Buffered(usize),
    Sent,
}

impl Connection {
    pub fn open(address: &Address, health: Arc<Health>) -> Result<Self, String> {
        let (client, pipeline) = Pipeline::connect(address, health)?;
        let mut connection = Self {
            schema_id: 0,
            open_cursor_count: Cell::default(),
            client: Arc::new(client),
            statements: LruCache::new(MAX_PREPARED_STATEMENTS).into(),
            buffer: RefCell::default(),
            transaction: Cell::new(TransactionState::Closed),
            savepoint: Cell::new(Savepoint::None),
            deferred_rows: Arc::default(),
            pipeline: pipeline.into(),
        };
        connection.execute_batch(SETTINGS).map_err(Error::into_cause)?;
        let rows = connection.query_once("SELECT oid::int4::int8 FROM pg_namespace WHERE nspname = current_schema()");
        connection.schema_id = rows.map_err(Error::into_cause)?.first().map_or(0, |row| row.get(0));
        Ok(connection)
    }

    pub fn set_reply_timeout(&mut self, reply_timeout: Duration) {
        self.pipeline.get_mut().reply_timeout = reply_timeout;
    }

    pub fn is_healthy(&self) -> bool {
        self.pipeline.borrow_mut().is_healthy()
    }

    pub fn check_failure(&self) -> Result<()> {
        self.pipeline.borrow().check_failure()
    }

    pub fn begin(&self, statement: &str) -> Result<()> {
        self.buffer_statement(statement, Vec::new(), false)?;
        self.transaction.set(TransactionState::Buffered);
        Ok(())
    }

    /// Commits the transaction, if it is open, in the same round trip as the buffered statements.
    pub fn commit(&self) -> Result<()> {
        if self.transaction.get() == TransactionState::Closed {
            return Ok(());
        }
        self.check_failure()?;
        self.savepoint.set(Savepoint::None);
        self.execute_batch("COMMIT").map_err(|error| match self.pipeline.borrow().is_aborted() {
            true => error,
            false => Error::CommitUnknown(error.into_cause()),
        })?;
        self.transaction.set(TransactionState::Closed);
        Ok(())
    }

    /// Ends the transaction, if it is open, without waiting. On failure, closes the connection, which also rolls back.
    pub fn roll_back(&self) {
        self.buffer.take();
        self.deferred_rows.lock().clear();
        self.savepoint.set(Savepoint::None);
        let mut pipeline = self.pipeline.borrow_mut();
        let is_reusable = matches!(pipeline.check_failure(), Ok(()) | Err(Error::Contention(_)));
        if self.transaction.replace(TransactionState::Closed) == TransactionState::Open && is_reusable {
            pipeline.clear_failure();
            let client = self.client.clone();
            match pipeline.enqueue(async move { client.batch_execute("ROLLBACK").await }.boxed()) {
                Ok(()) => pipeline.flush(),
                Err(_) => pipeline.close(),
            }
        } else if !is_reusable {
            pipeline.close();
        }
    }

    pub fn buffer_savepoint(&self) {
        self.savepoint.set(Savepoint::Buffered(self.buffer.borrow().requests.len()));
    }

    pub fn undo_to_savepoint(&self) -> Result<()> {
        if let Savepoint::Buffered(index) = self.savepoint.get() {
            self.buffer.borrow_mut().requests.truncate(index);
            return Ok(());
        }
        self.buffer.take();
        self.buffer_statement("ROLLBACK TO attempt", Vec::new(), false)
    }

    /// Runs `statements`, which have no parameters, and waits for them.
    pub fn execute_batch(&self, statements: &str) -> Result<()> {
        self.send_and_wait(false, self.client.batch_execute(statements))
    }

    /// Runs a write, and returns the number of changed rows.
    pub fn execute_now(&self, statement: &str, arguments: Arguments) -> Result<u64> {
        self.send_and_wait(true, self.client.execute_raw(&self.prepare_cached(statement)?, arguments))
    }

    pub fn execute_later(&self, statement: &str, arguments: Arguments) -> Result<()> {
        self.buffer_statement(statement, arguments, false)
    }

    pub fn query_rows(&self, statement: &str, arguments: Arguments) -> Result<Vec<Row>> {
        self.send_and_wait(false, collect_rows(&self.client, &self.prepare_cached(statement)?, arguments))
    }

    /// Runs `statement`, which has no parameters, without preparing it.
    pub fn query_once(&self, statement: &str) -> Result<Vec<Row>> {
        self.send_and_wait(false, self.client.query_typed(statement, &[]))
    }

    /// Buffers a query, whose result `take_deferred_rows` returns.
    pub fn query_deferred(&self, statement: &str, arguments: Arguments) -> Result<()> {
        self.buffer_statement(statement, arguments, true)
    }

    pub fn take_deferred_rows(&self) -> Result<Vec<Row>> {
        if self.buffer.borrow().requests.iter().any(|request| request.keeps_rows) {
            self.send_and_wait(false, ready(Ok(())))?;
        }
        Ok(std::mem::take(&mut self.deferred_rows.lock()))
    }

    pub fn query_rows_and_commit(&self, statement: &str, arguments: Arguments) -> Result<Vec<Row>> {
        // This query's rows replace the rows of any earlier deferred query.
        self.query_deferred(statement, arguments)?;
        self.commit()?;
        self.take_deferred_rows()
    }

    fn buffer_statement(&self, statement: &str, arguments: Arguments, keeps_rows: bool) -> Result<()> {
        self.check_failure()?;
        let is_full = |buffer: &Buffer| {
            buffer.requests.len() >= MAX_BUFFERED_STATEMENTS || buffer.byte_count >= MAX_BUFFERED_BYTES
        };
        if is_full(&self.buffer.borrow()) {
            self.send_and_wait(false, ready(Ok(())))?;
        }
        let (statement, mut buffer) = (self.prepare_cached(statement)?, self.buffer.borrow_mut());
        buffer.byte_count += arguments.iter().map(values::Cell::size).sum::<usize>();
        buffer.requests.push(Request { statement, arguments, keeps_rows });
        Ok(())
    }

    /// Sends the buffered statements and then `request`, and waits for all replies.
    fn send_and_wait<T>(&self, is_write: bool, request: impl Future<Output = Reply<T>>) -> Result<T> {
        self.check_failure()?;
        let mut requests = self.buffer.take().requests;
        match self.savepoint.get() {
            Savepoint::Buffered(index) if is_write || index < requests.len() => {
                let statement = self.prepare_cached("SAVEPOINT attempt")?;
                requests.insert(index, Request { statement, arguments: Vec::new(), keeps_rows: false });
                self.savepoint.set(Savepoint::Sent);
            }
            Savepoint::Buffered(_) => self.savepoint.set(Savepoint::Buffered(0)),
            Savepoint::None | Savepoint::Sent => {}
        }
        if self.transaction.get() == TransactionState::Buffered {
            self.transaction.set(TransactionState::Open);
        }
        let mut pipeline = self.pipeline.borrow_mut();
        for Request { statement, arguments, keeps_rows } in requests {
            let (client, deferred_rows) = (self.client.clone(), keeps_rows.then(|| self.deferred_rows.clone()));
            let request = async move {
                let rows = collect_rows(&client, &statement, arguments).await?;
                deferred_rows.into_iter().zip([rows]).for_each(|(slot, rows)| *slot.lock() = rows);
                Ok(())
            };
            pipeline.enqueue(request.boxed())?;
        }
        pipeline.exchange(request)
    }

    fn prepare_cached(&self, text: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow_mut().get(text) {
            return Ok(statement.clone());
        }
        let statement = self.pipeline.borrow_mut().exchange(self.client.prepare(&text.replace('?', "$")))?;
        self.statements.borrow_mut().put(text.into(), statement.clone());
        Ok(statement)
    }
}

async fn collect_rows(client: &Client, statement: &Statement, arguments: Arguments) -> Reply<Vec<Row>> {
    client.query_raw(statement, arguments).await?.try_collect().await
}
