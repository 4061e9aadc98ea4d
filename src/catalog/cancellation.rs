//! Cooperative cancellation of long reads.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Error, Result};

/// Set once a caller has disconnected, and never cleared. Clones share the flag. Only reads check the flag, once per
/// row.
#[derive(Clone, Debug, Default)]
pub struct CancellationFlag(Arc<AtomicBool>);

impl CancellationFlag {
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(super) fn fail_if_cancelled(&self) -> Result<()> {
        match self.is_cancelled() {
            true => Err(Error::unavailable("the read was cancelled, because its client disconnected")),
            false => Ok(()),
        }
    }
}
