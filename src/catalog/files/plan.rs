//! The file operations that an attempt has planned.

use super::completion::Prune;
use super::transfer::{Kind, Transfer};
use crate::catalog::Error;
use crate::warehouse::CanonicalPath;
use std::collections::HashSet;
use std::fmt::Display;

/// The error message suffix that explains how to drop an object without deleting its data.
pub(super) const METADATA_ONLY_HINT: &str = "To drop only the metadata and keep the files, set the table properties EXTERNAL=TRUE \
    and external.table.purge=false, and drop it again";

#[derive(Debug, Default)]
pub struct Plan {
    pub transfers: Vec<Transfer>,
    /// Whether any transfer has another candidate trash root.
    pub has_fallback_trash_root: bool,
    /// Whether the client expects the server to delete the files of dropped Paimon and Iceberg tables.
    pub must_delete_lake_files: bool,
    pub(super) prunes: Vec<Prune>,
    pub(super) directories_to_create: Vec<CanonicalPath>,
    /// The paths assigned to objects without creating a directory. They must not be reserved by another operation.
    pub(super) used_paths: Vec<CanonicalPath>,
    /// Skipped operations and their causes, which are logged after the commit.
    pub(super) warnings: Vec<String>,
}

/// Builds the error for the failed `transfer`, with the exception class that Hive's clients expect.
pub fn build_transfer_error(transfer: &Transfer, cause: &impl Display) -> Error {
    match transfer.kind {
        Kind::Move { .. } => Error::InvalidOperation(format!("{cause}. Nothing was changed")),
        Kind::Delete { contents_only: true, .. } => Error::Unavailable(format!("{cause}. Nothing was changed")),
        Kind::Delete { .. } => Error::Unavailable(format!("{cause}. Nothing was changed. {METADATA_ONLY_HINT}")),
    }
}

impl Plan {
    /// Moves each `trash_root` above all sources, so that renaming a source does not move a staging directory.
    pub fn hoist_trash_roots(&mut self) {
        let sources =
            HashSet::<CanonicalPath>::from_iter(self.transfers.iter().map(|transfer| transfer.source.clone()));
        for transfer in &mut self.transfers {
            let ancestors = transfer.trash_root.ancestors().map(CanonicalPath::from_trusted);
            if let Some(parent) =
                ancestors.filter(|ancestor| sources.contains(ancestor)).last().and_then(|ancestor| ancestor.parent())
            {
                transfer.trash_root = parent;
            }
        }
    }
}
