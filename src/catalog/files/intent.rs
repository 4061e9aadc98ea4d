//! Stored intents, and the claims by which they reserve paths.
//!
//! An intent is stored as JSON, so the names in [`Intent`] are part of the store's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::completion::Completion;
use super::format_2;
use super::manager::IntentManager;
use super::tracker::{CompletionBatch, Lease};
use super::transfer::TransferSet;
use crate::catalog::attempt::{AttemptResult, Retry};
use crate::catalog::{Error, Result};
use crate::store::{Claim, Id, NewIntent, ReadTxn, WriteTxn};
use crate::warehouse::CanonicalPath;

/// The maximum number of claims per intent. Above this limit, paths are replaced by their parents.
const MAX_CLAIMS: usize = 32;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent<Transfers = TransferSet, Work = Completion> {
    /// The metadata has not changed, so recovery rolls the transfers back.
    Prepared(Transfers),
    /// The metadata has changed, so recovery completes the work.
    Committed(Work),
    #[serde(untagged, skip_serializing)]
    Format2(format_2::Intent),
}

impl Intent {
    /// Returns whether recovering this intent moves or deletes files.
    pub fn is_destructive(&self) -> bool {
        match self {
            Self::Prepared(_) | Self::Format2(_) => true,
            Self::Committed(completion) => completion.object_transfers.is_some(),
        }
    }

    /// Describes the recovery action for an operator.
    pub fn describe(&self) -> String {
        let summarize_transfers = |set: &TransferSet| {
            let first_description = set.transfers.first().map(|transfer| transfer.describe()).unwrap_or_default();
            match set.transfers.len() {
                0 | 1 => first_description,
                count => format!("{first_description}, and {} more", count - 1),
            }
        };
        match self {
            Self::Prepared(set) => format!("roll back: {}", summarize_transfers(set)),
            Self::Committed(Completion { object_transfers: Some(set), .. }) => {
                format!("complete: {}", summarize_transfers(set))
            }
            Self::Committed(_) => "create and prune directories".into(),
            Self::Format2(intent) => intent.describe(),
        }
    }
}

/// Returns a bounded set of claims that cover `paths`, whose elements are `(path, is_exclusive)`.
pub(super) fn build_claims<'a>(paths: impl Iterator<Item = (&'a CanonicalPath, bool)>) -> Vec<Claim> {
    fn merge_paths(paths: impl Iterator<Item = (CanonicalPath, bool)>) -> BTreeMap<CanonicalPath, bool> {
        let mut exclusivity_by_path = BTreeMap::new();
        paths.for_each(|(path, exclusive)| *exclusivity_by_path.entry(path).or_default() |= exclusive);
        exclusivity_by_path
    }
    let mut claims = merge_paths(paths.map(|(path, exclusive)| (path.clone(), exclusive)));
    while claims.len() > MAX_CLAIMS && claims.keys().any(|path| path.parent().is_some()) {
        // Only the deepest paths are widened, so that shallow claims do not expand to cover the warehouse.
        let get_depth = |path: &CanonicalPath| path.ancestors().count();
        let max_depth = claims.keys().map(get_depth).max().unwrap_or_default();
        let widen_path = |path: CanonicalPath| path.parent().filter(|_| get_depth(&path) == max_depth).unwrap_or(path);
        claims = merge_paths(claims.into_iter().map(|(path, exclusive)| (widen_path(path), exclusive)));
    }
    claims.into_iter().map(|(path, exclusive)| Claim { path: path.into(), exclusive }).collect()
}

impl IntentManager<'_> {
    /// Returns [`Retry::Wait`] if `claims` conflict with a running intent other than `own_id`, or an error if they
    /// conflict with a failed or suspended intent. A conflicting intent that has completed is added to `completions`.
    pub(super) fn check_unclaimed(
        &self,
        txn: &ReadTxn,
        claims: &[Claim],
        own_id: Option<Id>,
        completions: &mut CompletionBatch,
    ) -> AttemptResult<()> {
        let list_conflicts =
            |claim: &Claim| txn.list_conflicting_intents(claim, CanonicalPath::from_trusted(&claim.path).ancestors());
        txn.prefetch(|| claims.iter().all(|claim| list_conflicts(claim).is_ok()))?;
        for claim in claims {
            // A dry run ignores conflicts: claims are short-lived, so predicted claims are usually stale.
            let mut intents =
                list_conflicts(claim)?.into_iter().filter(|(id, _)| Some(*id) != own_id && !txn.is_dry_run());
            // An intent with `epoch > 0` was taken over, and its work runs again, so it conflicts even if completed.
            let Some((id, _)) = intents.find(|(id, epoch)| *epoch > 0 || !completions.include(*id)) else { continue };
            let path = CanonicalPath::from_trusted(&claim.path);
            return Err(match txn.get_intent(id)?.and_then(|row| row.error) {
                Some(cause) => Error::Unavailable(format!(
                    "{path} is reserved by file operation {id}, which is pending: {cause}. See `skep files`"
                ))
                .into(),
                None => Retry::Wait { path, intent_id: id }.into(),
            });
        }
        Ok(())
    }

    /// Stores an intent whose claims have been checked.
    pub(super) fn add_intent(
        &self,
        txn: &WriteTxn,
        intent: &Intent<&TransferSet, &Completion>,
        manifest: Option<&[u8]>,
        claims: &[Claim],
    ) -> Result<Lease> {
        let (id, plan) = (txn.allocate_id()?, serde_json::to_string(intent).map_err(Error::internal)?);
        let (server, origin, created_at) =
            (self.catalog.server_id(), self.catalog.shared.store.get_instance_id(), self.catalog.now());
        txn.add_intent(&NewIntent { id, server, origin, created_at, plan: &plan, manifest }, claims)?;
        Ok(self.create_lease(id, 0))
    }
}
