//! Resolves locations to filesystems.

use std::io;
use std::sync::Arc;

use super::access::{StorageAccess, StorageSettings};
use super::driver::ProbeTimeout;
use super::filesystem::Filesystem;
use super::local;
use super::location::Location;
use super::remote::RemoteRegistry;

/// Resolves locations to filesystems.
pub trait FilesystemProvider: Send + Sync {
    /// Opens the filesystem that contains `location`, as `user`. Fails if the filesystem is unreachable.
    fn open(
        &self,
        location: &Location,
        user: Option<&str>,
        probe_timeout: ProbeTimeout,
    ) -> io::Result<Arc<dyn Filesystem>>;

    /// Returns the canonical form of `location`, for comparisons. `location` need not exist, or be reachable.
    fn canonicalize(&self, location: &Location) -> io::Result<Location>;

    /// Whether one operation may make concurrent calls. False in a deterministic simulation.
    fn is_concurrent(&self) -> bool {
        true
    }
}

/// The local disks, and the remote storage that the settings allow.
pub struct Filesystems(RemoteRegistry);

impl Filesystems {
    pub fn new(settings: StorageSettings) -> io::Result<Self> {
        Ok(Self(RemoteRegistry::new(StorageAccess::new(settings)?)))
    }
}

impl FilesystemProvider for Filesystems {
    fn open(
        &self,
        location: &Location,
        user: Option<&str>,
        probe_timeout: ProbeTimeout,
    ) -> io::Result<Arc<dyn Filesystem>> {
        match location.local_path() {
            Some(_) => Ok(Arc::new(local::LocalFilesystem)),
            None => self.0.open(location, user, probe_timeout),
        }
    }

    fn canonicalize(&self, location: &Location) -> io::Result<Location> {
        location
            .local_path()
            .map_or_else(|| Ok(self.0.access.canonicalize_location(location)), local::canonicalize_path)
    }
}
