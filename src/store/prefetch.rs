//! Fetches many queries of one transaction in a single round trip to a remote store.
//!
//! In a dry run, code runs without the database: each query is recorded and answered with a prediction, which is its
//! last known result or else no rows, and each write is ignored. The recorded queries are then fetched together, and
//! the code runs again on their real results. A wrong prediction costs a round trip, and cannot change a result.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Result;
use super::backend::{QueryGroup, Row, RowSink, Sql, Value};
use super::results::{OwnedValue, PredictionCache, Query, ResultSet};

/// The maximum number of parameter sets of one statement in one fetch.
pub(super) const MAX_GROUP_QUERIES: usize = 512;
/// The maximum number of rows that one fetch reads for a statement whose result need not fit in memory.
const MAX_SCAN_ROWS: usize = 256;
/// The maximum number of a statement's non-empty results that one fetch adds to the prediction cache. A bulk read would
/// otherwise evict the useful predictions.
const MAX_PREDICTED_RESULTS: usize = 8;
/// The size above which a transaction discards the results that it has kept.
const MAX_RESULT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum QueryKind {
    /// The result fits in memory.
    Bounded,
    Scan,
}

/// The parameter sets that a dry run has recorded for each statement, each with its predicted result.
type RecordedQueries = BTreeMap<(&'static str, QueryKind), HashMap<Query, Option<Arc<ResultSet>>>>;

/// How the results of a fetch differ from their predictions.
#[derive(Default)]
pub(super) struct Mispredictions {
    pub has_bounded_query: bool,
    pub has_scan: bool,
}

pub(super) struct Prefetcher<'a> {
    predictions: &'a PredictionCache,
    is_dry_run: Cell<bool>,
    recorded_queries: RefCell<RecordedQueries>,
    /// The results of each statement that are still valid, because the transaction has a snapshot or holds their locks.
    results: RefCell<BTreeMap<&'static str, HashMap<Query, Arc<ResultSet>>>>,
    result_size: Cell<usize>,
    /// The SQL tables that no query in `results` reads.
    invalidated_tables: RefCell<Vec<&'static str>>,
    written_tables: RefCell<Vec<&'static str>>,
    /// The SQL tables that the current dry run would have written.
    predicted_written_tables: RefCell<Vec<&'static str>>,
}

/// Returns the SQL table that `statement` changes, or `None` if it is a `SELECT`.
pub(super) fn find_written_table(statement: &'static str) -> Option<&'static str> {
    let suffix = ["INSERT INTO ", "UPDATE ", "DELETE FROM "].iter().find_map(|verb| statement.strip_prefix(verb));
    debug_assert!(suffix.is_some() || statement.starts_with("SELECT"), "cannot classify {statement}");
    suffix?.split_whitespace().next()
}

/// Returns whether `statement` reads `table`. The store's statements have no joins.
fn reads_table(statement: &str, table: &str) -> bool {
    let is_identifier = |character: char| character.is_ascii_alphanumeric() || character == '_';
    statement
        .split("FROM")
        .skip(1)
        .any(|clause| clause.trim_start().strip_prefix(table).is_some_and(|suffix| !suffix.starts_with(is_identifier)))
}

/// Appends `table` to `tables`. Returns false if it is already there.
fn insert_table(tables: &RefCell<Vec<&'static str>>, table: &'static str) -> bool {
    let is_new = !tables.borrow().contains(&table);
    tables.borrow_mut().extend(is_new.then_some(table));
    is_new
}

impl<'a> Prefetcher<'a> {
    pub fn new(predictions: &'a PredictionCache) -> Self {
        let (is_dry_run, recorded_queries, results, result_size) = Default::default();
        let (invalidated_tables, written_tables, predicted_written_tables) = Default::default();
        Self {
            predictions,
            is_dry_run,
            recorded_queries,
            results,
            result_size,
            invalidated_tables,
            written_tables,
            predicted_written_tables,
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run.get()
    }

    pub fn has_writes(&self) -> bool {
        !self.written_tables.borrow().is_empty()
    }

    pub fn run_dry<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_dry_run.set(true);
        let value = work();
        self.is_dry_run.set(false);
        self.predicted_written_tables.take();
        value
    }

    pub fn get_result(&self, query: &Query) -> Option<Arc<ResultSet>> {
        self.results.borrow().get(query.statement)?.get(query).cloned()
    }

    /// Records `query` for the next fetch unless its result is known, and passes the likely result to `sink`.
    pub fn predict(&self, query: Query, kind: QueryKind, sink: &mut RowSink) -> ControlFlow<()> {
        let result = self.get_result(&query).or_else(|| {
            let prediction = if kind == QueryKind::Bounded { self.predictions.get(&query) } else { None };
            // The write that precedes this query would invalidate a prefetched result.
            if !self.predicted_written_tables.borrow().iter().any(|table| reads_table(query.statement, table)) {
                let mut recorded_queries = self.recorded_queries.borrow_mut();
                let group = recorded_queries.entry((query.statement, kind)).or_default();
                if group.len() < MAX_GROUP_QUERIES {
                    group.insert(query, prediction.clone());
                }
            }
            prediction
        });
        result.map_or(ControlFlow::Continue(()), |result| result.emit(sink))
    }

    /// Returns the result of a bounded `query`, from an earlier fetch if possible.
    pub fn run_query(&self, sql: &dyn Sql, query: Query, parameters: &[Value]) -> Result<Arc<ResultSet>> {
        if let Some(result) = self.get_result(&query) {
            return Ok(result);
        }
        let (mut result, mut outcome) = (ResultSet::default(), Ok(()));
        sql.query(query.statement, parameters, &mut |row| {
            outcome = result.push(row);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let result = outcome.map(|()| Arc::new(result))?;
        self.predictions.update(&query, &result);
        self.discard_excess_results();
        self.keep_result(query, result.clone());
        Ok(result)
    }

    /// Fetches the recorded queries in one round trip.
    pub fn fetch(&self, sql: &dyn Sql) -> Result<Mispredictions> {
        let groups = Vec::from_iter(self.recorded_queries.take().into_iter().map(|(key, group)| {
            let (queries, predictions): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            (key, queries, predictions)
        }));
        let mut mispredictions = Mispredictions::default();
        if groups.is_empty() {
            return Ok(mispredictions);
        }
        let requests = Vec::from_iter(groups.iter().map(|((statement, kind), queries, _)| QueryGroup {
            statement,
            parameter_sets: Vec::from_iter(
                queries.iter().map(|query| Vec::from_iter(query.parameters.iter().map(OwnedValue::to_value))),
            ),
            row_limit: (*kind == QueryKind::Scan).then_some(MAX_SCAN_ROWS),
        }));
        let build_results =
            |request: &QueryGroup| request.parameter_sets.iter().map(|_| ResultSet::default()).collect();
        let mut results: Vec<Vec<ResultSet>> = requests.iter().map(build_results).collect();
        sql.query_groups(&requests, &mut |group_index, set_index, row: Row| results[group_index][set_index].push(row))?;
        self.discard_excess_results();
        for (((_, kind), queries, predictions), mut results) in groups.into_iter().zip(results) {
            let non_empty_count = results.iter().filter(|result| result.row_count() > 0).count();
            if kind == QueryKind::Scan {
                mispredictions.has_scan |= non_empty_count > 0;
                mark_truncated_results(&mut results);
            }
            for ((query, prediction), result) in queries.into_iter().zip(predictions).zip(results) {
                let result = Arc::new(result);
                let is_expected = prediction.as_ref().map_or(result.row_count() == 0, |expected| *expected == result);
                if kind == QueryKind::Bounded && !is_expected {
                    mispredictions.has_bounded_query = true;
                    if non_empty_count <= MAX_PREDICTED_RESULTS || prediction.is_some() {
                        self.predictions.update(&query, &result);
                    }
                }
                self.keep_result(query, result);
            }
        }
        Ok(mispredictions)
    }

    /// Discards the results that a write to `table` may have changed.
    pub fn record_write(&self, table: &'static str) {
        if self.is_dry_run() {
            insert_table(&self.predicted_written_tables, table);
        } else if insert_table(&self.invalidated_tables, table) {
            insert_table(&self.written_tables, table);
            self.results.borrow_mut().retain(|statement, _| !reads_table(statement, table));
        }
    }

    /// Discards the results that may include writes that have been rolled back.
    pub fn record_rollback(&self) {
        if self.is_dry_run() {
            self.predicted_written_tables.take();
        } else {
            self.written_tables.take().into_iter().for_each(|table| self.record_write(table));
        }
    }

    fn keep_result(&self, query: Query, result: Arc<ResultSet>) {
        self.invalidated_tables.borrow_mut().clear();
        self.result_size.update(|size| size + result.size());
        self.results.borrow_mut().entry(query.statement).or_default().insert(query, result);
    }

    fn discard_excess_results(&self) {
        if self.result_size.get() > MAX_RESULT_BYTES {
            self.results.take();
            self.result_size.set(0);
        }
    }
}

/// If the scans of one statement reached their row limit, marks the scan that reached the limit, and all later scans,
/// as truncated.
fn mark_truncated_results(results: &mut [ResultSet]) {
    let mut row_count = 0;
    for result in results {
        row_count += result.row_count();
        result.is_truncated = row_count >= MAX_SCAN_ROWS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_invalidates_only_the_statements_that_read_its_table() {
        let table = find_written_table("DELETE FROM statistics WHERE set_id = ?1").unwrap();
        assert!(reads_table("SELECT 1 FROM tables WHERE id IN (SELECT set_id FROM\n statistics)", table));
        assert!(!reads_table("SELECT statistics FROM statistics_sets", table));
        assert_eq!(find_written_table("SELECT 1 FROM tables"), None);
    }
}
