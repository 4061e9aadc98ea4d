//! The `Clock` trait, which tests implement so that they need not sleep.

use std::fmt::Debug;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

pub trait Clock: Debug + Send + Sync {
    /// Returns the wall-clock time since the Unix epoch, which is not monotonic.
    fn get_time(&self) -> Duration;

    /// Returns a monotonic time, for measuring intervals.
    fn get_uptime(&self) -> Duration;

    fn sleep(&self, duration: Duration);
}

#[derive(Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn get_time(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn get_uptime(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn sleep(&self, duration: Duration) {
        thread::sleep(duration);
    }
}
