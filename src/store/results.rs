//! Query results held in memory, and the cache of recent results from which dry runs take their predictions.

use std::hash::{Hash, Hasher};
use std::ops::ControlFlow;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::Result;
use super::backend::{Cells, Row, RowSink, Value};

const MAX_CACHE_BYTES: usize = 16 << 20;
const MAX_CACHED_RESULT_BYTES: usize = 1 << 20;
/// The approximate size of a cache entry with no values.
const ENTRY_OVERHEAD_BYTES: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum OwnedValue {
    Null,
    Integer(i64),
    Text(Box<str>),
    Blob(Box<[u8]>),
}

impl OwnedValue {
    fn from_value(value: &Value) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(number),
            Value::Text(text) => Self::Text(text.into()),
            Value::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }

    pub fn to_value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Text(text) => Value::Text(text),
            Self::Blob(bytes) => Value::Blob(bytes),
        }
    }

    fn size(&self) -> usize {
        let heap_size = match self {
            Self::Null | Self::Integer(_) => 0,
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
        };
        size_of::<Self>() + heap_size
    }
}

impl Cells for Vec<OwnedValue> {
    fn column_count(&self) -> usize {
        self.len()
    }

    fn get_value(&self, index: usize) -> Result<Value<'_>> {
        Ok(self[index].to_value())
    }
}

/// A statement with its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Query {
    pub statement: &'static str,
    pub parameters: Vec<OwnedValue>,
}

impl Hash for Query {
    /// Statements are long and few, so their lengths distinguish them well enough.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.statement.len(), &self.parameters).hash(hasher);
    }
}

impl Query {
    pub fn new(statement: &'static str, parameters: &[Value]) -> Self {
        Self { statement, parameters: parameters.iter().map(OwnedValue::from_value).collect() }
    }
}

#[derive(Default, PartialEq)]
pub(super) struct ResultSet {
    rows: Vec<Vec<OwnedValue>>,
    size: usize,
    /// Whether the query may have further rows.
    pub is_truncated: bool,
}

impl ResultSet {
    pub fn push(&mut self, row: Row) -> Result<()> {
        let values = (0..row.0.column_count()).map(|index| Ok(OwnedValue::from_value(&row.0.get_value(index)?)));
        let values = values.collect::<Result<Vec<_>>>()?;
        self.size += values.iter().map(OwnedValue::size).sum::<usize>();
        self.rows.push(values);
        Ok(())
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn size(&self) -> usize {
        ENTRY_OVERHEAD_BYTES + self.size
    }

    /// Passes the rows to `sink` until it breaks.
    pub fn emit(&self, sink: &mut RowSink) -> ControlFlow<()> {
        self.rows.iter().try_for_each(|row| sink(Row(row)))
    }
}

/// The latest non-empty results of small queries. They may be stale or uncommitted, so only dry runs use them.
#[derive(Default)]
pub(super) struct PredictionCache(Mutex<CacheState>);

struct CacheState {
    results: LruCache<Query, Arc<ResultSet>>,
    size: usize,
}

impl Default for CacheState {
    fn default() -> Self {
        Self { results: LruCache::unbounded(), size: 0 }
    }
}

fn get_entry_size(query: &Query, result: &ResultSet) -> usize {
    result.size() + query.parameters.iter().map(OwnedValue::size).sum::<usize>()
}

impl PredictionCache {
    pub fn get(&self, query: &Query) -> Option<Arc<ResultSet>> {
        self.0.lock().results.get(query).cloned()
    }

    pub fn update(&self, query: &Query, result: &Arc<ResultSet>) {
        let (state, size) = (&mut *self.0.lock(), get_entry_size(query, result));
        state.size -= state.results.pop(query).map_or(0, |old_result| get_entry_size(query, &old_result));
        if result.row_count() > 0 && size <= MAX_CACHED_RESULT_BYTES {
            state.size += size;
            state.results.put(query.clone(), result.clone());
        }
        while state.size > MAX_CACHE_BYTES
            && let Some((evicted_query, evicted_result)) = state.results.pop_lru()
        {
            state.size -= get_entry_size(&evicted_query, &evicted_result);
        }
    }
}
