//! Decides when locks expire.
//!
//! A server times how long it has seen each lock's row unchanged, on its monotonic clock. Expiry therefore depends on no
//! wall clock, and the time for which a server or its store is down or paused does not count.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use crate::store::{Id, LockStatus, Millis};

/// The maximum time that an open connection holds a lock without heartbeats. Paimon sends no heartbeats, and its commit
/// is unsafe without the lock.
const MAX_HOLD_TIME: Duration = Duration::from_hours(1);
/// The time after which an idle waiter stops blocking later waiters. Paimon and Iceberg poll at least every 8 seconds.
const WAITER_IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// The maximum time by which one `observe` call advances the timers. A longer gap means that the server was paused, so
/// no holder could renew.
const MAX_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LockTimers(Mutex<State>);

#[derive(Default)]
struct State {
    timers: HashMap<Id, Timer>,
    last_uptime: Duration,
}

struct Timer {
    status: LockStatus,
    held_time: Duration,
    /// The time since the last renewal, or `None` if the lock was renewed after the last `observe` call.
    idle_time: Option<Duration>,
    /// The time of the last renewal that was not stored.
    renewed_at: Option<Millis>,
    is_expired: bool,
}

impl Timer {
    fn new(status: LockStatus) -> Self {
        Self { status, held_time: Duration::ZERO, idle_time: None, renewed_at: None, is_expired: false }
    }
}

#[derive(Default)]
pub(super) struct Timeouts {
    pub expired_locks: Vec<LockStatus>,
    pub idle_waiters: Vec<LockStatus>,
}

impl LockTimers {
    /// Advances the timers to `uptime`, and returns the locks that timed out. `statuses` lists every stored lock.
    pub(super) fn observe(&self, statuses: &[LockStatus], uptime: Duration, lock_timeout: Duration) -> Timeouts {
        let (state, mut timeouts) = (&mut *self.0.lock(), Timeouts::default());
        let interval = uptime.saturating_sub(std::mem::replace(&mut state.last_uptime, uptime)).min(MAX_INTERVAL);
        let mut old_timers = std::mem::take(&mut state.timers);
        for &status in statuses {
            let mut timer = old_timers.remove(&status.id).unwrap_or_else(|| Timer::new(status));
            let is_renewed = (timer.status.renewed_at, timer.status.holder) != (status.renewed_at, status.holder);
            let idle_time = timer.idle_time.filter(|_| !is_renewed).map_or(Duration::ZERO, |time| time + interval);
            (timer.status, timer.idle_time) = (status, Some(idle_time));
            timer.held_time += if status.granted_at.is_some() { interval } else { Duration::ZERO };
            let is_held_by_connection =
                status.holder.is_some() && status.granted_at.is_some() && timer.held_time < MAX_HOLD_TIME;
            timer.is_expired = idle_time >= lock_timeout && !is_held_by_connection;
            if timer.is_expired {
                timeouts.expired_locks.push(status);
            } else if status.granted_at.is_none() && !status.is_idle && idle_time >= WAITER_IDLE_TIMEOUT {
                timeouts.idle_waiters.push(status);
            }
            state.timers.insert(status.id, timer);
        }
        // Keep a deleted lock's expired timer for one more call, so that a concurrent `renew` still fails.
        state.timers.extend(
            old_timers
                .into_iter()
                .filter_map(|(id, mut timer)| timer.idle_time.take().filter(|_| timer.is_expired).map(|_| (id, timer))),
        );
        timeouts
    }

    /// Restarts every timer, after an outage.
    pub(super) fn restart_all(&self) {
        self.0.lock().timers.values_mut().for_each(|timer| timer.idle_time = None);
    }

    /// Renews a lock without a write, which suffices if no other server shares the store. Returns false if the lock has
    /// expired.
    pub(super) fn renew(&self, status: LockStatus, now: Millis) -> bool {
        let mut state = self.0.lock();
        let timer = state.timers.entry(status.id).or_insert_with(|| Timer::new(status));
        if !timer.is_expired {
            (timer.idle_time, timer.renewed_at) = (None, Some(now));
        }
        !timer.is_expired
    }

    /// Returns the time of the last renewal, whether or not it was stored.
    pub(super) fn get_renewal_time(&self, status: &LockStatus) -> Millis {
        let renewed_at = self.0.lock().timers.get(&status.id).and_then(|timer| timer.renewed_at);
        renewed_at.map_or(status.renewed_at, |time| time.max(status.renewed_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::LockHolder;

    const TIMEOUT: Duration = Duration::from_secs(30);
    const DETACHED: LockStatus = LockStatus { id: 1, holder: None, granted_at: Some(5), renewed_at: 5, is_idle: true };

    /// Observes `status` at each of `seconds`, and returns the first second at which the lock times out.
    fn find_timeout(timers: &LockTimers, status: LockStatus, mut seconds: impl Iterator<Item = u64>) -> Option<u64> {
        seconds.find(|second| {
            let timeouts = timers.observe(&[status], Duration::from_secs(*second), TIMEOUT);
            timeouts.expired_locks.len() + timeouts.idle_waiters.len() > 0
        })
    }

    #[test]
    fn each_state_has_its_own_timeout() {
        let held = LockStatus { holder: Some(LockHolder { server: 1, connection: 1 }), is_idle: false, ..DETACHED };
        let waiting = LockStatus { granted_at: None, ..held };
        let seconds = [DETACHED, held, waiting].map(|status| find_timeout(&LockTimers::default(), status, 0..4000));
        assert_eq!(seconds, [Some(30), Some(3600), Some(20)]);
    }

    #[test]
    fn a_pause_does_not_count_and_a_renewal_restarts_the_timer() {
        let timers = LockTimers::default();
        assert_eq!(find_timeout(&timers, DETACHED, (0..10).chain(5000..5010)), None);
        assert!(timers.renew(DETACHED, 6));
        assert_eq!(find_timeout(&timers, DETACHED, 5010..5035), None);
        assert_eq!(find_timeout(&timers, LockStatus { renewed_at: 1, ..DETACHED }, 5035..6000), Some(5065));
        assert!(!timers.renew(DETACHED, 7));
    }
}
