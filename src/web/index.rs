//! The names, kinds and columns of all tables, in memory, for searching and listing.
//!
//! The index tails the change log, so it includes changes from other servers and adds no cost to writes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::catalog::{Catalog, Result};
use crate::store::Id;
use crate::table::{TableCategory, TableDefinition};
use crate::wire::hive::Table;

/// The maximum time that a request waits for a concurrent refresh.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(20);
/// The maximum length of a comment in a listing, in bytes.
const MAX_COMMENT_BYTES: usize = 160;

#[derive(Default)]
pub(super) struct Index {
    /// The id of the last change applied to `tables`. The mutex is locked during a refresh.
    cursor: Mutex<Option<i64>>,
    tables: RwLock<Tables>,
    /// A copy of `Tables::counts_by_kind` for the metrics, because a page can hold the `tables` lock while the store
    /// hangs.
    counts_by_kind: Mutex<BTreeMap<TableCategory, i64>>,
}

#[derive(Default)]
pub(super) struct Tables {
    /// The entries, keyed by `database.table`.
    by_name: BTreeMap<Arc<str>, Entry>,
    names: HashMap<Id, Arc<str>>,
    counts_by_database: HashMap<String, i64>,
    pub counts_by_kind: BTreeMap<TableCategory, i64>,
    /// Whether the initial load has completed.
    pub is_loaded: bool,
}

pub(super) struct Entry {
    id: Id,
    pub kind: TableCategory,
    /// The lower-case column names, newline-separated. A case-sensitive search is several times faster than a
    /// case-insensitive search.
    pub folded_columns: Box<str>,
    /// The column names in their original case, or `None` if equal to `folded_columns`.
    original_columns: Option<Box<str>>,
    pub comment: Box<str>,
}

impl Index {
    /// Reads the tables that have changed, unless another thread is already refreshing.
    pub fn refresh(&self, catalog: &Catalog) -> Result<()> {
        let Some(mut cursor) = self.cursor.try_lock_for(REFRESH_TIMEOUT) else { return Ok(()) };
        let (last_change_id, changed_ids) = catalog.list_tables_changed_after(*cursor)?;
        let changed_ids = match changed_ids {
            Some(changed_ids) => changed_ids,
            None => catalog.list_table_ids()?.into_iter().chain(self.read().names.keys().copied()).collect(),
        };
        for id in changed_ids {
            let table = catalog
                .get_table_version_by_id(id)?
                .map(|version| (version.name.to_string(), Entry::new(id, &version.table)));
            let mut tables = self.tables.write();
            tables.remove(id);
            table.into_iter().for_each(|(name, entry)| tables.insert(name.into(), entry));
        }
        self.tables.write().is_loaded = true;
        let counts_by_kind = self.read().counts_by_kind.clone();
        *self.counts_by_kind.lock() = counts_by_kind;
        *cursor = Some(last_change_id);
        Ok(())
    }

    /// Refreshes and returns the tables. The initial load of a large catalog continues in the background.
    pub fn read_refreshed(&self, catalog: &Catalog) -> Result<RwLockReadGuard<'_, Tables>> {
        self.refresh(catalog)?;
        Ok(self.read())
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Tables> {
        self.tables.read()
    }

    /// Returns the counts as of the last complete refresh.
    pub fn get_counts_by_kind(&self) -> BTreeMap<TableCategory, i64> {
        self.counts_by_kind.lock().clone()
    }
}

impl Entry {
    fn new(id: Id, stored_table: &Table) -> Self {
        let TableDefinition { schema, category, .. } = TableDefinition::from_stored(stored_table);
        let columns: Vec<_> = schema.columns.iter().map(|column| column.name.replace('\n', " ")).collect();
        // Mask secrets before truncating, because a truncated URL is not recognised.
        let comment = crate::secrets::mask_text(&schema.comment);
        let comment = &comment[..comment.floor_char_boundary(MAX_COMMENT_BYTES)];
        let original_columns: Box<str> = columns.join("\n").into();
        let folded_columns: Box<str> = original_columns.to_lowercase().into();
        let original_case_columns = (original_columns != folded_columns).then_some(original_columns);
        Self { id, kind: category, folded_columns, original_columns: original_case_columns, comment: comment.into() }
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.original_columns.as_ref().unwrap_or(&self.folded_columns).lines()
    }
}

/// Splits a qualified `name` into its database name and table name.
pub(super) fn split_name(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

impl Tables {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.by_name.iter().map(|(name, entry)| (&**name, entry))
    }

    pub fn table_count(&self) -> i64 {
        self.by_name.len() as i64
    }

    pub fn count_tables_in(&self, database: &str) -> i64 {
        self.counts_by_database.get(database).copied().unwrap_or_default()
    }

    /// Returns the tables of `database` whose unqualified names sort after `start_after`, in order.
    pub fn list_tables(&self, database: &str, start_after: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let (start, prefix) = (format!("{database}.{start_after}"), format!("{database}."));
        let entries = self.by_name.range::<str, _>((Bound::Excluded(start.as_str()), Bound::Unbounded));
        let prefixed_entries =
            entries.map(|(name, entry)| (&**name, entry)).take_while(move |(name, _)| name.starts_with(&prefix));
        // Exclude tables of a catalog named `database`, whose qualified names have the same prefix.
        prefixed_entries.filter(move |(name, _)| split_name(name).0 == database)
    }

    fn insert(&mut self, name: Arc<str>, entry: Entry) {
        // Remove a stale entry for `name`, left by a renamed table that has not been reloaded yet.
        if let Some(stale_entry) = self.by_name.get(&name) {
            self.remove(stale_entry.id);
        }
        self.update_counts(&name, entry.kind, 1);
        self.names.insert(entry.id, name.clone());
        self.by_name.insert(name, entry);
    }

    fn remove(&mut self, id: Id) {
        if let Some((name, entry)) = self.names.remove(&id).and_then(|name| self.by_name.remove_entry(&name)) {
            self.update_counts(&name, entry.kind, -1);
        }
    }

    fn update_counts(&mut self, name: &str, kind: TableCategory, delta: i64) {
        let database = split_name(name).0;
        *self.counts_by_kind.entry(kind).or_default() += delta;
        match self.count_tables_in(database) + delta {
            0 => self.counts_by_database.remove(database),
            count => self.counts_by_database.insert(database.into(), count),
        };
    }
}
