//! Refreshes the stored canonical paths, which [`super::guard`] compares. A new or changed symlink makes them stale.
//!
//! Before a directory is moved or deleted, all paths are resolved again if the canonical path of that directory, of its
//! database, of the warehouse or of a `--managed-path` has changed. A periodic refresh covers the symlinks that no such
//! operation detects.

use std::time::Duration;

use crate::catalog::attempt::{AttemptResult, Retry};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Result, to_millis};
use crate::store::{TablePath, WriteTxn};
use crate::warehouse::{CanonicalPath, Location};

const REFRESH_INTERVAL: Duration = Duration::from_mins(10);
const REFRESH_BATCH_SIZE: i64 = 2000;

impl WriteAttempt<'_> {
    /// Returns [`Retry::RefreshPaths`], at most once per operation, if the roots have changed or
    /// `are_own_paths_current` is false.
    pub(super) fn require_current_paths(&self, are_own_paths_current: bool) -> AttemptResult<()> {
        let cached_roots = self.catalog.shared.refreshed_roots.lock();
        let are_roots_current = cached_roots.as_ref().is_some_and(|(roots, _)| *roots == self.probes.roots);
        if self.are_paths_refreshed || are_own_paths_current && are_roots_current {
            return Ok(());
        }
        Err(Retry::RefreshPaths.into())
    }
}

impl Catalog {
    pub fn refresh_paths_if_due(&self) -> Result<()> {
        let last_refresh_time = self.shared.refreshed_roots.lock().as_ref().map(|(_, time)| *time);
        let is_due = last_refresh_time
            .is_none_or(|time| self.now().abs_diff(time) >= to_millis(REFRESH_INTERVAL).unsigned_abs());
        if is_due { self.refresh_paths() } else { Ok(()) }
    }

    pub(in crate::catalog) fn refresh_paths(&self) -> Result<()> {
        let roots_and_time = (self.warehouse().get_canonical_roots(), self.now());
        for (id, location, old_path) in self.read(|txn| Ok(txn.list_database_paths()?))? {
            if let Some(path) = self.find_changed_path(&location, &old_path) {
                self.write(WriteAction::RefreshPaths, &[WriteObject::Server], |txn| {
                    txn.update_database_path(id, &old_path, path.as_str())
                })?;
            }
        }
        let mut last_id = 0;
        loop {
            let table_paths = self.read(|txn| Ok(txn.list_table_paths_after(last_id, REFRESH_BATCH_SIZE)?))?;
            let Some(last_path) = table_paths.last() else { break };
            last_id = last_path.id;
            let changes =
                Vec::from_iter(table_paths.iter().filter_map(|old| Some((old, self.resolve_table_path(old)?))));
            if !changes.is_empty() {
                let update_paths =
                    |txn: &WriteTxn| changes.iter().try_for_each(|(old, new)| txn.update_table_path(new, &old.path));
                self.write(WriteAction::RefreshPaths, &[WriteObject::Server], update_paths)?;
                tracing::info!("the canonical paths of {} locations have changed, and were updated", changes.len());
            }
        }
        *self.shared.refreshed_roots.lock() = Some(roots_and_time);
        Ok(())
    }

    /// Returns the canonical path of `location` if it differs from `old_path`. Returns `None` if `location` cannot be
    /// resolved.
    fn find_changed_path(&self, location: &str, old_path: &str) -> Option<CanonicalPath> {
        self.warehouse().canonicalize(&Location::from_trusted(location)).ok().filter(|path| path.as_str() != old_path)
    }

    /// Returns `table_path` with its current canonical path, or `None` if the path is unchanged.
    fn resolve_table_path(&self, table_path: &TablePath) -> Option<TablePath> {
        let path = self.find_changed_path(&table_path.location, &table_path.path)?;
        // If only an ancestor has moved, the directory is the same. Otherwise another table may have precedence at the
        // new path.
        let old_path = CanonicalPath::from_trusted(&table_path.path);
        let parent = old_path.parent().and_then(|parent| self.warehouse().canonicalize(&parent).ok());
        let is_same_directory = parent.is_some_and(|parent| parent.join(old_path.name()) == path);
        Some(TablePath {
            path: path.into(),
            is_secondary: table_path.is_secondary || !is_same_directory,
            ..table_path.clone()
        })
    }
}
