//! The interface that a database implements to back the store: SQL in transactions.

use std::ops::{ControlFlow, Range};
use std::slice::Chunks;
use std::sync::Arc;

use super::lock_set::LockSet;
use super::{Error, Health, Id, Result, ServerId};

pub trait Backend: Send + Sync {
    /// Whether the store is in-process, and therefore not shared with other servers.
    fn is_local(&self) -> bool;

    /// Whether a server's writers of one object queue before they take a connection. Correctness does not depend on it.
    fn should_queue_writers(&self) -> bool {
        true
    }

    fn has_coordinator(&self) -> bool {
        false
    }

    /// Returns the size of the store in bytes.
    fn get_size(&self) -> Result<i64>;

    /// Returns an identifier that is stable across restarts and failovers, and differs for a copy or a restored dump.
    fn describe_instance(&self) -> Result<String>;

    /// Returns the state in which the backend records corruption.
    fn get_health(&self) -> Arc<Health>;

    /// Returns this server's id, which is unique among past and current servers.
    fn get_server_id(&self) -> ServerId;

    /// Returns the servers that have the store open. Ids increase with start order.
    fn list_servers(&self) -> Result<Vec<ServerId>>;

    /// Runs `work` once, in a transaction that sees every completed write.
    fn read(&self, workload: Workload, consistency: Consistency, work: &mut dyn FnMut(&dyn Sql)) -> Result<()>;

    /// Runs `work` once. Committed changes are durable on return. Writes are serial, unless the backend has a
    /// [`Coordinator`].
    fn write(&self, workload: Workload, work: &mut WriteFn) -> Result<()>;

    /// Removes the content of overwritten and deleted rows from the store's files.
    fn erase_freed_space(&self) -> Result<()>;
}

pub type WriteFn<'a> = dyn FnMut(&dyn Sql) -> TxnOutcome + Send + 'a;

/// A class of transactions. Each class has its own connections, so that short calls never wait for long calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// A read of a few rows.
    Lookup,
    /// Any other read.
    Scan,
    Write,
    /// A read or write of the clients' locks.
    ClientLocks,
}

/// The guarantee that a read needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consistency {
    /// Each statement may see its own snapshot. The read must not scan.
    Statement,
    Snapshot,
    /// A snapshot in which the change log includes every write that completed before the read.
    Log,
}

/// How a write transaction ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TxnOutcome {
    Commit,
    /// Roll back. The caller's result depends on the rows that it read, so those rows must be durable first.
    Rollback,
    /// Roll back. The caller retries, so the outcome need not be based on current rows.
    Retry,
}

impl TxnOutcome {
    /// Pairs `result` with `Commit` if it is a success, and otherwise with `Rollback`.
    pub fn from_result<T, E>(result: Result<T, E>) -> (Self, Result<T, E>) {
        (if result.is_ok() { Self::Commit } else { Self::Rollback }, result)
    }
}

/// An open transaction. Parameters are written `?1`, `?2` and so on.
///
/// Overriding the provided methods lets a remote backend save round trips.
pub trait Sql {
    /// Runs `statement`, and returns the number of changed rows.
    fn execute(&self, statement: &str, parameters: &[Value]) -> Result<usize>;

    /// Passes each result row to `sink`, which may run other statements. The result must fit in memory.
    fn query(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()>;

    /// As `execute`, but a failure may be reported by a later statement, or by the transaction.
    fn execute_deferred(&self, statement: &str, parameters: &[Value]) -> Result<()> {
        self.execute(statement, parameters).map(drop)
    }

    /// Like `query`, but streams the result, which need not fit in memory.
    fn scan(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()> {
        self.query(statement, parameters, sink)
    }

    /// Runs `statement` for each parameter set, in order. `sets` is non-empty, and contains no null.
    fn query_batch(&self, statement: &str, sets: Chunks<Value>, sink: &mut RowSink) -> Result<()>;

    /// Runs the queries of all `groups`, in order. Passes each row to `sink`, with its group and parameter set index.
    fn query_groups(&self, groups: &[QueryGroup], sink: &mut GroupSink) -> Result<()> {
        let mut result = Ok(());
        for (group_index, group) in groups.iter().enumerate() {
            for (set_index, parameters) in group.parameter_sets.iter().enumerate() {
                self.query(group.statement, parameters, &mut |row| {
                    result = result.clone().and_then(|()| sink(group_index, set_index, row));
                    ControlFlow::Continue(())
                })?;
            }
        }
        result
    }

    fn set_savepoint(&self) -> Result<()> {
        self.execute_deferred("SAVEPOINT attempt", &[])
    }

    fn roll_back_to_savepoint(&self) -> Result<()> {
        self.execute_deferred("ROLLBACK TO attempt", &[])
    }

    fn get_coordinator(&self) -> Option<&dyn Coordinator> {
        None
    }
}

/// The services of a backend whose write transactions run concurrently. Such a backend also has the table
/// `pending_changes`, whose rows it numbers before a read with [`Consistency::Log`].
pub trait Coordinator {
    /// Acquires `locks` and then reserves at least `id_count` ids, before the next statement runs.
    fn acquire_locks(&self, locks: &LockSet, id_count: usize) -> Result<()>;

    /// Returns the ids that `acquire_locks` reserved, or else reserves at least `count` more.
    fn take_id_blocks(&self, count: usize) -> Result<Vec<Range<Id>>>;

    /// Returns an upper bound on the allocated ids.
    fn get_id_limit(&self) -> Result<Id>;

    /// Makes all later ids exceed `limit`.
    fn set_id_limit(&self, limit: Id) -> Result<()>;

    /// Lets the commit return before it is durable.
    fn skip_commit_flush(&self) -> Result<()>;

    /// Runs `statement`, and commits in the same round trip.
    fn query_and_commit(&self, statement: &str, parameters: &[Value], sink: &mut RowSink) -> Result<()>;
}

/// One statement, to be run for each of `parameter_sets`, which is non-empty and contains no null.
pub struct QueryGroup<'a> {
    pub statement: &'a str,
    pub parameter_sets: Vec<Vec<Value<'a>>>,
    /// The total number of rows after which a backend may stop.
    pub row_limit: Option<usize>,
}

pub type GroupSink<'a> = dyn FnMut(usize, usize, Row) -> Result<()> + 'a;

pub type RowSink<'a> = dyn FnMut(Row) -> ControlFlow<()> + 'a;

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

/// A backend's row. Values are decoded lazily, so skipping a row is cheap.
pub trait Cells {
    fn column_count(&self) -> usize;

    fn get_value(&self, index: usize) -> Result<Value<'_>>;
}

impl Cells for Vec<Value<'_>> {
    fn column_count(&self) -> usize {
        self.len()
    }

    fn get_value(&self, index: usize) -> Result<Value<'_>> {
        Ok(self[index])
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a>(pub &'a dyn Cells);

impl<'a> Row<'a> {
    pub fn get<T: Column<'a>>(&self, index: usize) -> Result<T> {
        T::from_value(self.0.get_value(index)?)
            .ok_or_else(|| Error::Aborted(format!("column {index} of a row has the wrong type")))
    }

    pub fn values(&self) -> Result<Vec<Value<'a>>> {
        (0..self.0.column_count()).map(|index| self.0.get_value(index)).collect()
    }
}

/// A Rust type that can be bound as a statement parameter.
pub trait Parameter {
    fn to_value(&self) -> Value<'_>;
}

/// A Rust type that can be read from a row.
pub trait Column<'a>: Sized {
    fn from_value(value: Value<'a>) -> Option<Self>;
}

macro_rules! convert {
    ($variant:ident, $rust:ty, |$from:ident| $to_value:expr, |$raw:ident| $from_value:expr) => {
        impl<'a> Parameter for $rust {
            fn to_value(&self) -> Value<'_> {
                let $from = self;
                Value::$variant($to_value)
            }
        }

        impl<'a> Column<'a> for $rust {
            fn from_value(value: Value<'a>) -> Option<Self> {
                if let Value::$variant($raw) = value { Some($from_value) } else { None }
            }
        }
    };
}

convert!(Integer, i64, |value| *value, |raw| raw);
convert!(Integer, bool, |value| i64::from(*value), |raw| raw != 0);
convert!(Text, &'a str, |value| value, |raw| raw);
convert!(Text, String, |value| value, |raw| raw.to_owned());
convert!(Blob, &'a [u8], |value| value, |raw| raw);
convert!(Blob, Vec<u8>, |value| value, |raw| raw.to_vec());

impl<T: Parameter> Parameter for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<'a, T: Column<'a>> Column<'a> for Option<T> {
    fn from_value(value: Value<'a>) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// The parameters of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::backend::Parameter::to_value(&$value)),*]
    };
}

pub(super) use values;
