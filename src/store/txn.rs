//! Read and write transactions, and their methods for running statements.

use std::cell::RefCell;
use std::ops::{ControlFlow, Deref};

use super::backend::{Coordinator, Row, RowSink, Sql, Value};
use super::listing_cache::ListingCache;
use super::lock_tracker::{LockTracker, Resource};
use super::prefetch::{MAX_GROUP_QUERIES, Prefetcher, QueryKind, find_written_table};
use super::results::Query;
use super::txn_state::{ChangeBatch, IdAllocator, ListingUpdates};
use super::{Error, Result};

/// The number of parameter sets per batch. A backend may buffer all rows of a batch.
const QUERY_BATCH_SIZE: usize = 256;
/// The maximum number of dry runs before code runs on the database.
pub(super) const MAX_DRY_RUNS: usize = 3;

/// A transaction that can only query. The sibling modules add one method for each statement.
#[derive(Clone, Copy, Default)]
pub struct ReadTxn<'a> {
    /// `None` in a dry run that has no connection.
    pub(super) sql: Option<&'a dyn Sql>,
    /// `Some` if the store is remote.
    pub(super) prefetcher: Option<&'a Prefetcher<'a>>,
    /// `Some` in a write transaction of a remote store.
    pub(super) locks: Option<&'a LockTracker>,
    /// `None` in a write transaction, whose reads may include uncommitted rows.
    pub(super) listings: Option<&'a ListingCache>,
}

/// A transaction that can also write and allocate ids. It dereferences to [`ReadTxn`] for queries.
pub struct WriteTxn<'a> {
    reader: ReadTxn<'a>,
    pub(super) ids: RefCell<IdAllocator>,
    pub(super) changes: RefCell<ChangeBatch>,
    pub(super) listing_updates: RefCell<ListingUpdates>,
}

impl<'a> Deref for WriteTxn<'a> {
    type Target = ReadTxn<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl<'a> WriteTxn<'a> {
    pub(super) fn new(reader: ReadTxn<'a>) -> Self {
        Self { reader, ids: RefCell::default(), changes: RefCell::default(), listing_updates: RefCell::default() }
    }

    /// Runs `statement`, which changes `resource`. A failure may be reported by a later statement, or by the commit.
    pub(super) fn execute_deferred(
        &self,
        resource: Resource,
        statement: &'static str,
        parameters: &[Value],
    ) -> Result<()> {
        self.begin_write(resource, statement)?.map_or(Ok(()), |sql| sql.execute_deferred(statement, parameters))
    }

    /// Runs `statement`, which changes `resource`, and returns the number of changed rows.
    pub(super) fn execute(&self, resource: Resource, statement: &'static str, parameters: &[Value]) -> Result<usize> {
        self.begin_write(resource, statement)?.map_or(Ok(0), |sql| sql.execute(statement, parameters))
    }

    /// Runs `statement`, which changes `resource`, and returns its first row. It must be the transaction's last
    /// statement, because a remote store commits in the same round trip.
    pub(super) fn execute_last<T>(
        &self,
        resource: Resource,
        statement: &'static str,
        parameters: &[Value],
        mut read_row: impl FnMut(Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(sql) = self.begin_write(resource, statement)? else { return Ok(None) };
        let coordinator = sql.get_coordinator().filter(|_| !self.locks.is_some_and(LockTracker::has_missing_locks));
        let run_query = |sink: &mut RowSink| match coordinator {
            Some(coordinator) => coordinator.query_and_commit(statement, parameters, sink),
            None => sql.query(statement, parameters, sink),
        };
        let mut result = None;
        visit_rows(run_query, |row| read_row(row).map(|value| result = Some(value)).map(ControlFlow::Break))
            .map(|_| result)
    }

    /// Returns the connection for a write by `statement`, or `None` in a dry run.
    fn begin_write(&self, resource: Resource, statement: &'static str) -> Result<Option<&'a dyn Sql>> {
        self.lock_exclusive(resource)?;
        if let Some(prefetcher) = self.prefetcher {
            find_written_table(statement).into_iter().for_each(|table| prefetcher.record_write(table));
        }
        Ok(self.get_connection())
    }

    /// Enables `roll_back_writes`. Must precede the transaction's first write.
    pub fn set_savepoint(&self) -> Result<()> {
        self.get_connection().map_or(Ok(()), |sql| sql.set_savepoint())
    }

    /// Undoes all writes. The transaction keeps its locks, so its earlier reads remain valid.
    pub fn roll_back_writes(&self) -> Result<()> {
        self.changes.take();
        self.listing_updates.take();
        self.ids.borrow_mut().roll_back();
        self.prefetcher.into_iter().for_each(Prefetcher::record_rollback);
        self.get_connection().map_or(Ok(()), |sql| sql.roll_back_to_savepoint())
    }

    /// Runs the statements that must be last, and returns the updates for the listing cache.
    pub(super) fn prepare_commit(&self) -> Result<ListingUpdates> {
        self.save_counters()?;
        self.save_listing_versions()
    }
}

impl<'a> ReadTxn<'a> {
    pub(super) fn new(sql: &'a dyn Sql) -> Self {
        Self { sql: Some(sql), ..Self::default() }
    }

    /// Returns whether queries are answered with predictions, and writes are ignored.
    pub fn is_dry_run(&self) -> bool {
        self.prefetcher.is_some_and(Prefetcher::is_dry_run)
    }

    /// Fetches the queries that `work` would run, in as few round trips as their dependencies allow. `work` returns
    /// whether it ran to its end, and must have no side effects. Does nothing on a local store.
    pub fn prefetch(&self, mut work: impl FnMut() -> bool) -> Result<()> {
        let (Some(prefetcher), Some(sql)) = (self.prefetcher, self.get_connection()) else { return Ok(()) };
        for _ in 0..MAX_DRY_RUNS {
            let is_complete = self.run_dry(&mut work);
            let mispredictions = prefetcher.fetch(sql)?;
            if is_complete || !mispredictions.has_bounded_query {
                break;
            }
        }
        Ok(())
    }

    /// Prefetches the queries that `read_item` runs for each of `items`.
    pub fn prefetch_each<'i, I, T, E>(&self, items: &'i [I], read_item: impl Fn(&'i I) -> Result<T, E>) -> Result<()> {
        if items.len() == 1 && self.locks.is_some() && !self.prefetcher.is_some_and(Prefetcher::has_writes) {
            // The transaction's own dry run has covered this item.
            return Ok(());
        }
        // A later query may depend on an earlier query's result even if `read_item` succeeds.
        self.prefetch(|| {
            items.iter().take(MAX_GROUP_QUERIES).for_each(|item| drop(read_item(item)));
            false
        })
    }

    /// Returns the result of `read_item` for each of `items`, and fetches the queries of many items together.
    pub fn map_prefetched<'i, I, T, E: From<Error>>(
        &self,
        items: &'i [I],
        read_item: impl Fn(&'i I) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let mut results = Vec::with_capacity(items.len());
        for batch in items.chunks(QUERY_BATCH_SIZE) {
            self.prefetch_each(batch, &read_item)?;
            batch.iter().try_for_each(|item| read_item(item).map(|result| results.push(result)))?;
        }
        Ok(results)
    }

    pub(super) fn run_dry<T>(&self, work: impl FnOnce() -> T) -> T {
        let value = self.prefetcher.expect("only a remote store has dry runs").run_dry(work);
        self.locks.into_iter().for_each(LockTracker::discard_predictions);
        value
    }

    /// Returns the connection, or `None` in a dry run.
    pub(super) fn get_connection(&self) -> Option<&'a dyn Sql> {
        self.sql.filter(|_| !self.is_dry_run())
    }

    /// Returns the coordinator of a backend whose writes are concurrent, or `None` in a dry run.
    pub(super) fn get_coordinator(&self) -> Option<&'a dyn Coordinator> {
        self.get_connection()?.get_coordinator()
    }

    fn run_query(
        &self,
        kind: QueryKind,
        statement: &'static str,
        parameters: &[Value],
        sink: &mut RowSink,
    ) -> Result<()> {
        let build_query = || Query::new(statement, parameters);
        match (self.get_connection(), self.prefetcher, kind) {
            (None, prefetcher, _) => _ = prefetcher.map(|prefetcher| prefetcher.predict(build_query(), kind, sink)),
            (Some(sql), None, QueryKind::Bounded) => sql.query(statement, parameters, sink)?,
            (Some(sql), None, QueryKind::Scan) => sql.scan(statement, parameters, sink)?,
            (Some(sql), Some(prefetcher), QueryKind::Bounded) => {
                _ = prefetcher.run_query(sql, build_query(), parameters)?.emit(sink)
            }
            (Some(sql), Some(prefetcher), QueryKind::Scan) => {
                let Some(result) = prefetcher.get_result(&build_query()) else {
                    return sql.scan(statement, parameters, sink);
                };
                if result.emit(sink).is_continue() && result.is_truncated {
                    let (limit, offset) = (i64::MAX, result.row_count());
                    sql.scan(
                        &format!("SELECT * FROM ({statement}) AS rest LIMIT {limit} OFFSET {offset}"),
                        parameters,
                        sink,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Streams rows to `visit` until it breaks or fails. Returns `Break` if `visit` did. The rows' order must be
    /// deterministic, because a prefetched scan may be resumed.
    pub(super) fn for_each_row<E: From<Error>>(
        &self,
        statement: &'static str,
        parameters: &[Value],
        visit: impl FnMut(Row) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        visit_rows(|sink| self.run_query(QueryKind::Scan, statement, parameters, sink), visit)
    }

    /// Visits `columns` of every row of the SQL table `table`.
    pub(super) fn dump_table(
        &self,
        table: &str,
        columns: &str,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let Some(sql) = self.get_connection() else { return Ok(()) };
        let run_query = |sink: &mut RowSink| sql.scan(&format!("SELECT {columns} FROM {table}"), &[], sink);
        visit_rows(run_query, |row| visit(row).map(ControlFlow::Continue)).map(drop)
    }

    /// As `for_each_row`, with the statement run for each set of parameters.
    pub(super) fn query_batch<'v, E: From<Error>, const N: usize>(
        &self,
        statement: &'static str,
        mut sets: impl Iterator<Item = [Value<'v>; N]>,
        mut visit: impl FnMut(Row) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        loop {
            let batch = Vec::from_iter(sets.by_ref().take(QUERY_BATCH_SIZE));
            if batch.is_empty() || visit_rows(|sink| self.run_batch(statement, &batch, sink), &mut visit)?.is_break() {
                return Ok(());
            }
        }
    }

    fn run_batch<const N: usize>(
        &self,
        statement: &'static str,
        batch: &[[Value; N]],
        sink: &mut RowSink,
    ) -> Result<()> {
        if let Some(prefetcher) = self.prefetcher {
            let mut queries = batch.iter().map(|parameters| Query::new(statement, parameters));
            if self.is_dry_run() {
                _ = queries.try_for_each(|query| prefetcher.predict(query, QueryKind::Bounded, sink));
                return Ok(());
            } else if let Some(results) = queries.map(|query| prefetcher.get_result(&query)).collect::<Option<Vec<_>>>()
            {
                _ = results.iter().try_for_each(|result| result.emit(sink));
                return Ok(());
            }
        }
        self.get_connection().map_or(Ok(()), |sql| sql.query_batch(statement, batch.as_flattened().chunks(N), sink))
    }

    /// Returns the first row, if any. A `statement` that can match many rows must have `LIMIT 1`.
    pub(super) fn query_optional<T>(
        &self,
        statement: &'static str,
        parameters: &[Value],
        mut read_row: impl FnMut(Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut result = None;
        let collect_row = |row: Row| read_row(row).map(|value| result = Some(value)).map(ControlFlow::Break);
        visit_rows(|sink| self.run_query(QueryKind::Bounded, statement, parameters, sink), collect_row).map(|_| result)
    }

    pub(super) fn query_all<T>(
        &self,
        statement: &'static str,
        parameters: &[Value],
        mut read_row: impl FnMut(Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let collect_row = |row: Row| read_row(row).map(|value| results.push(value)).map(ControlFlow::Continue);
        visit_rows(|sink| self.run_query(QueryKind::Bounded, statement, parameters, sink), collect_row).map(|_| results)
    }

    pub(super) fn has_rows(&self, statement: &'static str, parameters: &[Value]) -> Result<bool> {
        Ok(self.query_optional(statement, parameters, |_| Ok(()))?.is_some())
    }
}

fn visit_rows<E: From<Error>>(
    run_query: impl FnOnce(&mut RowSink) -> Result<()>,
    mut visit: impl FnMut(Row) -> Result<ControlFlow<()>, E>,
) -> Result<ControlFlow<()>, E> {
    let mut outcome = Ok(ControlFlow::Continue(()));
    run_query(&mut |row| {
        outcome = visit(row);
        *outcome.as_ref().unwrap_or(&ControlFlow::Break(()))
    })?;
    outcome
}

/// Returns the exclusive bounds of the paths under `path`. `0` is the character after `/`.
pub(super) fn get_descendant_bounds(path: &str) -> (String, String) {
    let path = path.trim_end_matches('/');
    (format!("{path}/"), format!("{path}0"))
}
