//! Runs the store's statements on a PostgreSQL connection.

use std::slice::Chunks;

use tokio_postgres::Row;

use super::Connection;
use super::combine::{combine_batch, combine_groups};
use super::values::{emit_group_rows, emit_rows, to_arguments};
use crate::store::Result;
use crate::store::backend::{Coordinator, GroupSink, QueryGroup, RowSink, Sql, Value};

const FIRST_PAGE_ROWS: usize = 256;
const PAGE_BYTES: usize = 2 << 20;

impl Sql for Connection {
    fn execute(&self, statement: &str, parameters: &[Value]) -> Result<usize> {
        Ok(self.execute_now(statement, to_arguments(parameters))? as usize)
    }

    fn query(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()> {
        emit_rows(&self.query_rows(statement, to_arguments(parameters))?, sink).map(drop)
    }

    fn execute_deferred(&self, statement: &str, parameters: &[Value]) -> Result<()> {
        self.execute_later(statement, to_arguments(parameters))
    }

    fn scan(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()> {
        let depth = self.open_cursor_count.get();
        let cursor = format!("scan{depth}");
        self.execute_deferred(&format!("DECLARE {cursor} NO SCROLL CURSOR FOR {statement}"), parameters)?;
        self.open_cursor_count.set(depth + 1);
        let fetch_result = fetch_cursor(self, &cursor, sink);
        self.open_cursor_count.set(depth);
        fetch_result.and_then(|()| self.execute_deferred(&format!("CLOSE {cursor}"), &[]))
    }

    fn query_batch(&self, statement: &str, sets: Chunks<Value>, sink: &mut RowSink) -> Result<()> {
        let (statement, arguments) = combine_batch(statement, &Vec::from_iter(sets));
        emit_rows(&self.query_rows(&statement, arguments)?, sink).map(drop)
    }

    fn query_groups(&self, groups: &[QueryGroup], sink: &mut GroupSink) -> Result<()> {
        let (statement, arguments) = combine_groups(groups);
        emit_group_rows(&self.query_rows(&statement, arguments)?, sink)
    }

    fn set_savepoint(&self) -> Result<()> {
        self.buffer_savepoint();
        Ok(())
    }

    fn roll_back_to_savepoint(&self) -> Result<()> {
        self.undo_to_savepoint()
    }

    fn get_coordinator(&self) -> Option<&dyn Coordinator> {
        Some(self)
    }
}

/// Passes the rows of `cursor` to `sink`, fetching about `PAGE_BYTES` per page.
fn fetch_cursor(connection: &Connection, cursor: &str, sink: &mut RowSink) -> Result<()> {
    let mut page_size = FIRST_PAGE_ROWS;
    loop {
        let page = connection.query_once(&format!("FETCH {page_size} FROM {cursor}"))?;
        if emit_rows(&page, sink)?.is_break() || page.len() < page_size {
            return Ok(());
        }
        let byte_count: usize = page.iter().map(|row| size_of::<Row>() + row.raw_size_bytes()).sum();
        page_size = (page_size * PAGE_BYTES).div_ceil(byte_count);
    }
}
