//! Decides whether a managed directory may be moved or deleted. `docs/operating/warehouses.md` has the decision table.

use std::collections::{BTreeMap, HashSet};
use std::iter;

use super::{Depth, PathStatus};
use crate::catalog::Result;
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::tables::StoredTable;
use crate::catalog::write_attempt::WriteAttempt;
use crate::store::{Id, PartitionRef, TablePath, TablePathKind};
use crate::warehouse::{CanonicalPath, FileType, Location};

/// The precedence of a table or partition among those that share a directory. The lowest rank has precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_secondary: bool,
    /// An id that was allocated when the table or partition started using the directory.
    start_id: Id,
}

impl Rank {
    const LAST: Self = Self { is_secondary: true, start_id: Id::MAX };

    fn from_table_path(table_path: &TablePath) -> Self {
        Self { is_secondary: table_path.is_secondary, start_id: table_path.id }
    }

    fn from_partition(table_path: &TablePath, partition_id: Id) -> Self {
        Self { is_secondary: table_path.is_secondary, start_id: partition_id }
    }
}

/// A table whose directories an operation moves or deletes.
pub struct Owner<'a> {
    pub table: &'a StoredTable,
    /// The status of the table's own directory.
    pub root_status: &'a PathStatus,
    rank: Rank,
    /// Whether Skep created the table's directory.
    is_created_by_server: bool,
    /// The canonical paths of the directories of the table's database.
    pub(super) database_paths: Vec<&'a CanonicalPath>,
}

/// The stored metadata of a partition's directory.
#[derive(Clone)]
pub struct PartitionDirectory {
    pub location: Location,
    /// The canonical path at the time the row was stored.
    path: CanonicalPath,
    rank: Rank,
    is_created_by_server: bool,
}

impl PartitionDirectory {
    pub fn new(table_path: &TablePath, row: PartitionRef) -> Self {
        let suffix = row.suffix.unwrap_or(row.name);
        Self {
            location: Location::from_trusted(&table_path.location).join(suffix),
            path: CanonicalPath::from_trusted(&table_path.path).join(suffix),
            rank: Rank::from_partition(table_path, row.id),
            is_created_by_server: row.is_created_by_server,
        }
    }
}

/// A directory of an [`Owner`].
#[derive(Clone, Copy)]
pub struct OwnedDirectory<'a> {
    pub owner: &'a Owner<'a>,
    pub status: &'a PathStatus,
    /// Whether this is the table's root directory rather than a partition directory.
    pub(super) is_table_root: bool,
    rank: Rank,
    is_created_by_server: bool,
}

impl<'a> Owner<'a> {
    pub fn get_root_directory(&'a self) -> OwnedDirectory<'a> {
        let Self { root_status, rank, is_created_by_server, .. } = *self;
        OwnedDirectory { owner: self, status: root_status, is_table_root: true, rank, is_created_by_server }
    }
}

/// The guard's classification of a directory. Each string is a cause, for an error or the log.
pub(super) enum GuardDecision {
    /// No other table or partition uses the directory.
    Exclusive,
    /// The ids of the lower-precedence external tables that also read the directory.
    Shared(Vec<Id>),
    /// The directory does not belong to this table.
    Foreign(String),
    /// Another table or partition stores data in the directory.
    InUse(String),
    /// The server cannot access the directory, or is not authorized to manage it.
    Unmanaged(String),
    /// The directory does not exist, and the server would not be authorized to manage it.
    Missing,
}

/// The rank of each table that uses a directory, or `None` if the table uses only descendants of the directory.
type TableRanks = BTreeMap<Id, Option<Rank>>;

impl<'a> WriteAttempt<'a> {
    /// Probes the directories of `database` and `locations` in one retry, so that later status lookups need no retry.
    pub fn prefetch_statuses<'l>(
        &self,
        database: &StoredDatabase,
        locations: impl IntoIterator<Item = &'l Location>,
    ) -> AttemptResult<()> {
        let database_locations = database.get_locations();
        let mut requests = Vec::from_iter(database_locations.iter().map(|location| (location, Depth::CanonicalPath)));
        for location in locations {
            requests.push((location, Depth::FileType));
        }
        self.get_statuses(requests).map(drop)
    }

    /// Loads the `Owner` for `table`. Returns `None` if `table` has no location.
    pub fn load_owner<'o>(&self, table: &'o StoredTable, database: &StoredDatabase) -> AttemptResult<Option<Owner<'o>>>
    where
        'a: 'o,
    {
        let Some(location) = table.location() else { return Ok(None) };
        self.prefetch_statuses(database, [&location])?;
        let root_status = self.get_status(&location, Depth::FileType)?;
        let database_statuses =
            self.get_statuses(database.get_locations().iter().map(|location| (location, Depth::CanonicalPath)))?;
        let table_paths = self.txn.list_table_paths(table.id, TablePathKind::Table)?;
        let table_path = table_paths.iter().find(|table_path| {
            table_path.location == location.as_str() && table_path.path == root_status.path.as_str()
        });
        self.require_current_paths(table_path.is_some() && database_statuses[0].path == database.path)?;
        Ok(Some(Owner {
            table,
            root_status,
            rank: table_path.map_or(Rank::LAST, Rank::from_table_path),
            is_created_by_server: table.is_created_by_server && table_path.is_some(),
            database_paths: database_statuses.iter().map(|status| &status.path).collect(),
        }))
    }

    pub fn get_partition_directory<'o>(
        &self,
        owner: &'o Owner<'o>,
        stored_directory: &PartitionDirectory,
    ) -> AttemptResult<OwnedDirectory<'o>>
    where
        'a: 'o,
    {
        let status = self.get_status(&stored_directory.location, Depth::FileType)?;
        // If a symlink has replaced the directory, the location resolves to files that never belonged to the partition.
        let is_unchanged = status.path == stored_directory.path;
        self.require_current_paths(is_unchanged)?;
        Ok(OwnedDirectory {
            owner,
            status,
            is_table_root: false,
            rank: if is_unchanged { stored_directory.rank } else { Rank::LAST },
            is_created_by_server: stored_directory.is_created_by_server && is_unchanged
                || owner.is_created_by_server && status.path.is_strictly_inside(&owner.root_status.path),
        })
    }

    /// Prefetches the queries with which the guard classifies `directories`.
    pub(super) fn prefetch_guard<'d>(
        &self,
        directories: impl Iterator<Item = OwnedDirectory<'d>>,
        removed_table_ids: &HashSet<Id>,
    ) -> Result<()> {
        let classify = |directory: &OwnedDirectory| self.classify_directory(*directory, removed_table_ids);
        Ok(self.txn.prefetch_each(&Vec::from_iter(directories), classify)?)
    }

    /// Classifies `directory`. The same operation moves or deletes the data of the tables in `removed_table_ids`. If
    /// `directory.owner` is not among them, the rows of its removed partitions must already be deleted.
    pub(super) fn classify_directory(
        &self,
        directory: OwnedDirectory,
        removed_table_ids: &HashSet<Id>,
    ) -> AttemptResult<GuardDecision> {
        let OwnedDirectory { owner, status, .. } = directory;
        let path = &status.path;
        self.require_status(status)?;
        if let Some(root) = self.probes.roots.iter().find(|root| root.relative_to(path).is_some()) {
            let name = if *root == self.probes.roots[0] { "the warehouse" } else { "a --managed-path" };
            return Ok(GuardDecision::Foreign(format!("it contains {name}")));
        }
        if let Some(name) = self.txn.find_database_within(path.as_str())? {
            return Ok(GuardDecision::Foreign(format!("it contains the directory of database {name}")));
        }
        if owner.database_paths.iter().any(|database| database.relative_to(path).is_some()) {
            return Ok(GuardDecision::Foreign(format!(
                "it contains a directory of database {}",
                owner.table.name.database()
            )));
        }
        let decision = self.classify_by_other_users(directory, removed_table_ids)?;
        if matches!(decision, GuardDecision::Foreign(_)) {
            return Ok(decision);
        }
        let mut roots = self.probes.roots.iter().chain(owner.database_paths.iter().copied());
        let has_authority = directory.is_created_by_server || roots.any(|root| path.is_strictly_inside(root));
        Ok(match &status.file_type {
            Err(cause) => GuardDecision::Unmanaged(cause.clone()),
            Ok(FileType::File) => GuardDecision::Foreign("it is not a directory".into()),
            Ok(_) if has_authority => decision,
            Ok(FileType::Missing) => GuardDecision::Missing,
            Ok(FileType::Directory) => GuardDecision::Unmanaged(
                "it is outside the warehouse, its database's directory and every --managed-path, and Skep did not create it"
                    .into(),
            ),
        })
    }

    fn classify_by_other_users(
        &self,
        directory: OwnedDirectory,
        removed_table_ids: &HashSet<Id>,
    ) -> Result<GuardDecision> {
        let OwnedDirectory { owner, status, .. } = directory;
        let is_whole_table = removed_table_ids.contains(&owner.table.id);
        let (mut table_ranks, ancestor_paths) =
            self.find_uses(&status.path, is_whole_table.then_some(owner.table.id))?;

        // Tables at the owner's own location, such as Hudi's `_ro` and `_rt`, register their partitions in any order,
        // so the tables' ranks are compared instead of the partitions' ranks.
        let is_at_root = |table_path: &&TablePath| {
            table_path.kind == TablePathKind::Table
                && table_path.table_id != owner.table.id
                && table_path.path == owner.root_status.path.as_str()
        };
        let root_ranks = BTreeMap::from_iter(
            ancestor_paths
                .iter()
                .filter(is_at_root)
                .map(|table_path| (table_path.table_id, Rank::from_table_path(table_path))),
        );
        let is_new_data = directory.is_created_by_server;
        for (table_id, _) in root_ranks.iter().filter(|(_, rank)| **rank < owner.rank && !is_new_data) {
            table_ranks.entry(*table_id).or_insert(None);
        }

        let (mut reader_ids, mut conflict_cause) = (Vec::new(), None);
        // Tables at ancestor paths are ignored, unless a symlink has replaced the directory and may resolve into such a
        // table's data.
        let mut ancestor_tables = ancestor_paths.iter().filter(|table_path| {
            table_path.kind == TablePathKind::Table
                && table_path.table_id != owner.table.id
                && table_path.path != status.path.as_str()
        });
        if let Some(table_path) = ancestor_tables.next().filter(|_| directory.rank.is_secondary)
            && let Some(other_table) = StoredTable::find_by_id(self.txn, table_path.table_id)?
        {
            conflict_cause = Some(format!("it may resolve into the directory of table {}", other_table.name));
        }
        for (table_id, rank) in table_ranks {
            if table_id == owner.table.id {
                conflict_cause = Some("the table or another of its partitions is located at or under it".into());
                continue;
            }
            let Some(other_table) = StoredTable::find_by_id(self.txn, table_id)? else { continue };
            let is_earlier = match root_ranks.get(&table_id) {
                Some(root_rank) => Some(*root_rank < owner.rank),
                None => rank.map(|rank| rank < directory.rank),
            };
            match is_earlier {
                Some(true) => return Ok(GuardDecision::Foreign(format!("table {} used it first", other_table.name))),
                _ if removed_table_ids.contains(&table_id) => {}
                Some(false) if !other_table.owns_data() => reader_ids.push(table_id),
                Some(false) => {
                    conflict_cause = Some(format!("managed table {} is also located there", other_table.name))
                }
                None => conflict_cause = Some(format!("table {} stores data under it", other_table.name)),
            }
        }
        Ok(match conflict_cause {
            Some(cause) => GuardDecision::InUse(cause),
            None if reader_ids.is_empty() => GuardDecision::Exclusive,
            None => GuardDecision::Shared(reader_ids),
        })
    }

    /// Returns the ranks of the live tables, other than `excluded_table_id`, that store data at or under `path`, and
    /// the table paths at `path` or its ancestors.
    fn find_uses(&self, path: &CanonicalPath, excluded_table_id: Option<Id>) -> Result<(TableRanks, Vec<TablePath>)> {
        let descendant_tables = self.txn.list_tables_under(path.as_str(), excluded_table_id)?;
        let mut table_ranks = BTreeMap::from_iter(descendant_tables.into_iter().map(|table_id| (table_id, None)));
        let table_paths = self.txn.list_table_paths_at(path.ancestors())?;
        for table_path in table_paths.iter().filter(|table_path| Some(table_path.table_id) != excluded_table_id) {
            let suffix = path.relative_to(&CanonicalPath::from_trusted(&table_path.path)).unwrap_or_default();
            let rank = match table_path.kind {
                TablePathKind::Table if suffix.is_empty() => Some(Rank::from_table_path(table_path)),
                TablePathKind::Table => continue,
                TablePathKind::Partitions => {
                    match self.txn.find_partition_within(table_path.table_id, table_path.id, suffix)? {
                        Some((id, is_at_suffix)) => is_at_suffix.then(|| Rank::from_partition(table_path, id)),
                        None => continue,
                    }
                }
            };
            let min_rank = table_ranks.entry(table_path.table_id).or_insert(rank);
            *min_rank = min_rank.iter().copied().chain(rank).min();
        }
        Ok((table_ranks, table_paths))
    }

    /// Returns the reason why a directory of table `moved_table_id` cannot be moved to `path`, or `None` if `path` is
    /// unused.
    pub(super) fn find_target_conflict(
        &self,
        path: &CanonicalPath,
        moved_table_id: Id,
        is_whole_table: bool,
    ) -> Result<Option<String>> {
        if let Some(name) = self.txn.find_database_within(path.as_str())? {
            return Ok(Some(format!("it contains the directory of database {name}")));
        }
        let (table_ranks, table_paths) = self.find_uses(path, is_whole_table.then_some(moved_table_id))?;
        let is_secondary = |table_id: Id| {
            table_paths.iter().any(|table_path| table_path.table_id == table_id && table_path.is_secondary)
        };
        for table_id in
            table_ranks.into_keys().filter(|table_id| *table_id == moved_table_id || !is_secondary(*table_id))
        {
            if let Some(other_table) = StoredTable::find_by_id(self.txn, table_id)? {
                return Ok(Some(format!("table {} stores data at or under the target", other_table.name)));
            }
        }
        Ok(None)
    }

    /// Returns whether a database or table is located at or under `path`. Secondary tables at `path` itself are
    /// ignored.
    pub fn is_path_in_use(&self, path: &CanonicalPath) -> Result<bool> {
        let is_primary = |table_path: &TablePath| !table_path.is_secondary;
        Ok(self.txn.find_database_within(path.as_str())?.is_some()
            || self.txn.list_table_paths_at(iter::once(path.as_str()))?.iter().any(is_primary)
            || !self.txn.list_tables_under(path.as_str(), None)?.is_empty())
    }
}
