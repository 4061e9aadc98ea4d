//! Recovers the intents that a format 2 store may contain when it is upgraded. The JSON keys are format 2's.
//!
//! These intents have no staging directory or manifest, so recovery cannot determine whether a path still contains the
//! original files. Recovery records the completed steps, and runs only the steps that cannot modify newer files. Other
//! intents require operator action.

use std::io;

use serde::Deserialize;

use super::completion::{Completion, Prune};
use super::manager::IntentManager;
use super::tracker::Lease;
use super::transfer::TRASH_NAME;
use crate::catalog::history::record_trashed;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Catalog, Error, Result};
use crate::store::Id;
use crate::warehouse::{CanonicalPath, FileType, Location, ProbeTimeout};

const NEEDS_CONFIRMATION: &str = "the operation was interrupted in an earlier version of Skep and its paths may have \
    newer files, so it requires operator action";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent {
    /// Moves that did not commit.
    Undo(Vec<Move>),
    /// Post-commit operations. `trash_directory` is the name of their directory in the trash.
    Finish {
        plan: Plan,
        #[serde(rename = "bin")]
        trash_directory: String,
    },
}

#[derive(Deserialize)]
pub(super) struct Move {
    from: CanonicalPath,
    to: CanonicalPath,
    user: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Plan {
    user: Option<String>,
    copies: Vec<Move>,
    #[serde(rename = "discards")]
    deletions: Vec<Format2Deletion>,
    prunes: Vec<Prune>,
    #[serde(rename = "makes")]
    created_directories: Vec<CanonicalPath>,
}

#[derive(Deserialize)]
struct Format2Deletion {
    path: CanonicalPath,
    #[serde(rename = "home")]
    trash_root: CanonicalPath,
    purge: bool,
    contents_only: bool,
    table: Option<Id>,
}

impl Intent {
    pub fn describe(&self) -> String {
        let steps: Vec<_> = match self {
            Self::Undo(moves) => {
                moves.iter().map(|step| format!("roll back the move of {} to {}", step.from, step.to)).collect()
            }
            Self::Finish { plan, .. } => {
                let paths = plan
                    .copies
                    .iter()
                    .map(|copy| &copy.from)
                    .chain(plan.deletions.iter().map(|deletion| &deletion.path));
                paths.map(|path| format!("delete {path}")).collect()
            }
        };
        match steps.as_slice() {
            [] => "create and prune directories".into(),
            [step] => step.clone(),
            [first, rest @ ..] => format!("{first}, and {} more", rest.len()),
        }
    }
}

/// The state of the recovery of one intent.
struct Recovery<'a> {
    catalog: &'a Catalog,
    is_confirmed: bool,
    /// Whether a step was skipped because it requires operator confirmation.
    needs_confirmation: bool,
    /// The deletions that are in the trash, as `(deletion, trash_directory, staged_path)`.
    trashed_deletions: Vec<(&'a Format2Deletion, CanonicalPath, CanonicalPath)>,
}

impl IntentManager<'_> {
    pub(super) fn recover_format_2(&self, lease: &Lease, intent: &Intent, is_confirmed: bool) -> Result<()> {
        let mut recovery =
            Recovery { catalog: self.catalog, is_confirmed, needs_confirmation: false, trashed_deletions: Vec::new() };
        recovery.run(intent).map_err(Error::unavailable)?;
        if recovery.needs_confirmation {
            return self.suspend_intent(lease, NEEDS_CONFIRMATION);
        }
        self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
            lease.check(txn)?;
            for (deletion, directory, staged_path) in &recovery.trashed_deletions {
                self.add_trash(txn, directory, if deletion.purge { 0 } else { self.catalog.now() })?;
                deletion
                    .table
                    .map_or(Ok(()), |table_id| record_trashed(txn, table_id, &deletion.path, Some(staged_path)))?;
            }
            lease.delete_intent(txn)
        })
    }
}

impl<'a> Recovery<'a> {
    fn run(&mut self, intent: &'a Intent) -> io::Result<()> {
        match intent {
            Intent::Undo(moves) => moves.iter().rev().try_for_each(|step| self.undo_move(step)),
            Intent::Finish { plan, trash_directory } => {
                plan.copies
                    .iter()
                    .try_for_each(|copy| self.delete_copied(&copy.from, &copy.to, copy.user.as_deref()))?;
                plan.deletions
                    .iter()
                    .try_for_each(|deletion| self.complete_deletion(deletion, trash_directory, plan.user.as_deref()))?;
                self.catalog.intent_manager().update_directories(&Completion {
                    user: plan.user.clone(),
                    prunes: plan.prunes.clone(),
                    directories_to_create: plan.created_directories.clone(),
                    ..Completion::default()
                });
                Ok(())
            }
        }
    }

    fn undo_move(&mut self, Move { from, to, user }: &Move) -> io::Result<()> {
        if from.is_in_bucket() {
            return self.delete_copied(to, from, user.as_deref());
        }
        let filesystem = self.catalog.warehouse().open_filesystem(from, user.as_deref(), ProbeTimeout::Long)?;
        if filesystem.get_file_type(to)? == FileType::Missing {
            return Ok(());
        }
        from.parent().map_or(Ok(()), |parent| filesystem.create_directory(&parent))?;
        let describe_error = |cause: io::Error| io::Error::other(format!("cannot move {to} back to {from}: {cause}"));
        filesystem.rename(to, from).map_err(describe_error)?;
        [from, to].iter().filter_map(|path| path.parent()).try_for_each(|parent| filesystem.sync_directory(&parent))
    }

    /// Deletes the objects in `directory` that also exist in `counterpart_directory` with the same key and size.
    fn delete_copied(
        &mut self,
        directory: &CanonicalPath,
        counterpart_directory: &CanonicalPath,
        user: Option<&str>,
    ) -> io::Result<()> {
        let filesystem = self.catalog.warehouse().open_filesystem(directory, user, ProbeTimeout::Long)?;
        let counterpart_objects = std::collections::HashSet::<_>::from_iter(
            filesystem.list_objects(counterpart_directory)?.into_iter().map(|object| (object.key, object.size)),
        );
        let mut objects = filesystem.list_objects(directory)?;
        objects.retain(|object| {
            !object.is_directory() && counterpart_objects.contains(&(object.key.clone(), object.size))
        });
        if objects.is_empty() || !self.check_confirmed() {
            return Ok(());
        }
        filesystem.delete_objects(directory, &objects)
    }

    fn complete_deletion(
        &mut self,
        deletion: &'a Format2Deletion,
        trash_directory: &str,
        user: Option<&str>,
    ) -> io::Result<()> {
        let Format2Deletion { path, trash_root, purge, contents_only, .. } = deletion;
        let filesystem = self.catalog.warehouse().open_filesystem(path, user, ProbeTimeout::Long)?;
        let path_exists =
            |location: &CanonicalPath| Ok::<_, io::Error>(filesystem.get_file_type(location)? != FileType::Missing);
        let build_trash_paths = |root: &CanonicalPath| {
            let directory = root.join(&format!("{TRASH_NAME}/{trash_directory}{}", if *purge { "-purge" } else { "" }));
            (directory.clone(), directory.join(path.relative_to(root).unwrap_or(path.name())))
        };
        // Format 2 used a sibling trash directory if the default trash directory failed.
        let (default_paths, sibling_paths) =
            (build_trash_paths(trash_root), build_trash_paths(&path.parent().unwrap_or_else(|| trash_root.clone())));
        let (directory, staged_path) = if path_exists(&sibling_paths.1)? { sibling_paths } else { default_paths };
        let sources = match contents_only {
            true => filesystem.list_directory(path)?,
            false => Vec::from_iter((!path_exists(&staged_path)? && path_exists(path)?).then(|| Location::clone(path))),
        };
        if !sources.is_empty() && self.check_confirmed() {
            if path.is_in_bucket() {
                return filesystem.remove_directory(path);
            }
            filesystem.create_private_directory(&directory)?;
            for source in sources {
                let target = if *contents_only { staged_path.join(source.name()) } else { staged_path.clone() };
                target.parent().map_or(Ok(()), |parent| filesystem.create_directory(&parent))?;
                filesystem.rename(&source, &target)?;
            }
        }
        self.trashed_deletions.extend(path_exists(&staged_path)?.then_some((deletion, directory, staged_path)));
        Ok(())
    }

    /// Returns whether a step that could delete newer files may run. If not, sets `needs_confirmation`.
    fn check_confirmed(&mut self) -> bool {
        self.needs_confirmation |= !self.is_confirmed;
        self.is_confirmed
    }
}
