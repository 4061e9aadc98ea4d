//! The file operations that run after a commit. All are idempotent, and safe to run after a delay.

use std::collections::BTreeSet;
use std::io;

use super::completion::{Completion, Prune};
use super::intent::{Intent, build_claims};
use super::manager::IntentManager;
use super::objects::{Manifest, ObjectTransfers};
use super::staging::Staging;
use super::tracker::{CompletionBatch, Lease};
use super::transfer::Kind;
use super::{Plan, Reservation};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::history::record_trashed;
use crate::catalog::{Error, Result};
use crate::store::{Millis, WriteTxn};
use crate::warehouse::{CanonicalPath, ProbeTimeout};

/// The file operations to run after a transaction commits.
#[derive(Default)]
pub struct PostCommitWork {
    intent: Option<(Lease, Completion)>,
    /// The trash directories that the transaction recorded, as `(directory, purge)` pairs.
    trash: BTreeSet<(CanonicalPath, bool)>,
    user: Option<String>,
    warnings: Vec<String>,
}

impl IntentManager<'_> {
    /// Commits the transfers of `reservation` and stores the rest of `plan`, in the operation's transaction `txn`.
    pub(in crate::catalog) fn record_file_operations(
        &self,
        txn: &WriteTxn,
        plan: Plan,
        reservation: Option<&Reservation>,
        completions: &mut CompletionBatch,
        now: Millis,
    ) -> AttemptResult<PostCommitWork> {
        let Plan { prunes, directories_to_create, used_paths, warnings, .. } = plan;
        let user = self.catalog.caller.file_user().map(String::from);
        let mut completion = Completion { user: user.clone(), prunes, directories_to_create, ..Completion::default() };
        let mut work = PostCommitWork { user, warnings, ..PostCommitWork::default() };
        if let Some(reservation) = reservation {
            self.record_transfers(txn, reservation, now, &mut completion, &mut work)?;
        }

        let sources =
            completion.object_transfers.iter().flat_map(|set| &set.transfers).map(|transfer| &transfer.source);
        let pruned_paths =
            completion.prunes.iter().map(|prune| prune.boundary_directory.as_ref().unwrap_or(&prune.path));
        let exclusive_paths =
            sources.filter(|source| source.is_in_bucket()).chain(pruned_paths).map(|path| (path, true));
        let claims =
            build_claims(exclusive_paths.chain(completion.directories_to_create.iter().map(|path| (path, false))));
        let mut use_claims = build_claims(used_paths.iter().map(|path| (path, false)));
        use_claims.retain(|claim| !claims.contains(claim));
        let all_claims = [&claims[..], &use_claims].concat();
        self.check_unclaimed(txn, &all_claims, reservation.map(Reservation::get_intent_id), completions)?;
        reservation.map_or(Ok(()), |reservation| reservation.delete_intent(txn))?;
        if !claims.is_empty() || !completion.staging_directories.is_empty() {
            let manifest = reservation.and_then(|reservation| reservation.encoded_manifest.as_deref());
            let lease = self.add_intent(txn, &Intent::Committed(&completion), manifest, &claims)?;
            work.intent = Some((lease, completion));
        }
        Ok(work)
    }

    fn record_transfers(
        &self,
        txn: &WriteTxn,
        Reservation { set, manifest, .. }: &Reservation,
        now: Millis,
        completion: &mut Completion,
        work: &mut PostCommitWork,
    ) -> Result<()> {
        let mut move_directories = BTreeSet::new();
        for (index, transfer) in set.transfers.iter().enumerate() {
            let has_objects = manifest.get(index).is_some_and(|objects| !objects.is_empty());
            let directory = set.get_staging_directory(transfer, 0);
            if transfer.is_staged() {
                // A table's directory contains its partitions' trash if no other trash root was usable.
                let destination = transfer.get_target().cloned().unwrap_or_else(|| set.get_staged_path(index, 0));
                txn.move_trash(transfer.source.as_str(), destination.as_str())?;
            }
            match &transfer.kind {
                Kind::Move { .. } if transfer.is_staged() => drop(move_directories.insert(directory)),
                Kind::Move { target } if !has_objects => completion.directories_to_create.push(target.clone()),
                Kind::Delete { purge, table_id, .. } if transfer.is_staged() || has_objects => {
                    if transfer.is_staged() || !purge {
                        work.trash.insert((directory, *purge));
                    }
                    if let Some(table_id) = table_id {
                        let staged_path = (!purge).then(|| set.get_staged_path(index, 0));
                        record_trashed(txn, *table_id, &transfer.source, staged_path.as_ref())?;
                    }
                }
                _ => {}
            }
        }
        completion.staging_directories.extend(move_directories);
        completion.object_transfers = (!manifest.is_empty()).then(|| set.clone());
        // Purged trash has timestamp 0, so it is due for deletion regardless of the retention period.
        work.trash
            .iter()
            .try_for_each(|(directory, purge)| self.add_trash(txn, directory, if *purge { 0 } else { now }))
    }

    /// Runs `work`. If deleting objects fails, the intent keeps their paths reserved until recovery succeeds. That
    /// failure is returned only for a truncate, because the old rows are still visible.
    pub(in crate::catalog) fn run_post_commit(&self, work: PostCommitWork, manifest: &Manifest) -> Result<()> {
        work.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        for (directory, purge) in &work.trash {
            if *purge {
                self.delete_trash_directory(directory);
            } else if !directory.is_in_bucket() {
                // The commit marker only serves to detect a restored store, so an error is ignored.
                let _ = Staging::create_commit_marker(self.catalog.warehouse(), directory, work.user.as_deref());
            }
        }
        let Some((lease, completion)) = work.intent else { return Ok(()) };
        match self.complete_intent(&lease, &completion, manifest) {
            Ok(()) => self.catalog.shared.intents.defer_completion(lease),
            Err(error) => {
                self.record_intent_failure(&lease, &error);
                let mut transfers = completion.object_transfers.iter().flat_map(|set| &set.transfers);
                if transfers.any(|transfer| matches!(transfer.kind, Kind::Delete { contents_only: true, .. })) {
                    return Err(Error::Incomplete(format!(
                        "the truncate is committed, but old rows remain until file operation {} has been retried: {error}",
                        lease.version.id
                    )));
                }
            }
        }
        Ok(())
    }

    /// Runs `completion`, and fails only if deleting objects fails. Directory errors are harmless: an engine creates a
    /// missing directory itself, and an empty directory contains no rows.
    pub(super) fn complete_intent(&self, lease: &Lease, completion: &Completion, manifest: &Manifest) -> Result<()> {
        if let Some(set) = &completion.object_transfers {
            ObjectTransfers { catalog: self.catalog, lease, set }
                .delete_sources(manifest)
                .map_err(Error::unavailable)?;
        }
        self.update_directories(completion);
        Ok(())
    }

    pub(super) fn update_directories(&self, completion: &Completion) {
        let (warehouse, user) = (self.catalog.warehouse(), completion.user.as_deref());
        let open_filesystem = |location| warehouse.open_filesystem(location, user, ProbeTimeout::Long);
        for directory in &completion.staging_directories {
            if let Err(cause) = Staging::remove_after_commit(warehouse, directory, user) {
                tracing::warn!("{directory} was not removed: {cause}");
            }
        }
        for Prune { path, boundary_directory: boundary } in &completion.prunes {
            let prune_directories = || {
                let is_prunable = |ancestor: &CanonicalPath| {
                    ancestor == path || boundary.as_ref().is_some_and(|boundary| ancestor.is_strictly_inside(boundary))
                };
                for directory in path.ancestors().map(CanonicalPath::from_trusted).take_while(is_prunable) {
                    if !open_filesystem(path)?.remove_directory_if_empty(&directory)? {
                        break;
                    }
                }
                io::Result::Ok(())
            };
            if let Err(cause) = prune_directories() {
                tracing::warn!("{path} was not removed: {cause}");
            }
        }
        self.create_directories(&completion.directories_to_create, user);
    }

    fn create_directories(&self, directories: &[CanonicalPath], user: Option<&str>) {
        let warehouse = self.catalog.warehouse();
        // Only local siblings are grouped, so that remote directories are created concurrently.
        let are_local_siblings = |left: &CanonicalPath, right: &CanonicalPath| {
            left.local_path().is_some() && left.parent_text() == right.parent_text()
        };
        let create_group = |group: &&[CanonicalPath]| {
            let results = warehouse
                .open_filesystem(&group[0], user, ProbeTimeout::Short)
                .map_or_else(|cause| vec![Err(cause)], |filesystem| filesystem.create_sibling_directories(group));
            for (directory, result) in group.iter().zip(results) {
                if let Err(cause) = result {
                    tracing::warn!("{directory} was not created: {cause}");
                }
            }
        };
        let groups = Vec::from_iter(directories.chunk_by(are_local_siblings));
        warehouse.map_concurrently(&groups, |group| &group[0], create_group);
    }
}
