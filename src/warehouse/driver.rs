//! The health probe interface and the async runtime that all remote filesystems share.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::runtime::{self, Handle, Runtime};

use super::{Filesystem, Location};

/// The timeout with which a caller waits for a filesystem's health probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeTimeout {
    /// The filesystem is optional for the caller. On timeout, the error's kind is `WouldBlock`.
    Short,
    Long,
}

/// The result of a probe to which the filesystem responded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Availability {
    Available,
    /// Access to the probed location was denied, with this cause. Other locations may be allowed, so the filesystem
    /// stays in use.
    Denied(String),
}

/// A filesystem that supports health probes.
pub(super) trait RemoteFilesystem: Filesystem {
    /// Probes the filesystem. Fails if it is unusable or does not respond within `timeout`. `location` is the location
    /// that the caller will access.
    fn probe(&self, location: &Location, timeout: Duration) -> io::Result<Availability>;

    /// Returns this filesystem with its retries bounded by `probe_timeout`.
    fn with_timeout(self: Arc<Self>, probe_timeout: ProbeTimeout) -> Arc<dyn Filesystem>;
}

/// Runs the libraries' futures for blocking callers.
#[derive(Clone)]
pub(super) struct Driver(pub Handle);

impl Driver {
    /// Returns a driver on the process-wide runtime, which is started on first use.
    pub fn get_shared_instance() -> io::Result<Self> {
        static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
        let build_runtime =
            || runtime::Builder::new_multi_thread().worker_threads(2).thread_name("storage").enable_all().build();
        let runtime =
            RUNTIME.get_or_init(build_runtime).as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
        Ok(Self(runtime.handle().clone()))
    }

    pub fn run<T>(&self, future: impl Future<Output = T>) -> T {
        let _context = self.0.enter();
        futures::executor::block_on(tokio::task::coop::unconstrained(future))
    }

    pub fn run_with_timeout<T>(&self, timeout: Duration, future: impl Future<Output = T>) -> io::Result<T> {
        let result = self.run(async { tokio::time::timeout(timeout, future).await });
        result.map_err(|_| {
            io::Error::new(io::ErrorKind::TimedOut, format!("timed out after {} seconds", timeout.as_secs()))
        })
    }
}
