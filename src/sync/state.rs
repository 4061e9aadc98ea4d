//! A table's state in its files: the current schema, and the latest snapshot of each branch.
//!
//! Rollbacks and fast-forwards reuse schema and snapshot ids. So a state is identified by content: the schema itself,
//! and the names of manifest lists, which are never reused.

use std::iter;
use std::time::UNIX_EPOCH;

use crate::lake::paimon::{Schema, TableDirectory};
use crate::lake::{Error, Result, StoragePath};
use crate::warehouse::FileStatus;

/// The schema and branches of a table. Equal states produce the same metastore table and partitions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct TableState {
    pub schema: Schema,
    /// The branches that have a snapshot: main first, then the others by name. Empty if the metastore stores no
    /// partitions for this table.
    pub branches: Vec<BranchState>,
    /// The branches that exist and have no snapshot, which may include main.
    pub empty_branches: Vec<BranchId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum BranchId {
    Main,
    Named {
        name: String,
        /// The modification time of the branch's first schema file, in milliseconds since the Unix epoch, or 0 if there
        /// is no such file. Distinguishes the branch from an earlier branch with the same name.
        create_time: u128,
    },
}

/// A branch's latest snapshot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct BranchState {
    pub id: BranchId,
    pub snapshot_id: i64,
    /// The commit time, in milliseconds since the Unix epoch.
    pub commit_time: i64,
    /// The base and delta manifest lists.
    pub manifest_lists: [String; 2],
}

/// The file metadata used to detect a possible change to a [`TableState`] without reading file contents.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub(super) struct Fingerprint {
    /// The status of each file that was read, by path relative to the table. The next schema and snapshot files, which
    /// must be absent, have `None`.
    files: Vec<(String, Option<FileStatus>)>,
    /// The names of the branches other than main, if the metastore stores the table's partitions.
    branches: Option<Vec<String>>,
}

impl TableState {
    /// Reads the state and fingerprint of `table`. Each file's status is read before its content, so a concurrent write
    /// invalidates the fingerprint.
    pub fn read(table: &TableDirectory) -> Result<(Self, Fingerprint)> {
        let mut fingerprint = Fingerprint::default();
        let schema_id = table.find_latest_schema_id()?;
        fingerprint.add_existing_file(table, &table.get_schema_path(schema_id))?;
        fingerprint.add_missing_file(table, &table.get_schema_path(schema_id + 1));
        let schema = table.read_schema(schema_id)?;

        let (mut branches, mut empty_branches) = (Vec::new(), Vec::new());
        if schema.is_partitioned_in_metastore() {
            let names = table.list_branches()?;
            for id in iter::once(Ok(BranchId::Main)).chain(names.iter().map(|name| BranchId::read(table, name))) {
                let id = id?;
                match BranchState::read(table, &id, &mut fingerprint)? {
                    Some(branch) => branches.push(branch),
                    None => empty_branches.push(id),
                }
            }
            fingerprint.branches = Some(names);
        }
        Ok((Self { schema, branches, empty_branches }, fingerprint))
    }
}

impl BranchId {
    fn read(table: &TableDirectory, name: &str) -> Result<Self> {
        let branch = table.open_branch(name);
        let status =
            branch.list_schema_ids()?.first().map(|id| branch.get_schema_path(*id).stat()).transpose()?.flatten();
        let time_since_epoch = status.and_then(|status| status.modified?.duration_since(UNIX_EPOCH).ok());
        Ok(Self::Named { name: name.into(), create_time: time_since_epoch.unwrap_or_default().as_millis() })
    }

    /// Returns the directory with this branch's schemas and snapshots.
    pub fn open_directory(&self, table: &TableDirectory) -> TableDirectory {
        match self {
            Self::Main => table.clone(),
            Self::Named { name, .. } => table.open_branch(name),
        }
    }
}

impl BranchState {
    fn read(table: &TableDirectory, branch_id: &BranchId, fingerprint: &mut Fingerprint) -> Result<Option<Self>> {
        let branch = branch_id.open_directory(table);
        let Some(id) = branch.find_latest_snapshot_id()? else {
            // The snapshot ids of a branch created from a tag do not start at 1, but every first commit writes the hint
            // file.
            fingerprint.add_missing_file(table, &branch.get_snapshot_path(1));
            fingerprint.add_missing_file(table, &branch.get_latest_hint_path());
            return Ok(None);
        };
        fingerprint.add_existing_file(table, &branch.get_snapshot_path(id))?;
        fingerprint.add_missing_file(table, &branch.get_snapshot_path(id + 1));
        let snapshot = branch.read_snapshot(id)?;
        Ok(Some(Self {
            id: branch_id.clone(),
            snapshot_id: id,
            commit_time: snapshot.time_millis,
            manifest_lists: [snapshot.base_manifest_list, snapshot.delta_manifest_list],
        }))
    }
}

impl Fingerprint {
    fn add_existing_file(&mut self, table: &TableDirectory, file: &StoragePath) -> Result<()> {
        let status = file.stat()?.ok_or_else(|| Error::Missing(file.as_str().to_owned()))?;
        self.files.push((get_relative_path(table, file), Some(status)));
        Ok(())
    }

    fn add_missing_file(&mut self, table: &TableDirectory, file: &StoragePath) {
        self.files.push((get_relative_path(table, file), None));
    }

    /// Returns whether the files of `table` still match this fingerprint. An I/O error is treated as a change.
    pub fn matches(&self, table: &TableDirectory) -> bool {
        self.files.iter().all(|(name, expected)| table.path().join(name).stat().as_ref() == Ok(expected))
            && self.branches.as_ref().is_none_or(|expected| table.list_branches().as_ref() == Ok(expected))
    }
}

fn get_relative_path(table: &TableDirectory, file: &StoragePath) -> String {
    file.location().relative_to(table.path().location()).expect("the file is in the table's directory").to_owned()
}
