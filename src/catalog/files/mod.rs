//! File operations: which directories may be moved or deleted, and how metadata and files stay consistent.
//!
//! Three invariants hold under errors, crashes, pauses, takeovers and restored stores. `simulation` tests them.
//!
//! 1. **A successful drop removes the rows.** Nothing that is later created at that name or path shows them.
//! 2. **Only the intended files are removed.** A late or repeated operation never touches a file that was created
//!    later, and no drop removes a directory that another table used first.
//! 3. **A committed operation completes.** A delete that fails after its commit is retried, and its path stays
//!    reserved.
//!
//! An operation reads the status of its paths ([`probes`]) and plans its work ([`planner`]) within what [`guard`]
//! allows. Each move or delete is a [`transfer`], which has three steps:
//!
//! | Step | Filesystem that can rename ([`staging`]) | Object store ([`objects`]) |
//! |---|---|---|
//! | Before the commit, under an intent that reserves the paths ([`reservation`]) | Rename through a staging directory | List the objects, and copy them for a move |
//! | If there is no commit | Rename back | Delete the copies |
//! | After the commit ([`post_commit`]) | Keep the staging directory as [`trash`], or delete it | Delete the listed objects |
//!
//! [`recovery`] rolls back or completes the intents of dead servers.

mod canonical;
mod completion;
mod format_2;
mod guard;
mod intent;
mod manager;
mod objects;
mod pending;
mod plan;
mod planner;
mod post_commit;
mod precedence;
mod probes;
mod recovery;
mod reservation;
#[cfg(test)]
mod simulation;
mod staging;
mod statuses;
mod tracker;
mod transfer;
mod trash;

pub(super) use guard::{OwnedDirectory, Owner, PartitionDirectory};
pub use manager::IntentManager;
pub(super) use plan::{Plan, build_transfer_error};
pub(super) use post_commit::PostCommitWork;
pub(super) use probes::{Depth, PathProbes, PathStatus, ProbeRequest};
pub(super) use reservation::{Reservation, ReservedPaths, TransferError};
pub(super) use tracker::{CompletionBatch, IntentTracker};
pub(super) use transfer::Transfer;
