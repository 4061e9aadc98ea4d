//! The timeout for a client that stops sending a message or reading a reply.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::budget::Budget;
use crate::wire::SpillQuota;

/// The factor by which the timeout shrinks while memory or temporary disk is scarce.
const PRESSURE_DIVISOR: u32 = 10;

/// `--stall-timeout`, which is shortened while memory or temporary disk is scarce, so that stalled clients release
/// those resources sooner.
#[derive(Clone)]
pub struct StallTimeout {
    pub(super) duration: Duration,
    /// The budgets that the connection's messages use, or `None` if the timeout is never shortened.
    budgets: Option<[Arc<Budget>; 2]>,
}

impl StallTimeout {
    /// Returns a timeout that is never shortened.
    pub fn new(duration: Duration) -> Self {
        Self { duration, budgets: None }
    }

    pub(super) fn with_budgets(duration: Duration, budgets: [Arc<Budget>; 2]) -> Self {
        Self { duration, budgets: Some(budgets) }
    }

    /// Returns the output of `operation`, or `None` on a timeout. No timer starts if `operation` is ready.
    pub(super) async fn run_operation<T>(&self, operation: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            output = operation => Some(output),
            () = self.wait_for_expiry() => None,
        }
    }

    pub(super) async fn wait_for_expiry(&self) {
        for _ in 0..PRESSURE_DIVISOR {
            sleep(self.duration / PRESSURE_DIVISOR).await;
            if self.is_under_pressure() {
                return;
            }
        }
    }

    fn is_under_pressure(&self) -> bool {
        self.budgets.as_ref().is_some_and(|budgets| {
            budgets.iter().any(|budget| budget.is_over_half_used()) || SpillQuota::is_over_half_used()
        })
    }
}
