//! The retry policy for failed requests. The limits and intervals are Hadoop's.

use std::io;
use std::time::Duration;

use super::message::{FailureClass, RequestError, Result};
use crate::warehouse::settings::{BucketSettings, Service};

/// The maximum backoff delay. Hadoop's delay is unbounded, but Skep's retries block a metastore client.
const MAX_DELAY: Duration = Duration::from_secs(5);
/// The retry limit for an unreachable host, so that a call fails within seconds regardless of `retry.limit`.
const MAX_UNREACHABLE_RETRY_COUNT: u32 = 2;

#[derive(Clone, Copy)]
struct RetrySchedule {
    retry_limit: u32,
    first_delay: Duration,
}

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    throttled_schedule: RetrySchedule,
    default_schedule: RetrySchedule,
    retries_server_errors: bool,
}

impl RetryPolicy {
    pub fn new(settings: BucketSettings) -> io::Result<Self> {
        let read_schedule = |prefix: &str, retry_limit, delay_millis| {
            let first_delay = settings.get_duration(&format!("{prefix}.interval"), "ms")?;
            io::Result::Ok(RetrySchedule {
                retry_limit: settings.get_count(&format!("{prefix}.limit"))?.unwrap_or(retry_limit),
                first_delay: first_delay.unwrap_or(Duration::from_millis(delay_millis)),
            })
        };
        let (throttled_schedule, default_schedule) = match settings.service {
            Service::S3 => (read_schedule("retry.throttle", 20, 100)?, read_schedule("retry", 7, 500)?),
            Service::Oss => {
                let retry_limit = settings.get_count("attempts.maximum")?.unwrap_or(10);
                let schedule = RetrySchedule { retry_limit, first_delay: Duration::from_millis(300) };
                (schedule, schedule)
            }
        };
        Ok(Self {
            throttled_schedule,
            default_schedule,
            retries_server_errors: settings.get_bool("retry.http.5xx.errors")?.unwrap_or(true),
        })
    }
}

/// The retry state of one request.
pub struct Backoff {
    policy: RetryPolicy,
    /// Indexed by [`FailureClass`].
    retry_counts: [u32; 4],
}

impl Backoff {
    pub fn new(policy: RetryPolicy) -> Self {
        Self { policy, retry_counts: [0; 4] }
    }

    /// Sleeps until the next attempt is due, or returns `error` if no retry is allowed.
    pub async fn sleep_or_fail(&mut self, error: RequestError) -> Result<()> {
        let delay = error.failure_class.and_then(|class| self.take_delay(class)).ok_or(error)?;
        // Concurrent requests must not all retry simultaneously.
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        tokio::time::sleep(delay.mul_f64(0.5 + jitter)).await;
        Ok(())
    }

    fn take_delay(&mut self, class: FailureClass) -> Option<Duration> {
        let RetryPolicy { throttled_schedule, default_schedule, retries_server_errors } = self.policy;
        let RetrySchedule { retry_limit, first_delay } = match class {
            FailureClass::Throttled => throttled_schedule,
            FailureClass::ServerError if !retries_server_errors => return None,
            FailureClass::ServerError | FailureClass::Disconnected => default_schedule,
            FailureClass::Unreachable => RetrySchedule {
                retry_limit: default_schedule.retry_limit.min(MAX_UNREACHABLE_RETRY_COUNT),
                ..default_schedule
            },
        };
        let retry_count = &mut self.retry_counts[class as usize];
        let delay = first_delay.saturating_mul(2u32.saturating_pow(*retry_count)).min(MAX_DELAY.max(first_delay));
        *retry_count += 1;
        (*retry_count <= retry_limit).then_some(delay)
    }
}
